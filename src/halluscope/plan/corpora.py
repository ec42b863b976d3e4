"""Which files hold a corpus that can be trained on."""

from halluscope.config.corpora import AnyCorpus, OwnCorpus, PublicCorpus
from halluscope.errors import HalluscopeError
from halluscope.languages import Direction
from halluscope.plan.user_files import UserFiles
from halluscope.settings import Bitext, MetricFile
from halluscope.text import require_aligned

MULTI30K = "https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw"
MULTI30K_SPLITS = {"train": "train", "validation": "val", "test": "test_2016_flickr"}
WMT16 = "https://data.statmt.org/wmt16/translation-task"
ARCHIVES = {
    "iwslt14": ["https://dl.fbaipublicfiles.com/fairseq/data/iwslt14/de-en.tgz"],
    "wmt16": [
        "https://www.statmt.org/europarl/v7/de-en.tgz",
        "https://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz",
        *(f"{WMT16}/{name}.tgz" for name in ("training-parallel-nc-v11", "dev", "test")),
    ],
}
LANGUAGES = {"multi30k": ["cs", "de", "en", "fr"], "iwslt14": ["de", "en"], "wmt16": ["de", "en"]}
# At most
LINES = {
    "multi30k": {"train": 29_000, "validation": 1014, "test": 1000},
    "iwslt14": {"train": 175_000, "validation": 7700, "test": 6750},
    "wmt16": {"train": 4_600_000, "validation": 2169, "test": 2999},
}


def bitext(entry: AnyCorpus, direction: Direction, files: UserFiles) -> Bitext:
    """The same for both directions of a pair."""
    codes = sorted(language.code for language in direction)
    if isinstance(entry, OwnCorpus):
        found, lines = _own(entry, direction, files)
    elif {*codes} <= {*LANGUAGES[entry.kind]}:
        found, lines = _public(entry, _addresses(entry.kind, codes), files), LINES[entry.kind]
    else:
        raise HalluscopeError(f"{entry.kind} has no {direction}. Its languages are {', '.join(LANGUAGES[entry.kind])}.")
    cleaning = entry.model_dump(include={"kind", "training_limit", "longest", "ratio", "lowercase"})
    return Bitext(languages=codes, files=found, lines=lines, **cleaning)


def _addresses(kind: str, codes: list[str]) -> dict[str, str]:
    if kind == "multi30k":
        return {
            f"{split}.{code}": f"{MULTI30K}/{name}.{code}.gz"
            for split, name in MULTI30K_SPLITS.items()
            for code in codes
        }
    return {url.rpartition("/")[2]: url for url in ARCHIVES[kind]}


def _public(entry: PublicCorpus, addresses: dict[str, str], files: UserFiles) -> dict[str, MetricFile]:
    found = {}
    for key, url in addresses.items():
        name = url.rpartition("/")[2]
        if not entry.path:
            found[key] = MetricFile(name=name, url=f"{entry.url.rstrip('/')}/{name}" if entry.url else url)
        elif (unpacked := files.path(entry.path) / name.removesuffix(".gz")).name != name and unpacked.exists():
            found[key] = MetricFile(name=unpacked.name, digest=files.inputs.text(unpacked).digest)
        else:
            found[key] = MetricFile(name=name, digest=files.inputs.binary(files.path(entry.path) / name).digest)
    return found


def _own(entry: OwnCorpus, direction: Direction, files: UserFiles) -> tuple[dict[str, MetricFile], dict[str, int]]:
    found, lines = {}, {}
    for split in "train", "validation", "test":
        sides = [files.text(getattr(entry, split), {"lang": language.spellings}) for language in direction]
        (first, one), (second, other) = sides
        if first == second:
            raise HalluscopeError(f"{first} cannot be both languages. Put {{lang}} in `{split}`.")
        require_aligned(first, one.lines, second, other.lines)
        if not one.lines:
            raise HalluscopeError(f"{first} is empty.")
        for language, (_, text) in zip(direction, sides, strict=True):
            found[f"{split}.{language.code}"] = MetricFile(name=f"{split}.{language.code}", digest=text.digest)
        lines[split] = one.lines
    return found, lines
