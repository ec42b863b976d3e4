"""The processes that jobs on one machine share."""

import os
import shutil
import sys
import tempfile

import psutil
import pytest

from halluscope.paths import ROOT
from halluscope.plan.launch import WORKERS_VARIABLE
from halluscope.resident import release, resident
from studies import Background, command, wait_for

SCRIPT = """import os, sys, time
print(os.getpid(), flush=True)
exec(sys.argv[1])
"""


class Jobs:
    def __init__(self, folder, workers):
        (folder / "script.py").write_text(SCRIPT)
        self.words = sys.executable, "-I", "-S", ROOT / "workflow/scripts/submit.py", folder / "script"
        self.env = os.environ | {WORKERS_VARIABLE: workers}

    def run(self, code="pass", **env):
        """The job's status, its process, and what else it printed."""
        outcome = command(*self.words, input=f"{code}\n", env=self.env | env, timeout=60)
        process, _, said = outcome.output.partition("\n")
        return outcome.status, int(process), said


@pytest.fixture
def jobs(tmp_path):
    workers = tempfile.mkdtemp()
    yield Jobs(tmp_path, workers)
    shutil.rmtree(workers, ignore_errors=True)


def ends(process):
    def ended():
        try:
            return psutil.Process(process).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return wait_for(ended, 20)


def test_jobs_share_a_process_but_not_their_variables_and_it_ends_with_the_run(jobs):
    _, process, _ = jobs.run("os.environ['LEFT'] = os.environ.pop('HOME')")
    assert jobs.run("print('LEFT' in os.environ, 'HOME' in os.environ)") == (0, process, "False True\n")
    assert jobs.run(OMP_NUM_THREADS="7")[1] != process
    shutil.rmtree(jobs.env[WORKERS_VARIABLE])
    assert ends(process)


@pytest.mark.parametrize(
    ("code", "status", "words"),
    [
        ("print('Refusé', file=sys.stderr); sys.exit(2)", 2, "Refusé"),
        ("1 / 0", 1, "ZeroDivisionError"),
        ("os.kill(os.getpid(), 9)", 1, "was killed"),
    ],
)
def test_a_job_that_fails_says_why_and_takes_its_process_with_it(jobs, code, status, words):
    _, process, _ = jobs.run()
    *found, said = jobs.run(code)
    assert found == [status, process]
    assert words in said
    assert ends(process)
    assert jobs.run()[0] == 0


def test_a_job_does_not_notice_that_an_idle_process_was_killed(jobs):
    _, process, _ = jobs.run()
    psutil.Process(process).kill()
    ends(process)
    assert jobs.run("print('done')")[::2] == (0, "done\n")


def test_a_busy_process_takes_no_other_job_and_dies_with_its_own(jobs, tmp_path):
    (tmp_path / "options").write_text("time.sleep(600)\n")
    with (
        (tmp_path / "options").open() as options,
        Background(tmp_path / "log", *jobs.words, stdin=options, env=jobs.env) as long,
    ):
        process = int(wait_for(long.log.read_text))
        assert jobs.run()[1] != process
        long.process.kill()
        assert ends(process)


def test_one_model_stays_loaded_until_another_is_needed():
    first = resident("a", object)
    assert resident("a", object) is first
    assert resident("b", object) is not first
    assert resident("a", object) is not first
    release()
