from itertools import product

from halluscope.cli import slurm
from halluscope.plan.resources import allowance, granted_device, placement, work
from halluscope.plan.sizes import most_segments, most_trials


# Only the rules that run a model wait in the queue.
localrules:
    fetch,
    fetch_model,
    fetch_encoder,
    fetch_recogniser,
    fetch_bleu_tokenizer,
    fetch_comet,
    fetch_toxicity,
    fetch_archive,
    segments,
    preflight,
    clear,
    candidates,
    check_recordings,
    perturb,
    import_translations,
    ask,
    ask_trials,
    lexical,
    calibrate,
    traits,
    hallucinated,
    detect,
    summary,
    provenance,
    write_report,
    validate,
    fetch_labelled,
    agreement,


if workflow.remote_exec:
    slurm.prepare_worker()


def on_cluster():
    """A dry run hides the executor, but only a cluster's has a number of jobs."""
    return workflow.non_local_exec or workflow.remote_exec or (workflow.dryrun and workflow.nodes)


def job_threads(wildcards):
    return launch.site.threads if on_cluster() else workflow.cores


def in_training(key):
    return launch.trained.missing[key].model


def training_threads(wildcards):
    """Models train faster side by side than in turn. The number holds from run to run, as the last digits depend on it."""
    return launch.site.threads if on_cluster() else max(1, workflow.cores // len(set(launch.trained.keys.values())))


def run_work(metric=None, **wildcards):
    """A job's run, and how many texts it has at most."""
    run = jobs.run_of(**wildcards)
    return run, most_trials(plan, wildcards["study"], run) if "study" in wildcards else most_segments(plan, run)


def transcription_work(study, direction):
    return run_work(model="", dataset=CANDIDATES.format(study=study), direction=direction)


def labelled_work(name):
    from halluscope.tables import read_table

    return None, read_table(HERE.path(paths.LABELLED, name=name)).height


def queued(step, work_of=run_work):
    """A model's job's resources. Its input `checkpoint` tells the model's size once that is fetched."""

    return resources_for(step, lambda wildcards, input: work(plan, step, *work_of(**wildcards), str(input.checkpoint)))


def resources_for(step, work_of):
    def allowed(wildcards, input, attempt):
        return allowance(launch.site, step, work_of(wildcards, input), attempt)

    return {
        **placement(launch.site, step),
        "device": lambda wildcards: granted_device(launch.site, step) if on_cluster() else "any",
        "mem_mb": lambda wildcards, input, attempt: allowed(wildcards, input, attempt)["mem_mb"],
        "runtime": lambda wildcards, input, attempt: allowed(wildcards, input, attempt)["runtime"],
    }


TURNS = [
    *product(["translate", "alti"], plan.config.models),
    ("labse", None),
    ("alignment", None),
    *product(["comet"], plan.comets),
]


def in_turn(step, wildcard=None):
    """A priority. Jobs that need the same weights tend to follow each other, so that a worker seldom loads them."""
    return lambda wildcards: len(TURNS) - TURNS.index((step, wildcard and wildcards.get(wildcard)))


def one_job_a_server():
    """A chat job's resources. It has its server to itself, so an entry's `concurrency` holds for the whole run."""
    servers = sorted({plan.chat(model).server for model in plan.models("chat")})
    for number in range(len(servers)):
        workflow.register_resource(f"server_{number}", 1)
    return {
        f"server_{number}": lambda wildcards, server=server: int(plan.chat(wildcards.model).server == server)
        for number, server in enumerate(servers)
    }
