"""Studies through the shipped profile and a real Slurm, whose two GPUs are stand-ins that CUDA cannot use."""

import os
import shutil
from functools import partial
from itertools import count

import pytest
from polars.testing import assert_frame_equal
from ruamel.yaml import YAML

import toy
from cluster import running_slurm
from halluscope.paths import ROOT
from studies import Background, command, wait_for

QUICKLY = ["--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"]
SITE = {"account": "project", "gpu_partition": "graphics", "cpu_partition": "plain", "threads": 1}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_slurm(tmp_path_factory.mktemp("slurm")) as running:
        yield running


@pytest.fixture
def submit(cluster, tmp_path):
    numbers = count()

    def start(study, *options, **site):
        YAML().dump(SITE | site, tmp_path / "site.yaml")
        words = study.words(*QUICKLY, *options, site=tmp_path / "site.yaml")
        return Background(tmp_path / f"{next(numbers)}.log", *cluster.enter, *words, env=os.environ | study.env)

    return start


def test_a_study_survives_the_queue_and_equals_a_local_run(cluster, submit, study, toys, chat, tmp_path):
    study.add("m", toys("m2m100").entry)
    study.add_files("ours", [toy.LOOP, *study.texts["de"][1:]])
    study.write("corpus.txt", study.texts["en"])
    study.config["models"]["gpt"] = chat.entry
    study.config["studies"] |= {
        "noisy": study.main | {"kind": "perturbation", "models": ["gpt"]},
        "search": study.main | {"kind": "raunak", "models": ["m"], "corpus": "corpus.txt", "pool_size": 3},
    }
    local = study.copy(tmp_path / "local")
    local.run()
    shutil.copytree(
        local.folder / "cache" / "replies", study.folder / "cache" / "replies"
    )  # The cluster has no network.

    study.env["HF_TOKEN"] = secret = "hf_" + "s3cret" * 5
    site = {"gpu": "--gpus=standin:1", "gpu_stages": ["translate", "alti"], "gpu_required": False}
    with submit(study, "--verbose", "--slurm-keep-successful-logs", **site) as run:
        cluster.ask("scancel", cluster.await_job(study, "translate", "RUNNING")["JobId"])
        (study.folder / "config.yaml").write_text("models: {half edited")
        (tmp_path / "site.yaml").unlink()
        (study.folder / "data" / "en.txt").unlink()
        cluster.await_job(study, "alti", "RUNNING")
        cluster.ask("sbatch", "--partition=urgent", "--gpus=2", "--chdir=/", "--output=/dev/null", "--wrap=true")
        outcome = run.finish()
    assert outcome.status == 0, outcome.output

    # The order of the jobs decides which stored rows a batch lacks, and that moves a score's last digits.
    close = partial(assert_frame_equal, rel_tol=0, abs_tol=1e-6)
    for table in (local.folder / "results").glob("tables/*/*.tsv"):
        close(study.table(table.stem, table.parent.name), local.table(table.stem, table.parent.name))
    close(study.sentences(), local.sentences())
    study.verify()

    jobs = cluster.jobs(study)
    assert {job["Account"] for job in jobs} == {"project"}
    assert {(job["rule"], job["Partition"], job.get("TresPerJob")) for job in jobs} == {
        *((rule, "graphics", "gres:gpu:standin:1") for rule in ("convert", "translate", "trials", "alti")),
        *((rule, "plain", None) for rule in ("embed_sources", "labse")),
    }
    for rule, end in ("translate", "CANCELLED"), ("alti", "PREEMPTED"):
        first, second = (job for job in jobs if job["rule"] == rule)
        assert (first["JobState"], second["JobState"]) == (end, "COMPLETED")
        assert int(second["MinMemoryNode"][:-1]) > int(first["MinMemoryNode"][:-1])
        assert second["TimeLimit"] > first["TimeLimit"]
    assert list(study.folder.glob(".snakemake/slurm_logs/**/*.log"))
    assert secret not in outcome.output
    assert not [path for path in study.folder.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()]


