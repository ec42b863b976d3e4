"""Detection and tables for a million stored sentences, whose texts come from FLORES and whose scores are made up."""

import argparse
import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from halluscope import paths
from halluscope.detect.thresholds import Thresholds
from halluscope.files import write_json
from halluscope.languages import Languages
from halluscope.plan import load_plan
from halluscope.plan.jobs import Jobs
from halluscope.results import HERE
from halluscope.studies import summarise
from halluscope.studies.natural import Natural
from halluscope.tables import SCORES, TRAITS, TRANSLATIONS, with_nulls, write_table, write_tsv
from halluscope.text import split_lines

MODELS = [f"m{number}" for number in range(11)]


def jobs():
    return Jobs(load_plan([Path("config.yaml").absolute()], {}))


def translations(references, rng):
    """Each loses a run of characters. One in a hundred loops, and one in a hundred is the same for every source."""
    for text in references:
        cut, luck = rng.randrange(len(text)), rng.random()
        yield text[:20] * 30 if luck < 0.01 else references[0] if luck < 0.02 else text[:cut] + text[cut + 30 :]


def store_study(flores):
    files = {own.code: flores / f"{own.flores101}.devtest" for own in Languages.built_in() if own.nllb}
    texts = {code: split_lines(path.read_bytes(), path) for code, path in files.items() if path.exists()}
    directions = [pair for code in texts if code != "en" for pair in (f"en-{code}", f"{code}-en")]
    config = {
        "models": {name: {"kind": "ctranslate2", "source": f"org/{name}", "family": "nllb"} for name in MODELS},
        "datasets": {"data": {"kind": "flores101", "split": "devtest"}},
        "studies": {"main": {"kind": "natural", "dataset": "data", "directions": directions, "models": MODELS}},
        "calibration": {"dataset": "data", "directions": directions[:6]},
    }
    write_json(Path("config.yaml"), config)
    study, rng, numbers = Natural(jobs(), HERE, "main"), random.Random(0), np.random.default_rng(0)
    made_up = {}
    for run in study.runs:
        source, reference = (texts[code] for code in run.direction.split("-"))
        rows = pl.DataFrame({"source": source, "reference": reference, "translation": translations(reference, rng)})
        size, names = rows.height, {name: pl.lit(value) for name, value in run._asdict().items()}
        scores = {name: numbers.random(size) for name in ("alti", "logprob", "labse", "chrf")}
        rows = rows.with_row_index("id", 1).with_columns(
            **names, **scores, bleu=100 * numbers.random(size), tng=numbers.poisson(0.2, size), status=pl.lit("ok")
        )
        for pattern, schema in (paths.TRANSLATIONS, TRANSLATIONS), *((paths.scores(m), SCORES[m]) for m in SCORES):
            write_table(with_nulls(rows, schema), schema, HERE.path(pattern, run))
        made_up.setdefault(run.model, []).append(with_nulls(rows, TRAITS).select(*TRAITS))
    for model, parts in made_up.items():
        traits = pl.concat(parts).with_columns(off_target=False, copy=False)
        write_table(traits, TRAITS, HERE.path(paths.TRAITS, study="main", model=model))
        found = Thresholds(model=model, alti=0.01, labse=0.5, alti_low=0.005, alti_high=0.02)
        write_json(HERE.path(paths.THRESHOLDS, model=model), found)
    return sum(len(part) for parts in made_up.values() for part in parts)


def detect_and_aggregate():
    study = Natural(jobs(), HERE, "main")
    write_table(study.sentences(), study.SENTENCES, HERE.path(paths.SENTENCES, study="main"))
    for name in study.jobs.table_names("main"):
        write_tsv(study.table(name), HERE.table("main", name))
    assert "hallucinations by direction" in summarise(study.jobs, HERE)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    flores = parser.parse_args().data.absolute() / "flores101_dataset" / "devtest"
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        sentences, started = fresh.submit(store_study, flores).result(), time.perf_counter()
        gigabytes = fresh.submit(detect_and_aggregate).result()
        print(f"{sentences:,} sentences: {time.perf_counter() - started:.0f} seconds and {gigabytes:.1f} GB")


if __name__ == "__main__":
    main()
