"""The manual's commands and example configs are valid, its links hold, and it names every key."""

import re
import runpy
import shlex
import shutil

import pytest
from ruamel.yaml import YAML
from snakemake.cli import get_argument_parser
from snakemake.utils import update_config

from halluscope.cli.options import parser_of_commands
from halluscope.config import corpora, datasets, experiments, fields, models, schema, studies, training, validation
from halluscope.config.reader import read_yaml
from halluscope.config.site import Site, read_site
from halluscope.paths import ROOT
from halluscope.perturb import noise
from halluscope.plan import load_plan
from studies import halluscope

PAGES = [ROOT / "README.md", ROOT / "results" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/config.md"])
def test_the_example_config_plans(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```yaml\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    (tmp_path / "config.yaml").write_text(example)
    names = ["checkpoints/best/config.json", "checkpoints/best/model.safetensors", "vendor/en-de.txt"]
    names += [f"data/{code}.txt" for code in ("en", "de", "gsw")]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{name}\n" * 2000)
    (runs,) = load_plan([tmp_path / "config.yaml"], {}).studies.values()
    assert len(runs) == {"README.md": 8, "docs/config.md": 4}[page]


def test_the_examples_of_the_other_kinds_plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config").symlink_to(ROOT / "config")
    (tmp_path / "train.en").write_text("one\n")
    (tmp_path / "flores.yaml").write_text("datasets: {flores: {kind: flores101}}")
    layers = [tmp_path / "flores.yaml"]
    for page in "perturbation", "searches", "language-models":
        for example in re.findall(
            r"```yaml\n((?:models|studies):.*?)```", (ROOT / "docs" / f"{page}.md").read_text(), re.DOTALL
        ):
            layers.append(tmp_path / f"{len(layers)}.yaml")
            layers[-1].write_text(example)
    assert set(load_plan(layers, {}).studies) == {"robustness", "luck", "search", "seen"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_examples_fit_the_schema(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        words = shlex.split(line, comments=True)
        if words[:2] != ["./run", "test"] and words[:1] in (["./run"], ["halluscope"], [".venv/bin/halluscope"]):
            ours, _, theirs = shlex.join(["run"] * (words[0] == "./run") + words[1:]).partition(" -- ")
            parser_of_commands().parse_args(shlex.split(ours))
            get_argument_parser().parse_args(shlex.split(theirs))
    config = read_yaml(ROOT / "config" / {"paper.md": "paper.yaml", "lab.md": "lab.yaml"}.get(page.name, "config.yaml"))
    for example in blocks(page, "yaml") if page.name != "cluster.md" else []:
        for part in example.splitlines() if example.startswith("speech") else [example]:
            given = YAML().load(part)
            update_config(config, {"studies": {"robustness": given}} if "speech" in given else given)
            schema.Config.model_validate(config)
            config["studies"].get("robustness", {}).pop("speech", None)


def test_the_tutorials_study_plans_before_and_after_its_second_model(tmp_path, toys):
    page, config = ROOT / "docs" / "tutorial.md", {}
    shutil.copytree(toys("m2m100").folder, tmp_path / "checkpoints" / "best")
    (dry_run,) = [line for line in "".join(blocks(page, "sh")).splitlines() if "--dry-run" in line]
    for count, example in enumerate(blocks(page, "yaml"), 1):
        update_config(config, YAML().load(example))
        YAML().dump(config, tmp_path / "mine.yaml")
        outcome = halluscope("run", *dry_run.split()[1:], cwd=tmp_path)
        assert re.search(rf"^translate +{5 * count}$", outcome.output, re.MULTILINE), outcome.output


def test_the_example_perturbation_works(monkeypatch):
    (example,) = [block for block in blocks(ROOT / "docs" / "architecture.md", "python") if "Context" in block]
    exec(example, vars(noise), noise_functions := {})
    monkeypatch.setitem(noise.PERTURBATIONS, "mine", noise_functions["no_last_mark"])
    assert [noise.perturb("mine", text, None, studies.Noise(), [], 0) for text in ("Go!", "Go", "")] == [
        "Go",
        None,
        None,
    ]


def test_the_config_reference_is_that_of_the_whole_schema():
    reference = runpy.run_path(ROOT / "docs" / "config_reference.py")
    assert reference["page"]() == (ROOT / "docs" / "config.md").read_text(), "run docs/config_reference.py"
    shown = [section for sections in reference["SECTIONS"].values() for section in sections.values()]
    modules = corpora, datasets, experiments, fields, models, schema, studies, training, validation
    items = [item for module in modules for item in vars(module).values()]
    sections = {item for item in items if isinstance(item, type) and issubclass(item, fields.Section)}
    assert {own for own in sections if not any(issubclass(other, own) for other in shown)} == {models.Message}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_example_site_file_is_valid_and_every_key_is_documented(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "cluster.md").read_text()
    assert not [key for key in Site.model_fields if f"`{key}`" not in page]
    assert read_site() == Site()  # The shipped file spells out the defaults.
    (example,) = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    (tmp_path / "site.yaml").write_text(example)
    monkeypatch.setenv("HALLUSCOPE_SITE", str(tmp_path / "site.yaml"))
    assert read_site().account == "my-project"
