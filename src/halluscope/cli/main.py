"""The `halluscope` command."""

import io
import os
import sys
from pathlib import Path

from halluscope.cli.options import parser_of_commands
from halluscope.console import stopping_on_mistakes
from halluscope.paths import CACHE_VARIABLE
lazy from halluscope.cli import annotate
lazy from halluscope.cli.check import check
lazy from halluscope.cli.compare import compare
lazy from halluscope.cli.forget import forget
lazy from halluscope.cli.run import run
lazy from halluscope.cli.trace import trace_corpus
lazy from halluscope.cli.verify import verify
lazy from halluscope.traits.tracing import Corpus


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack the letters of the sentences that are shown.
        sys.stdout.reconfigure(errors="backslashreplace")
    words = sys.argv[1:]
    split = words.index("--") if "--" in words and words[0] == "run" else len(words)
    parser = parser_of_commands()
    options, unknown = parser.parse_known_args(words[:split])
    if unknown:
        hint = " Snakemake's options go after `--`." if options.command == "run" else ""
        parser.error(f"unknown arguments: {' '.join(unknown)}.{hint}")
    if cache := os.environ.get(CACHE_VARIABLE):  # The commands work in the run's folder.
        os.environ[CACHE_VARIABLE] = str(Path(cache).expanduser().absolute())
    with stopping_on_mistakes():
        if options.command == "run":
            sys.exit(run(options.config, options.dir, options.slurm, words[split + 1 :]))
        elif options.command == "check":
            sys.exit(check(options))
        elif options.command == "annotate":
            if options.step == "export":
                annotate.export(options.dir, options.study, options.direction, options.size, options.seed, options.out)
            else:
                annotate.read(options.dir, options.file, options.encoding, options.sheet, options.out)
        elif options.command == "verify":
            sys.exit(verify(options.folder, options.explain, options.rescore, options.weights, options.seed))
        elif options.command == "compare":
            sys.exit(
                compare(
                    options.old,
                    options.new,
                    options.dir,
                    options.study,
                    options.detector,
                    options.show,
                    options.fail_on_regression,
                )
            )
        elif options.command == "trace":
            if options.pairs and options.source:
                parser.error("--pairs holds the sources too, so it takes no --source.")
            corpus = Corpus(options.pairs or options.target, options.source, options.pairs and tuple(options.columns))
            trace_corpus(options.dir, options.study, corpus, options.most, options.out)
        else:
            forget(options.dir, options.model, options.stage)
