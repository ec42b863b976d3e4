"""submit.py SCRIPT: has a worker run a script of this folder with the options on standard input. See worker.py.

Every job starts this file, so it imports little.
"""

import hashlib
import json
import os
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

SCRIPTS = Path(__file__).absolute().parent


def connect(pool: str, name: str, run_folder: Path) -> socket.socket:
    """To the worker that has been idle for the shortest time, or to a new one. Renaming its socket claims it."""
    connection = socket.socket(socket.AF_UNIX)
    for idle in sorted(Path().glob(f"{pool}-*"), reverse=True):
        with suppress(FileNotFoundError, ConnectionRefusedError):  # Another job was quicker, or the worker was killed.
            idle.rename(name)
            connection.connect(name)
            return connection
    import subprocess

    Path(name).unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(name)
        listener.listen()
        connection.connect(name)
        subprocess.Popen([sys.executable, SCRIPTS / "worker.py", pool], stdin=listener.fileno(), cwd=run_folder)
    return connection


def submit(script: str, options: list[str]) -> int:
    signal.signal(signal.SIGINT, lambda *_: None)  # The worker gets it too, and tidies up before this job ends.
    # Libraries read the environment once, so only jobs that have the same one share workers.
    pool = hashlib.sha256(repr(sorted(os.environ.items())).encode()).hexdigest()[:16]
    name, run_folder = f"job-{os.urandom(8).hex()}", Path.cwd()
    os.chdir(os.environ["HALLUSCOPE_WORKERS"])  # A socket's path has to be short.
    with connect(pool, name, run_folder) as connection, suppress(ConnectionError):
        connection.sendall(f"{json.dumps([name, str(SCRIPTS / f'{script}.py'), *options])}\n".encode())
        while output := connection.recv(2**16):
            sys.stdout.buffer.write(output)
            sys.stdout.flush()
    for status in Path().glob(f"{name}.*"):
        status.unlink()
        return int(status.suffix[1:])
    print("The job's process was killed. It may have run out of memory.")
    return 1


if __name__ == "__main__":
    sys.exit(submit(sys.argv[1], os.fsdecode(sys.stdin.buffer.read()).split("\n")[:-1]))
