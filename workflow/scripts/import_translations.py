"""Read a direction's translations from the user's file."""

from pathlib import Path

from halluscope.checkpoint import Checkpoint
from halluscope.job import read_record, run_job
from halluscope.settings import Imported
from halluscope.tables import TRANSLATIONS, read_table, write_table
from halluscope.translate.imported import import_translations


def main(settings: Imported, segments: Path, test_set: Path, scorer: Path | None, identity: str, output: Path) -> None:
    weights = read_record(Checkpoint, scorer) if scorer else None
    rows = import_translations(read_table(segments), read_table(test_set), settings, weights)
    write_table(rows, TRANSLATIONS, output, identity)


if __name__ == "__main__":
    run_job(main)
