from halluscope.cli import slurm
from halluscope.plan.resources import allowance, granted_device, placement, work
from halluscope.settings import Run


# Only the rules that run a model wait in the queue.
localrules:
    fetch,
    fetch_model,
    fetch_encoder,
    fetch_bleu_tokenizer,
    fetch_archive,
    segments,
    preflight,
    clear,
    import_translations,
    lexical,
    calibrate,
    detect,
    aggregate,
    summary,
    provenance,


if workflow.remote_exec:
    slurm.prepare_worker()


def on_cluster():
    """A dry run hides the executor, but only a cluster's has a number of jobs."""
    return workflow.non_local_exec or workflow.remote_exec or (workflow.dryrun and workflow.nodes)


def threads_of_site():
    return lambda wildcards: launch.site.threads if on_cluster() else workflow.cores


def queued(step, marker=None):
    """A model's job's resources. Its input `checkpoint` tells the model's size once that is fetched."""

    def allowed(wildcards, input, attempt):
        run = marker.missing[wildcards.key] if marker else Run(**wildcards)
        return allowance(launch.site, step, work(plan, step, run, str(input.checkpoint)), attempt)

    return {
        **placement(launch.site, step),
        "device": lambda wildcards: granted_device(launch.site, step) if on_cluster() else "any",
        "mem_mb": lambda wildcards, input, attempt: allowed(wildcards, input, attempt)["mem_mb"],
        "runtime": lambda wildcards, input, attempt: allowed(wildcards, input, attempt)["runtime"],
    }
