"""Runs that are killed, or that run out of room, and are started again."""

import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import polars as pl
import pytest

import toy
from halluscope.errors import HalluscopeError
from halluscope.files import ABANDONED_SECONDS, LAUNCH_VARIABLE, write_text
from studies import Background, command, halluscope, wait_for

SENTENCES = 8000


def stored(study):
    return sum(pl.read_parquet(path).height for path in study.folder.glob("cache/store/translate/**/*.parquet"))


def test_a_killed_worker_and_a_killed_controller_lose_no_finished_chunk(study, toys, tmp_path):
    rng = random.Random(0)
    numbers = rng.sample(range(8**6), SENTENCES)
    for code, words in toy.NUMBERS.items():
        study.write(f"data/{code}.txt", [" ".join(words[int(digit)] for digit in f"{n:06o}") for n in numbers])
    study.add("m", toys("m2m100").entry)
    straight = study.copy(tmp_path / "straight")
    straight.run()

    def in_mid_translation(run):
        before = len(list(study.folder.glob("cache/store/translate/**/*.parquet")))
        wait_for(lambda: len(list(study.folder.glob("cache/store/translate/**/*.parquet"))) > before)
        return run.workers()

    with Background(tmp_path / "first.log", *study.words("--until", "translate")) as run:
        for worker in in_mid_translation(run):
            worker.kill()
        outcome = run.finish()
    assert outcome.status == 1
    assert "translate m toy en-de failed or was killed" in outcome.output
    after_worker = stored(study)

    with Background(tmp_path / "second.log", *study.words("--until", "translate")) as run:
        in_mid_translation(run)
        run.kill()
        assert run.finish().computed["translate m toy en-de"] == SENTENCES - after_worker
    after_controller = stored(study)
    assert 0 < after_worker < after_controller < SENTENCES

    assert "--unlock" in study.attempt().error
    study.run("--unlock")
    with Background(tmp_path / "third.log", *study.words("--until", "translate")) as run:
        in_mid_translation(run)
        os.killpg(run.process.pid, signal.SIGINT)
        assert "Interrupted. The same command resumes the run." in run.finish().output
        wait_for(lambda: not run.workers(), 30)
    after_interrupt = stored(study)

    assert study.run().computed["translate m toy en-de"] == SENTENCES - after_interrupt
    assert stored(study) == SENTENCES
    assert study.provenance()["files"] == straight.provenance()["files"]  # Translations and scores, byte for byte
    assert study.table("by_direction").equals(straight.table("by_direction"))
    study.verify()


@pytest.fixture
def small_disk(tmp_path):
    """A disk that only the commands after `enter` see at `mounted`, and that the test sees at `seen`."""
    private = ["unshare", "--map-root-user", "--mount"]
    if command(*private, "true").status:
        pytest.skip("A small disk is mounted in a private namespace, and this system allows none.")
    mounted = tmp_path / "disk"
    mounted.mkdir()
    script = 'mount -t tmpfs -o size=8m tmpfs "$0" && echo && read -r'
    with subprocess.Popen(
        [*private, "bash", "-c", script, mounted], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as disk:
        disk.stdout.readline()
        disk.enter = ["nsenter", "--target", disk.pid, "--user", "--mount", "--preserve-credentials"]
        disk.mounted, disk.seen = mounted, Path(f"/proc/{disk.pid}/root{mounted}")
        yield disk


@pytest.mark.parametrize("room", [*(pytest.param(room, marks=pytest.mark.slow) for room in (4_000, 60_000)), 600_000])
def test_a_full_disk_is_named_and_leaves_nothing_half_written(study, small_disk, room):
    """The room runs out at the start, among Snakemake's records, or in a large result."""
    study.add_files("ours", [random.Random(0).randbytes(1_000_000).hex(), *study.texts["de"][1:]])
    study.config["metrics"]["bleu_tokenizer"] = "none"
    (small_disk.seen / "ballast").write_bytes(bytes(8 * 2**20 - room))
    words = [small_disk.mounted if word == study.folder else word for word in study.words()]
    outcome = command(*small_disk.enter, *words)
    assert outcome.status == 2, outcome.output
    assert "Traceback" not in outcome.output, outcome.output
    assert re.search("^Error: cannot write .*: No space left on device", outcome.output, re.MULTILINE)
    assert not list(small_disk.seen.rglob("*.partial"))
    assert all(pl.read_parquet(path.read_bytes()).height == 20 for path in small_disk.seen.glob("results/**/*.parquet"))

    (small_disk.seen / "ballast").unlink()
    outcome = command(*small_disk.enter, *words)
    assert outcome.status == 0, outcome.output
    assert halluscope("verify", small_disk.seen).status == 0


def test_a_job_of_an_earlier_run_cannot_write(tmp_path, monkeypatch):
    write_text(tmp_path / "result", "the later run's")
    monkeypatch.setenv(LAUNCH_VARIABLE, str(tmp_path / "replaced.json"))
    with pytest.raises(HalluscopeError, match="a later one has taken over"):
        write_text(tmp_path / "result", "the earlier run's")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["the later run's"]


def test_what_a_killed_job_left_is_removed_once_no_job_can_be_writing_it(tmp_path):
    for name, age in (".old.partial", ABANDONED_SECONDS + 60), (".new.partial", 60):
        (tmp_path / name).mkdir()
        os.utime(tmp_path / name, (time.time() - age,) * 2)
    write_text(tmp_path / "result", "")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".new.partial", "result"]


def test_fetching_during_a_run_does_not_stop_it(finished, tmp_path):
    study = finished.copy(tmp_path / "study")
    study.config["detector"] = {"tng_n": 3}
    with Background(tmp_path / "run.log", *study.words()) as run:
        wait_for(lambda: list(study.folder.glob(".halluscope/launch/*.json")))
        os.killpg(run.process.pid, signal.SIGSTOP)
        study.run("fetch")
        os.killpg(run.process.pid, signal.SIGCONT)
        outcome = run.finish()
    assert outcome.status == 0, outcome.output
