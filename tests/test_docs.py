"""The manual's example configs are valid, and it names every key."""

import re

import pytest

from halluscope.config import datasets, fields, models, schema, studies, validation
from halluscope.config.site import Site, read_site
from halluscope.paths import ROOT
from halluscope.plan import load_plan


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


def test_every_key_is_documented():
    names = "config", "perturbation", "searches", "language-models", "datasets", "fallbacks", "traits", "validation"
    page = "".join((ROOT / "docs" / f"{name}.md").read_text() for name in names)
    items = [
        item for module in (datasets, fields, models, schema, studies, validation) for item in vars(module).values()
    ]
    sections = [item for item in items if isinstance(item, type) and issubclass(item, fields.Section)]
    keys = {field.alias or name for section in sections for name, field in section.model_fields.items()}
    assert not [key for key in keys if not re.search(rf"[`. {{]{key}[`:]", page)]


def test_the_example_site_file_is_valid_and_every_key_is_documented(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "cluster.md").read_text()
    assert not [key for key in Site.model_fields if f"`{key}`" not in page]
    assert read_site() == Site()  # The shipped file spells out the defaults.
    (example,) = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    (tmp_path / "site.yaml").write_text(example)
    monkeypatch.setenv("HALLUSCOPE_SITE", str(tmp_path / "site.yaml"))
    assert read_site().account == "my-project"
