"""Writes the tables of config.md from the schema's types, defaults and docstrings."""

import ast
import inspect
import json
import textwrap
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic_core import to_jsonable_python

from halluscope.config import corpora, datasets, experiments, fields, models, schema, studies, training, validation

PAGE = Path(__file__).with_name("config.md")
MARK = "<!-- config_reference.py writes the rest of this page from src/halluscope/config. -->\n"

# A class shows the keys that no earlier one has shown, and those whose default it changes.
SECTIONS = {
    "Top level": {"": schema.Config},
    "Models": {
        "Any model": models.ModelEntry,
        "Any model with ALTI+": models.ScoredEntry,
        "`thresholds`": models.FixedThresholds,
        "Any encoder-decoder model": models.EncoderDecoderModel,
        "`kind: ctranslate2`": models.CTranslate2Model,
        "`kind: files`": models.FilesModel,
        "Any language model": models.LanguageModel,
        "`kind: chat`": models.ChatModel,
        "`kind: causal`": models.CausalModel,
    },
    "Trained models": {
        "Any trained model": training.TrainedEntry,
        "Its recipe": training.Recipe,
        "`kind: transformer`": training.TransformerModel,
        "`kind: gnmt`": training.GnmtModel,
        "`l2`": training.Penalty,
        "A model's `noise`": training.CorpusNoise,
    },
    "Datasets": {
        "Any dataset": datasets.DatasetEntry,
        "`kind: text`": datasets.TextDataset,
        "Any public set": datasets.PublicDataset,
        "`kind: flores101`": datasets.Flores101Dataset,
        "`kind: flores200`": datasets.Flores200Dataset,
        "`kind: flores_plus`": datasets.FloresPlusDataset,
        "`kind: tico19`": datasets.Tico19Dataset,
        "`kind: wmt`": datasets.WmtDataset,
        "`kind: wmt24pp`": datasets.Wmt24ppDataset,
        "Any corpus": corpora.Corpus,
        "`kind: parallel`": corpora.OwnCorpus,
        "Any public corpus": corpora.PublicCorpus,
        "`kind: multi30k`": corpora.Multi30kCorpus,
        "`kind: iwslt14`": corpora.Iwslt14Corpus,
        "`kind: wmt16`": corpora.Wmt16Corpus,
    },
    "Studies": {
        "Any study that follows no other": studies.ModelsOnData,
        "A grid of directions": fields.DirectionGrid,
        "`kind: natural`": studies.NaturalStudy,
        "`kind: contrast`": studies.ContrastStudy,
        "`kind: fallback`": studies.FallbackStudy,
        "`kind: perturbation`": studies.PerturbationStudy,
        "`noise`": studies.Noise,
        "`speech`": studies.SpeechEntry,
        "`kind: resampling`": studies.ResamplingStudy,
        "Any search, and `augmentation`": studies.Insertions,
        "Any search": studies.Search,
        "`kind: lee`": studies.LeeStudy,
        "`kind: raunak`": studies.RaunakStudy,
        "`kind: extractability`": studies.ExtractabilityStudy,
        "`kind: variants`": experiments.VariantsStudy,
        "`kind: noise`": experiments.NoiseStudy,
        "`kind: amplification`": experiments.AmplificationStudy,
        "`kind: memorisation`": experiments.MemorisationStudy,
    },
    "Calibration": {"": models.Calibration},
    "Metrics": {"": schema.Metrics},
    "Detector": {"": schema.Detector},
    "Languages": {"": schema.LanguageEntry},
    "Validation": {"A public set": validation.PublicSet, "`kind: labelled`": validation.OwnSet},
}


def descriptions(section):
    """The docstring under each key."""
    found = {}
    for owner in reversed(section.__mro__[: section.__mro__.index(fields.Section)]):
        for key, after in pairwise(ast.parse(inspect.getsource(owner)).body[0].body):
            if isinstance(key, ast.AnnAssign) and isinstance(after, ast.Expr):
                found[key.target.id] = " ".join(after.value.value.split())
    return found


def choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in choices(inner)]


def default(field):
    if field.is_required():
        return "required"
    value = to_jsonable_python(field.default)
    if value in (None, [], {}) or isinstance(field.default, fields.Section):
        return ""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return f"`[{', '.join(value)}]`"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def table(section, earlier):
    shown = [
        (name, default(field))
        for other in earlier
        if issubclass(section, other)
        for name, field in other.model_fields.items()
    ]
    lines, described = ["| key | default | meaning |", "|---|---|---|"], descriptions(section)
    for name, field in section.model_fields.items():
        options = [f"`{choice}`" for choice in choices(field.annotation)]
        if (name, default(field)) not in shown and not (name == "kind" and len(options) == 1):
            listed = f"{', '.join(options[:-1])} or {options[-1]}. " if options else ""
            lines.append(f"| `{field.alias or name}` | {default(field)} | {listed}{described[name]} |")
    return "\n".join(lines) if len(lines) > 2 else ""


def page():
    parts, earlier = [], []
    for heading, sections in SECTIONS.items():
        parts.append(f"## {heading}")
        for title, section in sections.items():
            said = textwrap.fill(" ".join((section.__doc__ or "").split()), 120)
            parts += filter(None, [title and f"### {title}", said, table(section, earlier)])
            earlier.append(section)
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n" + "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
