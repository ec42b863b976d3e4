"""The `halluscope` command."""

import argparse
import sys
from importlib.metadata import version
from pathlib import Path

from halluscope.console import stopping_on_mistakes


def main() -> None:
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    parser = _parser()
    options, unknown = parser.parse_known_args(words[:split])
    if unknown:
        parser.error(f"unknown arguments: {' '.join(unknown)}. Snakemake's options go after `--`.")
    with stopping_on_mistakes():
        if options.command == "run":
            from halluscope.cli.run import run

            sys.exit(run(options.config, options.dir, words[split + 1 :]))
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
        usage="halluscope run [CONFIG] [--dir DIR] [-- SNAKEMAKE ARGS]",
        description="Run a config's studies, computing only what is missing. `-- --dry-run` shows what that is.",
    )
    run.add_argument("config", nargs="?", type=Path, metavar="CONFIG", help="a YAML file (default: the quick study)")

    forget = commands.add_parser(
        "forget",
        help="delete stored work, so that the next run computes it again",
        description="Delete a model's stored work, a stage's, or that of one stage of one model.",
    )
    forget.add_argument("--model", help="its name in the config; entries with the same weights lose their rows too")
    forget.add_argument("--stage", choices=["translate", "alti", "labse"])

    for command in run, forget:
        command.add_argument("--dir", type=Path, default=Path(), help="the folder that holds results/ (default: here)")
    return parser
