"""Detection, tables and the report for a million stored sentences: FLORES's texts, with made-up faults and scores."""

import argparse
import random
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from itertools import pairwise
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
from halluscope.provenance import Provenance
from halluscope.report.run import write_report
from halluscope.results import HERE
from halluscope.studies import summarise
from halluscope.studies.natural import Natural
from halluscope.tables import SCORES, TRAITS, TRANSLATIONS, with_nulls, write_table, write_tsv
from halluscope.text import split_lines

sys.path.insert(0, str(paths.ROOT / "tests"))
import browser

MODELS, DIRECTIONS = ["small", "medium", "large", "distilled"], 125
LOOPS, ALTI_THRESHOLD = 0.015, 0.03


def blank_provenance(plan, **facts):
    empty = {name: {} for name in ("packages", "checkpoints", "thresholds", "signatures", "files")}
    blank = {**empty, "format": 1, "halluscope": "", "encoder_checkpoint": None, "computed_with": []}
    return Provenance(**dict(plan), **blank | facts)


def jobs():
    return Jobs(load_plan([Path("config.yaml").absolute()], {}))


def translations(references, rng):
    """Each loses a run of characters. Some loop, and as many are the same for every source."""
    for text in references:
        cut, luck = rng.randrange(len(text)), rng.random()
        yield text[:20] * 30 if luck < LOOPS else references[0] if luck < 2 * LOOPS else text[:cut] + text[cut + 30 :]


def store_study(flores):
    names = {own.code: own.flores101 for own in Languages.built_in() if own.nllb}
    files = {code: [flores / split / f"{name}.{split}" for split in ("dev", "devtest")] for code, name in names.items()}
    texts = {
        code: [line for path in own for line in split_lines(path.read_bytes(), path)]
        for code, own in files.items()
        if all(path.exists() for path in own)
    }
    others = [code for code in texts if code != "en"]
    directions = [pair for code in others for pair in (f"en-{code}", f"{code}-en")]
    directions = [*directions, *map("-".join, pairwise(others))][:DIRECTIONS]
    config = {
        "models": {name: {"kind": "ctranslate2", "source": f"org/{name}", "family": "nllb"} for name in MODELS},
        "datasets": {"data": {"kind": "flores101"}},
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
        loops, tokens = pl.col("translation").str.len_chars() == 600, pl.col("translation").str.extract_all(r"\S{1,4}")
        rows = rows.with_row_index("id", 1).with_columns(
            **names, **scores, bleu=50.0 * ~loops, tng=5 * loops, status=pl.lit("ok"), output_tokens=tokens
        )
        shares = [numbers.random(count) for count in rows["output_tokens"].list.len()]
        rows = rows.with_columns(source_shares=pl.Series(shares, dtype=pl.List(pl.Float64)))
        for pattern, schema in (paths.TRANSLATIONS, TRANSLATIONS), *((paths.scores(m), SCORES[m]) for m in SCORES):
            write_table(with_nulls(rows, schema), schema, HERE.path(pattern, run))
        made_up.setdefault(run.model, []).append(with_nulls(rows, TRAITS).select(*TRAITS))
    for model, parts in made_up.items():
        traits = pl.concat(parts).with_columns(off_target=False, copy=False)
        write_table(traits, TRAITS, HERE.path(paths.TRAITS, study="main", model=model))
        found = Thresholds(model=model, alti=ALTI_THRESHOLD, labse=0.5, alti_low=0.02, alti_high=0.04)
        write_json(HERE.path(paths.THRESHOLDS, model=model), found)
    write_json(HERE.path(paths.PROVENANCE), blank_provenance(study.plan))
    return sum(len(part) for parts in made_up.values() for part in parts)


def detect_and_aggregate():
    study = Natural(jobs(), HERE, "main")
    write_table(study.sentences(), study.SENTENCES, HERE.path(paths.SENTENCES, study="main"))
    for name in study.jobs.table_names("main"):
        write_tsv(study.table(name), HERE.table("main", name))
    assert "hallucinations by direction" in summarise(study.jobs, HERE)
    return f"{study.verdicts['hallucination'].sum():,} flagged"


def report():
    write_report(HERE)
    return f"a page of {HERE.path(paths.REPORT).stat().st_size / 1e6:.1f} MB"


def with_memory(step):
    return step(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def time_the_page():
    """Each from the moment of opening."""
    views = {"a rate's sentences": "#overview svg a:any-link", "all of the study's": "nav a[href='#sentences']"}
    for name, link in views.items():
        with browser.opened(HERE.path(paths.REPORT).absolute()) as page:
            page.locator(link).first.click()
            rows, _ = browser.found(page)
            print(f"{name}: {rows:,} rows after {page.evaluate('performance.now()') / 1000:.1f} seconds")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="a folder to leave the results in")
    options = parser.parse_args()
    flores = options.data.absolute() / "flores101_dataset"
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(options.keep or folder),
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        print(f"{fresh.submit(store_study, flores).result():,} sentences")
        for step in detect_and_aggregate, report:
            started = time.perf_counter()
            made, gigabytes = fresh.submit(with_memory, step).result()
            print(f"{step.__name__}: {made} in {time.perf_counter() - started:.0f} seconds and {gigabytes:.1f} GB")
        time_the_page()


if __name__ == "__main__":
    main()
