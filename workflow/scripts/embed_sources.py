"""Put the embeddings of a direction's sources in the store."""

from pathlib import Path

from halluscope.checkpoint import Checkpoint
from halluscope.hardware import Device, Hardware
from halluscope.job import read_record, run_job
from halluscope.score.labse import StoredLabse
from halluscope.tables import read_table


def main(segments: Path, encoder: Path, threads: int, device: Device) -> None:
    StoredLabse(read_record(Checkpoint, encoder), Hardware(threads, device)).embed_sources(read_table(segments))


if __name__ == "__main__":
    run_job(main)
