"""The `halluscope` command."""

import argparse
import io
import os
import sys
from importlib.metadata import version
from pathlib import Path

from halluscope.console import stopping_on_mistakes
from halluscope.paths import CACHE_VARIABLE, STORED


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack the letters of the sentences that are shown.
        sys.stdout.reconfigure(errors="backslashreplace")
    words = sys.argv[1:]
    split = words.index("--") if "--" in words and words[0] == "run" else len(words)
    parser = _parser()
    options, unknown = parser.parse_known_args(words[:split])
    if unknown:
        hint = " Snakemake's options go after `--`." if options.command == "run" else ""
        parser.error(f"unknown arguments: {' '.join(unknown)}.{hint}")
    if cache := os.environ.get(CACHE_VARIABLE):  # The commands work in the run's folder.
        os.environ[CACHE_VARIABLE] = str(Path(cache).expanduser().absolute())
    with stopping_on_mistakes():
        if options.command == "run":
            from halluscope.cli.run import run

            sys.exit(run(options.config, options.dir, options.slurm, words[split + 1 :]))
        elif options.command == "verify":
            from halluscope.cli.verify import verify

            sys.exit(verify(options.folder, options.explain, options.rescore, options.weights, options.seed))
        elif options.command == "compare":
            from halluscope.cli.compare import compare

            sys.exit(
                compare(options.old, options.new, options.dir, options.study, options.show, options.fail_on_regression)
            )
        elif options.command == "trace":
            from halluscope.cli.trace import trace_corpus
            from halluscope.traits.tracing import Corpus

            if options.pairs and options.source:
                parser.error("--pairs holds the sources too, so it takes no --source.")
            corpus = Corpus(options.pairs or options.target, options.source, options.pairs and tuple(options.columns))
            trace_corpus(options.dir, options.study, corpus, options.most, options.out)
        else:
            from halluscope.cli.forget import forget

            forget(options.dir, options.model, options.stage)


def _parser() -> argparse.ArgumentParser:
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

    for command in run, compare, trace, forget:
        command.add_argument("--dir", type=Path, default=Path(), help="the folder that holds results/ (default: here)")
    return parser


def _count(word: str) -> int:
    if not (word.isdecimal() and 0 < int(word) < 2**31):
        raise argparse.ArgumentTypeError(f"'{word}' is not a whole number from 1 to {2**31 - 1}")
    return int(word)
