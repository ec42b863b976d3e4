"""The options of each command."""

import argparse
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from halluscope.paths import STORED


def parser_of_commands() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("halluscope", description="Measure hallucinations in machine translation.")
    parser.add_argument("--version", action="version", version=f"halluscope {version('halluscope')}")
    commands = parser.add_subparsers(dest="command", required=True)

    run = commands.add_parser(
        "run",
        help="run a config's studies",
        usage="halluscope run [CONFIG] [--dir DIR] [--slurm SITE] [-- SNAKEMAKE ARGS]",
        description="Run a config's studies, computing only what is missing. `-- --dry-run` shows what that is, "
        "`-- fetch` only downloads, and `-- STUDY` runs one study.",
    )
    run.add_argument("config", nargs="?", type=Path, metavar="CONFIG", help="a YAML file (default: the quick study)")
    run.add_argument("--slurm", type=Path, metavar="SITE", help="queue the models' jobs, as this site file says")

    _add_check(commands)
    annotate = _add_annotate(commands)

    verify = commands.add_parser(
        "verify",
        help="compute a folder of results again, and compare",
        description="Recompute scores, thresholds, verdicts and tables from the stored sentences. "
        "The exit status is 0 only if all agree. Without --rescore, it needs no model or network.",
    )
    verify.add_argument("folder", type=Path, metavar="DIR", help="a results folder, or its parent")
    verify.add_argument(
        "--explain",
        nargs=3,
        metavar=("STUDY", "MODEL", "WHERE"),
        help="check one row of the tables, and show what is behind it; WHERE is a direction or a resource level",
    )
    verify.add_argument(
        "--rescore", type=_count, metavar="N", help="also score N translations of each model with ALTI+ and LaBSE"
    )
    verify.add_argument(
        "--weights", type=Path, action="append", default=[], metavar="FOLDER", help="a copy of a model, for --rescore"
    )
    verify.add_argument("--seed", type=_count, default=1, help="chooses the sample (default: 1)")

    compare = commands.add_parser(
        "compare",
        help="say whether a model hallucinates more than another",
        description="Compare two models on the same sentences. "
        "Each is a model's name, a results folder, or FOLDER:MODEL.",
    )
    compare.add_argument("old", metavar="OLD")
    compare.add_argument("new", metavar="NEW")
    compare.add_argument("--study", help="needed if the models are in several")
    compare.add_argument("--detector", choices=["paper", "check"], default="paper", help="default: paper")
    compare.add_argument("--show", type=_count, default=10, metavar="N", help="sentences of each kind (default: 10)")
    compare.add_argument("--fail-on-regression", action="store_true", help="exit with 1 if NEW is clearly worse")

    trace = commands.add_parser(
        "trace",
        help="look for hallucinations in a training corpus",
        description="Find the pairs of a corpus whose target matches a hallucination. "
        "The files can be of any size, plain or compressed.",
    )
    corpus = trace.add_mutually_exclusive_group(required=True)
    corpus.add_argument("--target", type=Path, metavar="FILE", help="the corpus's targets, one a line")
    corpus.add_argument("--pairs", type=Path, metavar="FILE", help="its pairs, one a line, with tabs between")
    trace.add_argument("--source", type=Path, metavar="FILE", help="the sources of --target")
    trace.add_argument(
        "--columns",
        type=_count,
        nargs=2,
        default=[1, 2],
        metavar="N",
        help="source and target in --pairs (default: 1 2)",
    )
    trace.add_argument("--out", type=Path, required=True, help="a Parquet file for the matches")
    trace.add_argument("--study", help="default: every natural and perturbation study")
    trace.add_argument("--most", type=_count, default=100, metavar="N", help="pairs kept for each text (default: 100)")

    forget = commands.add_parser(
        "forget",
        help="delete stored work, so that the next run computes it again",
        description="Delete a model's stored work, a stage's, or that of one stage of one model.",
    )
    forget.add_argument("--model", help="its name in the config; entries with the same weights lose their rows too")
    forget.add_argument("--stage", choices=list(STORED))

    for command in run, compare, trace, forget, *annotate:
        command.add_argument("--dir", type=Path, default=Path(), help="the folder that holds results/ (default: here)")
    return parser


def _add_check(commands: Any) -> None:
    check = commands.add_parser(
        "check",
        help="find the suspect lines in a file of translations",
        description="Give each translation a risk, a verdict and a reason, from it and its source alone.",
    )
    check.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="CSV, TSV, JSON Lines, Parquet, xlsx, TMX or XLIFF"
    )
    for side in "source", "translation":
        check.add_argument(f"--{side}", type=Path, metavar="FILE", help=f"in place of a table: {side}s, one a line")
    for option in "--src-lang", "--tgt-lang":
        check.add_argument(option, required=True, metavar="CODE", help="such as de, pt-BR or zho_Hant")
    check.add_argument("--out", type=Path, required=True, help="a .csv, .tsv, .jsonl, .parquet, .xlsx or .html file")
    for side in "source", "translation":
        check.add_argument(f"--{side}-column", default=side, metavar="NAME", help=f"default: {side}")
    _add_reading(check)
    check.add_argument("--fail-above", type=_per_cent, metavar="PERCENT", help="exit with 1 if more rows are flagged")
    check.add_argument("--show", type=_count, default=10, metavar="N", help="rows to print (default: 10)")
    check.add_argument("--toxicity", metavar="LISTS", help="flag added toxicity: toxicity200, or a copy of those lists")
    check.add_argument("--encoder", metavar="FOLDER", help="a copy of LaBSE (default: the model hub's)")


def _add_annotate(commands: Any) -> list[argparse.ArgumentParser]:
    steps = commands.add_parser(
        "annotate",
        help="have people label a blind sample of a study",
        description="Export a blind sample as a spreadsheet, and read its labels back to measure the detectors.",
    ).add_subparsers(dest="step", required=True)
    export = steps.add_parser("export", help="write the sample")
    export.add_argument("study", metavar="STUDY")
    export.add_argument("--out", type=Path, required=True, help="a new file, such as sample.xlsx")
    export.add_argument("--size", type=_count, default=200, metavar="N", help="default: 200")
    export.add_argument("--seed", type=_count, default=1, help="default: 1")
    export.add_argument("--direction", action="append", default=[], help="only this one; may be repeated")
    read = steps.add_parser("read", help="count the labels, and give each detector's precision")
    read.add_argument("file", type=Path, metavar="FILE")
    read.add_argument("--out", type=Path, help="a file for the table")
    _add_reading(read)
    return [export, read]


def _add_reading(command: argparse.ArgumentParser) -> None:
    command.add_argument("--encoding", help="of a text file (default: UTF-8, or UTF-16 with a byte-order mark)")
    command.add_argument("--sheet", metavar="NAME", help="of an xlsx file in which several have the columns")


def _per_cent(word: str) -> float:
    with suppress(ValueError):
        if 0 <= (share := float(word.removesuffix("%"))) <= 100:
            return share
    raise argparse.ArgumentTypeError(f"'{word}' is not a percentage from 0 to 100")


def _count(word: str) -> int:
    if not (word.isdecimal() and 0 < int(word) < 2**31):
        raise argparse.ArgumentTypeError(f"'{word}' is not a whole number from 1 to {2**31 - 1}")
    return int(word)
