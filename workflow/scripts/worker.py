"""worker.py POOL: runs one job after another, so that a run imports its libraries, and loads a model, once.

Its standard input is the socket on which submit.py brings jobs, and takes their output. It ends with the
run, when it has long been idle, and with any job that fails or is killed.
"""

import json
import os
import runpy
import signal
import socket
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

IDLE_SECONDS, POLL_SECONDS = 60, 0.1


def serve(listener: socket.socket, folder: Path, pool: str) -> None:
    listener.settimeout(POLL_SECONDS)
    connection: socket.socket | None = listener.accept()[0]
    while connection:
        with connection, connection.makefile("rb") as requests:
            name, *words = json.loads(requests.readline())
            status = run_attached(words, connection)
            (folder / f"{name}.{status}").touch()  # A full disk still has room for a name.
            if status:
                return
            idle = (folder / name).rename(folder / f"{pool}-{time.time_ns()}")
            connection.shutdown(socket.SHUT_RDWR)  # Closing would not do, if a process that the job started is left.
        connection = next_job(listener, idle)


def next_job(listener: socket.socket, idle: Path) -> socket.socket | None:
    deadline = time.monotonic() + IDLE_SECONDS
    while idle.parent.exists():
        with suppress(TimeoutError):
            return listener.accept()[0]
        if time.monotonic() > deadline:
            with suppress(FileNotFoundError):  # A job has just claimed this worker.
                idle.unlink()
                break
    return None


def run_attached(words: list[str], connection: socket.socket) -> int:
    """The job's output goes to its submitter, and killing that kills the job."""
    finished = threading.Event()

    def watch() -> None:
        with suppress(OSError):
            connection.recv(1)
        if not finished.is_set():
            os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    send_output(connection.fileno())
    status = run_script(words)
    with Path(os.devnull).open("w") as nowhere:
        send_output(nowhere.fileno())
    finished.set()
    return status


def send_output(descriptor: int) -> None:
    for stream in sys.stdout, sys.stderr:
        stream.flush()
        os.dup2(descriptor, stream.fileno())


def run_script(words: list[str]) -> int:
    sys.argv, environment = words, dict(os.environ)
    try:
        runpy.run_path(words[0], run_name="__main__")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 1
    except Exception:
        traceback.print_exc()
        return 1
    os.environ.clear()  # A chat job hides the keys that are not its own.
    os.environ.update(environment)
    return 0


if __name__ == "__main__":
    serve(socket.socket(fileno=sys.stdin.fileno()), Path(os.environ["HALLUSCOPE_WORKERS"]), sys.argv[1])