@pytest.mark.slow
def test_a_gpu_job_that_finds_no_gpu_fails_and_so_does_a_wrong_partition(cluster, submit, study, toys):
    study.add("m", toys("m2m100").entry)
    site = {"gpu": "--gres=gpu:1", "gpu_stages": ["translate"], "cpu_partition": "nowhere"}
    with submit(study, "--preemptible-retries", "0", **site) as run:
        outcome = run.finish()
    assert outcome.status != 0
    assert "ended as FAILED. Error: this job asked for a GPU, and CTranslate2 finds none" in outcome.output
    assert "Slurm did not take embed_sources. Check the site file. sbatch: error: invalid partition" in outcome.output
    assert "Traceback" not in outcome.output
    assert [(job["rule"], job["TresPerNode"]) for job in cluster.jobs(study)] == [("convert", "gres:gpu:1")]
    assert not (study.folder / "cache").exists()


@pytest.mark.slow
def test_work_that_a_killed_controller_never_saw_is_not_taken_for_that_of_new_settings(cluster, submit, study, toys):
    entry = study.add("m", toys("m2m100").entry)
    study.write("data/en.txt", [f"{toy.ECHO} one two", *study.texts["en"][1:]])
    study.run()
    loop = study.sentences()["translation"][0]

    # The worker outlives its controller, and writes translations for a limit that is then taken back.
    entry["max_length"] = toy.MAX_LENGTH - 4
    with submit(study, gpu_stages=[]) as run:
        cluster.await_job(study, "translate", "RUNNING")
        run.kill()
    cluster.await_job(study, "translate", "COMPLETED")
    assert len(study.read("translations/m/toy/en-de.parquet")["translation"][0]) < len(loop)

    entry["max_length"] = toy.MAX_LENGTH
    assert "squeue --me" in study.attempt().error
    study.run("--unlock")
    assert not study.run().computed
    assert study.sentences()["translation"][0] == loop

    # A worker that is still waiting when the next run starts leaves that run's results alone.
    entry["max_length"] = toy.MAX_LENGTH - 5
    cluster.ask("scontrol", "update", "PartitionName=plain", "State=DOWN")
    with submit(study, gpu_stages=[]) as run:
        cluster.await_job(study, "translate", "PENDING")
    entry["max_length"] = toy.MAX_LENGTH
    study.run("--unlock")
    study.run()
    times = study.times()
    cluster.ask("scontrol", "update", "PartitionName=plain", "State=UP")
    wait_for(lambda: not cluster.ask("squeue", "--noheader"))
    assert not study.changed_since(times)
    assert study.sentences()["translation"][0] == loop


@pytest.mark.slow
def test_a_worker_that_never_saw_its_inputs_does_not_pass_off_an_old_output(cluster, submit, study, toys):
    entry = study.add("m", toys("m2m100").entry)
    study.run()
    before = study.sentences()["alti"]
    entry["skip_tag_row"] = True
    cluster.ask("scontrol", "update", "PartitionName=plain", "State=DOWN")
    with submit(study, "--latency-wait", "1", gpu_stages=[]) as run:
        cluster.await_job(study, "alti", "PENDING")
        (scratch,) = study.folder.glob(".snakemake/tmp.*")  # Workers wait for this, as for their inputs.
        scratch.rmdir()
        cluster.ask("scontrol", "update", "PartitionName=plain", "State=UP")
        cluster.await_job(study, "alti", "COMPLETED")
        scratch.mkdir()
        outcome = run.finish()
    assert outcome.status == 0, outcome.output
    assert (study.sentences()["alti"] != before).all()


def test_a_machine_without_slurm_says_so(study, tmp_path):
    study.add_files("ours", study.texts["de"])
    words = study.words(site=ROOT / "workflow" / "profiles" / "slurm" / "site.yaml")
    (tmp_path / "bin").mkdir()
    for program in "bash", "which":
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    assert "sbatch is not on the PATH" in command(*words, env=os.environ | {"PATH": str(tmp_path / "bin")}).error
