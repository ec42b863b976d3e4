"""Turns Snakemake's log into what a person wants to read during a run. The jobs report their own progress."""

import logging
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from halluscope.console import USER_ERROR

# The plugin says these of every cluster that needs no account, or keeps no records of them.
NOISE = re.compile("No SLURM account given|No account was given|Unable to guess SLURM|Both 'sacctmgr' and 'sshare'")
AFTERMATH = re.compile("Exiting because a job execution failed|At least one job did not complete")
NO_ROOM = re.compile("No space left on device|Disk quota exceeded")
REFUSAL = re.compile(r"(?:error message was '|with exception: )(.*?)(?:'\.\n|For further error)", re.DOTALL)
RESUME = "The same command resumes the run."


class Narrator(logging.Filter):
    """Counts the steps, and lets through any warning or error that it cannot put better."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.nothing_to_do = False
        self.explained = False
        """Whether the run has met a mistake that the user can fix, and has said which."""
        self._folder = folder
        self._names: dict[int, str] = {}
        self._refusals: set[str] = set()
        self._silent = self._explaining = False

    def filter(self, record: Any) -> bool:
        event, message = str(getattr(record, "event", "")), record.getMessage()
        if self._silent or NOISE.match(message) or AFTERMATH.search(message):
            return False
        if message.startswith("Nothing to be done"):
            self.nothing_to_do = True
            return True
        if event == "job_info":
            named = (value for name, value in record.wildcards.items() if name not in ("key", "checksum"))
            self._names[record.jobid] = " ".join([record.rule_name, *named])
        elif event == "job_error":
            self._job_failed(record)
        elif queued := re.match(r"Job (\d+) has been submitted with SLURM jobid (\S+)", message):
            _say(f"{self._names[int(queued[1])]}: queued as Slurm job {queued[2]}")
        elif reason := self._reason_to_stop(message):
            if not self.explained:
                _say(reason)
            self.explained = self._silent = True
        elif "CalledProcessError" in message:  # It quotes the job's whole command. The job's own event follows.
            self._explaining = bool(re.search(rf"exit status {USER_ERROR}\b", message))
        elif event == "progress" and not self.explained:
            _say(f"{record.done} of {record.total} steps done")
        else:
            return bool(record.levelno >= logging.WARNING)
        return False

    def _reason_to_stop(self, message: str) -> str | None:
        if re.search("Terminating processes on user request|SIGINT", message):
            return f"Interrupted. {RESUME}"
        if full := NO_ROOM.search(message):
            return f"Error: cannot write in {self._folder}: {full[0]}. Make room. {RESUME}"
        if "Directory cannot be locked" in message:
            return (
                f"Error: a run in {self._folder} is still going, or was killed. If none is left, here or in "
                "`squeue --me`, run this command once with `-- --unlock`, and then as it is."
            )
        return None

    def _job_failed(self, record: Any) -> None:
        name, log = self._names[record.jobid], Path(record.log[-1])
        if slurm_id := record.aux.get("external_jobid"):
            state = re.search(r"status is: '(\w+)'", record.rule_msg)
            _say(f"{name}: Slurm job {slurm_id} ended{f' as {state[1]}' if state else ''}. {_cause_in(log)}")
        elif refusal := REFUSAL.search(record.rule_msg or ""):
            reason = " ".join(refusal[1].split())
            if reason not in self._refusals:  # Every job and retry meets the same one.
                _say(f"Error: Slurm did not take {name}. Check the site file. {reason}")
            self._refusals.add(reason)
            self.explained = True
        elif self._explaining:  # The job has said it itself.
            self.explained = True
        else:
            _say(f"{name} failed or was killed. Its output is in {log.absolute()}")


def _cause_in(log: Path) -> str:
    with suppress(OSError):
        if mistake := re.search("^Error: .*", log.read_text(errors="replace"), re.MULTILINE):
            return mistake[0]
    return f"See {log}"


def _say(line: str) -> None:
    """In one write, or a job's output could come between the line and its end."""
    print(f"{line}\n", end="", file=sys.stderr, flush=True)
