"""Figures that others have published or measured, on public data."""

import polars as pl
import pytest

from halluscope.languages import Languages
from halluscope.score.tng import score_tng
from halluscope.settings import Tng
from halluscope.text import split_lines

LANGUAGES = Languages.built_in()


def loops(sources, translations, source, target):
    settings = Tng(n=4, source_word_length=source.word_length, target_word_length=target.word_length)
    return (score_tng(pl.DataFrame({"source": sources, "translation": translations}), settings)["tng"] >= 2).sum()


def test_tng_flags_23_of_the_labelled_translations(data):
    rows = pl.read_csv(data / "labelled" / "deen_guerreiro.csv", infer_schema=False).fill_null("")
    assert loops(rows["src"], rows["mt"], LANGUAGES["de"], LANGUAGES["en"]) == 23


def test_tng_spares_human_translations_in_every_language(data):
    def flores(code):
        paths = [data / "flores101_dataset" / split / f"{code}.{split}" for split in ("dev", "devtest")]
        return [line for path in paths for line in split_lines(path.read_bytes(), path)]

    codes = [path.stem for path in (data / "flores101_dataset" / "dev").iterdir()]
    flagged = {code: loops(flores("eng"), flores(code), LANGUAGES["en"], LANGUAGES[code]) for code in codes}
    assert {"jpn", "zho_simpl"} < set(flagged)
    assert max(flagged.values()) <= 0.002 * 2009


def test_published_bleu_through_the_workflow(data, study):
    outputs = data / "outputs" / "flores"
    study.config["datasets"]["toy"] = {"kind": "flores101", "path": str(data / "flores101_dataset"), "split": "devtest"}
    study.config["metrics"]["bleu_tokenizer_into"] = {"zh": "zh"}
    study.main.update(directions=["af-en", "en-zh", "en-hi"], skip_unsupported=True)
    for system, more in ("nllb", {}), ("google", {"directions": ["af-en"]}):
        study.add(system, {"kind": "files", "path": f"{outputs}/{{direction}}/flores-test.{system}.{{tgt}}", **more})
    study.run()
    rows = study.table("by_direction").select("model", "direction", "bleu").rows()
    assert len(rows) == 4
    for system, direction, bleu in rows:
        published = (outputs / direction / f"flores-test.{system}.{direction[3:]}.bleu").read_text()
        assert bleu == pytest.approx(float(published), abs=0.1)
