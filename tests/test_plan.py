"""What a valid config means."""

from collections import Counter

import pytest

from halluscope.languages import Languages
from halluscope.plan import load_plan
from halluscope.plan.jobs import Jobs

ENGLISH_CENTRIC = "ar ast az bn cs cy de el es fa fi fr he hi hr hu id ja ko lt nl oc pl ps pt ru sv sw ta tr vi zh"
OTHERS = (
    "hi-bn it-fr de-hu it-de cs-sk nl-fr fr-sw ro-ru ro-uk de-hr hr-sr be-ru hr-hu hr-cs el-tr hr-sk nl-de af-zu "
    "ro-hu hi-mr ro-tr uk-ru ro-hy ar-fr ro-de"
)
LANGUAGES = Languages.built_in()


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(directions, model="source: facebook/m2m100_418M, family: m2m100", more=""):
        (tmp_path / "config.yaml").write_text(
            f"models: {{m: {{kind: ctranslate2, {model}}}}}\n"
            "datasets: {flores: {kind: flores101}, own: {kind: text, path: '{lang}.txt'}}\n"
            f"studies: {{s: {{kind: natural, models: [m], {directions}}}}}\n"
            f"calibration: {{dataset: flores, directions: [en-de, de-en, en-fr]}}\n{more}"
        )
        return load_plan([tmp_path / "config.yaml"], {})

    return load


def levels(plan):
    return Counter(plan.direction(run.direction).resource for run in plan.studies["s"])


def test_the_papers_directions_take_one_line_and_get_its_resource_levels(plan):
    grid = f"{{from: en, to: [{', '.join(ENGLISH_CENTRIC.split())}], both_ways: true}}"
    assert levels(plan(f"dataset: flores, directions: {grid}")) == {"low": 16, "mid": 38, "high": 10}
    assert levels(plan(f"dataset: flores, directions: [{', '.join(OTHERS.split())}]")) == {
        "low": 10,
        "mid": 13,
        "high": 2,
    }


def test_defaults_are_the_papers(plan):
    planned = plan("dataset: flores, directions: en-de")
    assert planned.decoding("m").model_dump() == {"beam": 4, "max_length": 200, "precision": "float32"}
    assert Jobs(planned).calibrating("m").rule.model_dump() == {"quantile": 0.0002, "veto_quantile": 0.9}
    assert planned.config.detector.model_dump() == {"tng_n": 4, "tng_threshold": 2, "max_bleu": 9}
    assert (planned.pieces.name, planned.data["flores"]["en-de"].size) == ("flores101", 2009)


def test_all_spellings_of_a_language_mean_the_same(plan):
    planned = plan("dataset: flores, directions: [en-de, eng-deu, eng_Latn-deu_Latn, EN-DE, {from: en, to: no}]")
    assert [run.direction for run in planned.studies["s"]] == ["en-de", "en-no"]
    assert levels(planned) == {"high": 1, "unknown": 1}


def test_no_spelling_belongs_to_two_languages():
    rows = {language.code: language for language in LANGUAGES}
    assert len(rows) == 204
    assert all(LANGUAGES[spelling] == language for language in rows.values() for spelling in language.spellings)
    counts = [sum(bool(getattr(row, column)) for row in rows.values()) for column in ("m2m100", "nllb", "flores101")]
    assert counts == [100, 202, 102]


def test_a_config_can_add_a_language_and_lend_it_a_tag(plan, tmp_path):
    for code in "en", "gsw", "mlt":
        (tmp_path / f"{code}.txt").write_text(code)
    planned = plan(
        "dataset: own, directions: [en-gsw, en-mt]",
        "source: facebook/m2m100_418M, family: m2m100, tags: {gsw: de, mlt_Latn: __it__}",
        "languages: {gsw: {name: Swiss German}, mlt: {resource: low}}",
    )
    assert levels(planned) == {"unknown": 1, "low": 1}
    tags = [Jobs(planned).translation(*run).layout.forced_tag for run in planned.studies["s"]]
    assert tags == ["__de__", "__it__"]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("source: facebook/m2m100_418M, family: m2m100", (["__en__"], "__zh__", "")),
        ("source: alirezamsh/small100, family: small100", (["__zh__"], None, "")),
        ("source: facebook/nllb-200-3.3B, family: nllb", (["eng_Latn"], "zho_Hans", "")),
        ("source: google/madlad400-3b-mt, family: t5", ([], None, "<2zh>")),
        ("source: google/flan-t5-base, family: t5", ([], None, "translate English to Chinese:")),
    ],
)
def test_how_known_models_are_asked(plan, model, expected):
    layout = Jobs(plan("dataset: flores, directions: en-zh", model)).translation("m", "flores", "en-zh").layout
    assert (layout.encoder_tags, layout.forced_tag, layout.prefix) == expected


def test_calibration_sets_are_pooled_and_a_model_can_have_its_own(plan):
    own = "[{dataset: flores, directions: en-fi}, {dataset: flores, directions: [fi-en, en-fi], quantile: 5e-4}]"
    planned = plan("dataset: flores, directions: en-de", f"source: x/y, family: nllb, calibration: {own}")
    assert [run.direction for run in planned.calibrations["m"]] == ["en-fi", "fi-en"]
    assert Jobs(planned).calibrating("m").rule.quantile == 0.0005
