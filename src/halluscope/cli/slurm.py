"""Closes gaps in Snakemake 9.27 and its Slurm plugin 2.8. Each has a test against a real Slurm."""

import logging
import shutil
import subprocess
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from snakemake.logging import logger
from snakemake.persistence import PersistenceBase
from snakemake_executor_plugin_slurm import Executor

from halluscope.errors import HalluscopeError

SQUEUE_SECONDS = 60


def prepare_controller(workflow: Any) -> None:
    if missing := [program for program in ("sbatch", "squeue", "sacct") if not shutil.which(program)]:
        raise HalluscopeError(f"{missing[0]} is not on the PATH. Run this on a login node, with Slurm's module loaded.")
    # Each worker would open the config again, and fail if it were half edited or gone.
    workflow.overwrite_configfiles.clear()
    _delete_outputs_first()
    _notice_ended_jobs()


def prepare_worker() -> None:
    # Only the controller records an output's settings. If a worker called its output complete after the
    # controller had died, the next run would take it as current, whatever the config said by then.
    async def leave_incomplete(*_: object) -> None:
        pass

    PersistenceBase.finished = leave_incomplete
    logger.addFilter(_hides_environment)


def _hides_environment(record: logging.LogRecord) -> bool:
    """With --verbose, the plugin logs every variable, tokens included."""
    return not record.getMessage().startswith("environment:")


def _delete_outputs_first() -> None:
    """A worker that does not see its inputs in time ends as if it had worked. An old output would pass for its own."""
    submit = Executor.run_job

    def delete_and_submit(executor: Any, job: Any) -> None:
        for output in job.output:
            Path(output).unlink(missing_ok=True)
        submit(executor, job)

    Executor.run_job = delete_and_submit


def _notice_ended_jobs() -> None:
    """The plugin waits for ever on a job that is PREEMPTED, "CANCELLED by" someone, or forgotten by Slurm."""
    check = Executor.check_active_jobs

    async def check_against_queue(executor: Any, jobs: list[Any]) -> AsyncIterator[Any]:
        live = _live_jobs(executor.run_uuid) if jobs else None  # First, so that the plugin sees any end that it can.
        async for job in check(executor, jobs):
            if live is None or job.external_jobid in live:
                yield job
            elif all(Path(output).exists() for output in job.job.output):
                executor.report_job_success(job)
            else:
                logs = [str(job.aux["slurm_logfile"])]
                executor.report_job_error(
                    job, msg=f"SLURM-job '{job.external_jobid}' ended unfinished. ", aux_logs=logs
                )

    Executor.check_active_jobs = check_against_queue


def _live_jobs(name: str) -> list[str] | None:
    """The ids of the run's jobs that are waiting or running, or None if Slurm does not answer."""
    words = ["squeue", "--all", "--noheader", "--format=%i", f"--name={name}"]
    try:
        return subprocess.run(words, capture_output=True, text=True, check=True, timeout=SQUEUE_SECONDS).stdout.split()
    except subprocess.SubprocessError:
        return None
