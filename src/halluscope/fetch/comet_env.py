"""COMET's own environment. It is built in the cache, once for each set of pins."""

import subprocess
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from halluscope.errors import HalluscopeError, cause
from halluscope.files import file_digest, write_text
from halluscope.paths import ROOT, cache

PINS, PACKAGES = ROOT / "envs" / "comet.txt", ROOT / "envs" / "comet.in"
PYTHONS = ["python3.12", "python3.11"]  # numpy 1 has no build for a later one.


def comet_python() -> Path:
    if not _is_built():
        raise HalluscopeError(
            f"COMET's environment is not in {_folder()}. Run the target `fetch` on a machine with a network."
        )
    return _folder() / "bin" / "python"


def build_comet_env() -> None:
    folder = _folder()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if _is_built():
            return
        python = _older_python()
        print(f"Installing COMET's pinned packages in {folder}. This happens once.", flush=True)
        _run(python, "-m", "venv", "--clear", folder)
        # As constraints, the pins bring CUDA's libraries only if this machine's torch asks for them.
        _run(folder / "bin" / "python", "-I", "-m", "pip", "install", "--no-compile", "-c", PINS, "-r", PACKAGES)
        write_text(folder / "installed", PINS.read_text())


def _older_python() -> str:
    """Each is tried, because pyenv puts those on the PATH that it will not run."""
    for python in PYTHONS:
        with suppress(OSError, subprocess.CalledProcessError):
            subprocess.run([python, "--version"], check=True, capture_output=True)
            return python
    raise HalluscopeError(f"COMET needs {' or '.join(PYTHONS)}. Put one on the PATH.")


def _folder() -> Path:
    return cache().absolute() / "envs" / f"comet-{file_digest(PINS)[:12]}"


def _is_built() -> bool:
    return all((_folder() / name).exists() for name in ("installed", "bin/python"))


def _run(*words: str | Path) -> None:
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        problem = cause(RuntimeError(" ".join(done.stderr.splitlines()[-4:])))
        raise HalluscopeError(f"could not build COMET's environment: {problem} Put that right and run again.")
