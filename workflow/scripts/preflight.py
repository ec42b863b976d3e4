"""Check a model against its directions and data."""

from importlib import import_module
from pathlib import Path

from halluscope.checkpoint import Checkpoint
from halluscope.job import read_record, run_job
from halluscope.plan.launch import running_jobs
from halluscope.settings import Generation
from halluscope.translate.preflight import preflight, preflight_causal, read_segments


def main(model: str, checkpoint: Path, segments: list[Path]) -> None:
    jobs, folder = running_jobs(), read_record(Checkpoint, checkpoint).folder()
    if model in jobs.plan.models("causal"):
        runs = [own for run in jobs.translating(model) if isinstance(own := jobs.translation(*run), Generation)]
        preflight_causal(model, runs, folder, read_segments(segments))
    else:
        if jobs.plan.entry(model).family == "gnmt":
            import_module("halluscope.lab.gnmt.network")  # It tells `transformers` how to read the config.
        preflight(jobs.preflight(model), folder, read_segments(segments))


if __name__ == "__main__":
    run_job(main)
