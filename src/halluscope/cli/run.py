"""`halluscope run`: the workflow, from anywhere."""

import io
import logging
import os
import re
import sys
from contextlib import chdir, redirect_stderr
from pathlib import Path
from typing import Any

lazy from snakemake.cli import args_to_api, parse_args
lazy from snakemake.logging import logger

from halluscope.cli.narrator import RESUME, Narrator
from halluscope.config.reader import read_yaml
from halluscope.config.site import SITE_VARIABLE
from halluscope.console import USER_ERROR, print_summary
from halluscope.errors import HalluscopeError
from halluscope.paths import PROFILES, QUICK_STUDY, ROOT
from halluscope.plan import load_plan
from halluscope.plan.launch import TARGETS_VARIABLE

# With these options, Snakemake's own messages are what the user has asked for.
SNAKEMAKE_SPEAKS = ["dryrun", "verbose", "printshellcmds", "unlock", "lint", "report", "list_rules"]
CHANGES_CONFIG = re.compile("-C|--conf|--prof|--workflow-prof")


def run(config: Path | None, folder: Path, site: Path | None, snakemake_args: list[str]) -> int:
    config, folder = config and config.absolute(), folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    if config:
        _find_mistakes(config, folder, snakemake_args)
    if site:
        os.environ[SITE_VARIABLE] = str(site.absolute())
    parser, args = _parse("local", folder, snakemake_args)
    if site or args.executor == "slurm":
        parser, args = _parse("slurm", folder, snakemake_args)
    args.configfile = [path.absolute() for path in [config, *(args.configfile or [])] if path]
    _aim_at_studies(args)
    narrator = Narrator(folder)
    logging.raiseExceptions = False  # On a full disk, each line for Snakemake's log would bring a traceback.
    if not any(getattr(args, option) for option in SNAKEMAKE_SPEAKS):
        logger.addFilter(narrator)
    succeeded = args_to_api(args, parser)
    if succeeded and narrator.nothing_to_do and not (args.targets or args.until or args.omit_from):
        os.chdir(folder)
        print_summary()
    if not succeeded and not narrator.explained:
        print(f"The run did not finish. {RESUME}", file=sys.stderr)
    return 0 if succeeded else USER_ERROR if narrator.explained else 1


def _find_mistakes(config: Path, folder: Path, snakemake_args: list[str]) -> None:
    """Snakemake takes a second to start, and would answer a slip in the YAML with a traceback."""
    read_yaml(config)
    if not any(map(CHANGES_CONFIG.match, snakemake_args)):
        with chdir(folder):
            load_plan([config], {}, targets=snakemake_args)


def _aim_at_studies(args: Any) -> None:
    """Targets that name studies narrow the plan. Snakemake does not tell a Snakefile its targets."""
    found = (read_yaml(path).get("studies") for path in args.configfile or [QUICK_STUDY])
    studies = {str(name) for own in found if isinstance(own, dict) for name in own} - {"all", "fetch", "validate"}
    os.environ[TARGETS_VARIABLE] = " ".join(target for target in args.targets if target in studies)
    args.targets = {target for target in args.targets if target not in studies}


def _parse(profile: str, folder: Path, snakemake_args: list[str]) -> Any:
    """The user's options override the profile's."""
    ours = ["--snakefile", str(ROOT / "Snakefile"), "--directory", str(folder)]
    with redirect_stderr(io.StringIO()) as said:  # Its note on the profile is noise, unless it then stops.
        try:
            return parse_args(["--profile", str(PROFILES / profile), *snakemake_args, *ours])
        except SystemExit as stop:
            if stop.code:
                raise HalluscopeError(f"snakemake: {said.getvalue().rpartition('error: ')[2].strip()}") from None
            raise
