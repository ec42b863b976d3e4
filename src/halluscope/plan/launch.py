"""What a run starts from, frozen in a file. Workers read that, and never the config or the user's files."""

import os
import shutil
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from halluscope.config.site import Site, read_site
from halluscope.errors import HalluscopeError
from halluscope.files import LAUNCH_VARIABLE, require_latest_launch, write_text
from halluscope.paths import STATE
from halluscope.plan import markers
from halluscope.plan.markers import Marker
from halluscope.plan.plan import Plan
from halluscope.plan.planner import load_plan

LAUNCHES = STATE / "launch"


class Launch(BaseModel, frozen=True):
    plan: Plan
    site: Site
    cleared: Marker
    converted: Marker
    embedded: Marker

    @classmethod
    def prepare(cls, config_files: Sequence[str | Path], overrides: Mapping[str, Any]) -> Self:
        plan = load_plan(config_files, overrides)
        markers.start_history()
        return cls(
            plan=plan,
            site=read_site(),
            cleared=markers.cleared(plan),
            converted=markers.converted(plan),
            embedded=markers.embedded(plan),
        )

    def freeze(self) -> None:
        """Hand this to the run's jobs. Any that an earlier run left behind can then write nothing more."""
        shutil.rmtree(LAUNCHES, ignore_errors=True)
        path = LAUNCHES.absolute() / f"{uuid.uuid4().hex}.json"
        write_text(path, self.model_dump_json())
        os.environ[LAUNCH_VARIABLE] = str(path)

    @classmethod
    def frozen(cls) -> Self:
        if LAUNCH_VARIABLE not in os.environ:
            raise HalluscopeError("this job was not given the run's plan. Run Snakemake without --no-hooks.")
        require_latest_launch()
        return cls.model_validate_json(Path(os.environ[LAUNCH_VARIABLE]).read_bytes())
