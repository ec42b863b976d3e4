"""The start of the quick study, with its real models from the hub."""

import polars as pl
import pytest
import transformers as hf
from sentence_transformers import SentenceTransformer

from halluscope.config.reader import read_yaml
from halluscope.paths import QUICK_STUDY
from studies import Study


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("quick"), None)
    study.config = read_yaml(QUICK_STUDY)
    study.config["datasets"] = {
        "sample": {"kind": "text", "path": f"{QUICK_STUDY.parent}/quick/study.{{lang}}", "limit": 12}
    }
    study.config["studies"] = {"main": study.config["studies"]["quick"] | {"directions": ["en-de"]}}
    study.config["calibration"] |= {"dataset": "sample", "directions": ["en-de"], "quantile": 0.1}
    study.outcome = study.run()
    return study


def test_a_real_loop_is_flagged_and_a_sound_model_has_none(quick):
    assert quick.table("by_direction", model="flan-t5-small")["oscillatory"] > 0
    sound = quick.table("by_direction", model="t5-small")
    assert sound["oscillatory"] == 0
    assert sound["bleu"] > 20
    assert "demonstration" in quick.outcome.output


@pytest.mark.parametrize("name", ["t5-small", "flan-t5-small"])
def test_beam_search_gives_what_transformers_gives(quick, name):
    source = quick.config["models"][name]["source"]
    model, tokenizer = hf.AutoModelForSeq2SeqLM.from_pretrained(source), hf.AutoTokenizer.from_pretrained(source)
    rows = quick.read(f"translations/{name}/sample/en-de.parquet").filter(status="ok").head(6)
    same = 0
    for text, output in rows.select("source", "output_ids").rows():
        inputs = tokenizer(f"translate English to German: {text}", return_tensors="pt")
        same += model.generate(**inputs, num_beams=4, max_new_tokens=200, early_stopping=True)[0, 1:].tolist() == output
    assert same >= 5  # Two beams can tie on other hardware.


def test_labse_is_that_of_sentence_transformers(quick):
    model, rows = SentenceTransformer("sentence-transformers/LaBSE"), quick.sentences()
    embeddings = (model.encode(rows[side].to_list()) for side in ("source", "translation"))
    assert rows["labse"].to_list() == pytest.approx(model.similarity_pairwise(*embeddings).tolist(), abs=1e-5)
    lengths = pl.Series([len(ids) for ids in model.tokenizer(rows["translation"].to_list()).input_ids])
    assert rows["labse_truncated"].to_list() == (lengths > 256).to_list()
