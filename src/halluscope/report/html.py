"""One file that holds its styles, script and sentences, and may load nothing."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from halluscope.aggregate.display import MOST_ROWS, NOT_MEASURED, Link, Table
from halluscope.report.cards import SCORES
from halluscope.report.links import address

PAGE = Path(__file__).with_name("page")


def render(template: str, **values: object) -> str:
    environment = Environment(
        loader=FileSystemLoader(PAGE), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.tests |= {"link": lambda cell: isinstance(cell, Link), "table": lambda part: isinstance(part, Table)}
    environment.globals |= {"address": address, "MOST_ROWS": MOST_ROWS, "NOT_MEASURED": NOT_MEASURED}
    environment.filters["thousands"] = "{:,}".format
    script, style = ((PAGE / name).read_text() for name in ("page.js", "page.css"))
    digest = b64encode(sha256(script.encode()).digest()).decode()
    return environment.get_template(template).render(values, script=script, style=style, digest=digest, scores=SCORES)
