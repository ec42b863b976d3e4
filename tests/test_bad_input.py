"""Each mistake stops the run before any costly work, with one message that names the cause."""

import json
import shutil

import pytest
import safetensors.torch

from halluscope.errors import HalluscopeError
from halluscope.plan import load_plan
from studies import halluscope

M2M = {"kind": "ctranslate2", "source": "facebook/m2m100_418M", "family": "m2m100"}


@pytest.fixture
def refusal(study, monkeypatch):
    """Plans the study with some keys replaced, and returns the message."""
    study.add("m", M2M)
    monkeypatch.chdir(study.folder)

    def plan(changes):
        for keys, value in changes.items():
            *parents, last = keys.split(".")
            section = study.config
            for key in parents:
                section = section.setdefault(key, {})
            section[last] = value
        with pytest.raises(HalluscopeError) as caught:
            load_plan([study.save()], {})
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return plan


CHAT = {"kind": "chat", "source": "gpt", "base_url": "http://127.0.0.1:1/v1"}
PERTURB = {"studies.main.kind": "perturbation"}
MISTAKES = [
    ({"models.m.thresholds_from": "m"}, "needs an entry with ALTI+ and thresholds of its own"),
    ({"models.m.thresholds_from": "n", "models.n": M2M | {"family": "nllb"}}, "for checkpoints of one model"),
    ({"studies.main.kind": "perturbed"}, "studies.main: unknown kind 'perturbed'. Did you mean 'perturbation'?"),
    (PERTURB | {"studies.main.perturbations": ["capitalization"]}, "Did you mean 'capitalisation'?"),
    (PERTURB | {"studies.main.perturbations": ["speech"]}, "speech needs recordings"),
    (PERTURB | {"studies.main.candidate_share": 20}, "candidate_share: Input should be less than or equal to 1"),
    (PERTURB | {"studies.main.speech": {"kind": "fleurs", "language": "de"}}, "no direction translates from that"),
    (PERTURB | {"studies.main.speech": {"kind": "fleurs", "path": "data"}}, "is not one language of FLEURS"),
    (PERTURB | {"models.m": {"kind": "files", "path": "data/de.txt"}}, "translates new sentences"),
    ({"studies.luck": {"kind": "resampling", "study": "main"}}, "needs a perturbation study"),
    (PERTURB | {"studies.luck": {"kind": "resampling", "study": "main"}, "models.m.precision": "int8"}, "m is int8"),
    ({"studies.main.kind": "lee"}, "studies.main: the key 'corpus' is missing"),
    ({"studies.main.kind": "lee", "studies.main.corpus": "data/en.txt", "models.m": CHAT}, "inserts a model's own"),
    ({"studies.main.kind": "extractability"}, "needs models of the kind causal or chat. m is ctranslate2"),
    ({"models.m": CHAT | {"prompt": "Translate into {tgt_name}."}}, "needs {source} once"),
    ({"models.m": CHAT | {"prompt": "{text}"}}, "unknown placeholder 'text'"),
    ({"models.m": CHAT | {"api_key_env": "sk-abc"}}, "and not the key itself"),
    ({"models.m": CHAT | {"base_url": "localhost:8000"}}, "is not an address"),
    ({"models.m": CHAT | {"parameters": {"n": 5}}}, "sets `n` itself"),
    ({"modles": {}}, "config: unknown key 'modles'. Did you mean 'models'?"),
    ({"models.m.beams": 5}, "models.m: unknown key 'beams'. Did you mean 'beam'?"),
    ({"calibration.quantil": 0.1}, "calibration: unknown key 'quantil'. Did you mean 'quantile'?"),
    ({"models.m.kind": "ctranslate"}, "models.m: unknown kind 'ctranslate'. Did you mean 'ctranslate2'?"),
    ({"models.m.family": "m2m"}, "models.m.family: unknown value 'm2m'. Did you mean 'm2m100'?"),
    ({"models.m": {"kind": "ctranslate2", "source": "x"}}, "models.m: the key 'family' is missing"),
    ({"models.m": "facebook/m2m100_418M"}, "models.m: this needs keys and values"),
    ({"models.m.beam": 0}, "models.m.beam: Input should be greater than or equal to 1"),
    ({"models.a/b": M2M}, "'a/b' cannot name a file"),
    ({"studies.main.models": ["mm"]}, "studies.main: unknown model 'mm'. Did you mean 'm'?"),
    ({"studies.main.dataset": "toys"}, "unknown dataset 'toys'. Did you mean 'toy'?"),
    ({"studies.main.directions": ["en-dee"]}, "unknown language 'dee'. Did you mean 'de' (German)?"),
    ({"studies.main.directions": ["en-german"]}, "Did you mean 'de' (German)?"),
    ({"studies.main.directions": ["en_de"]}, "'en_de' is not a direction"),
    ({"studies.main.directions": ["de-deu"]}, "the same language on both sides"),
    ({"studies.main.directions": {"from": "en", "too": "de"}}, "unknown key 'too'. Did you mean 'to'?"),
    ({"languages.dee": {"resource": "low"}}, "languages: unknown language 'dee'"),
    ({"studies.main.directions": ["en-mt"]}, "m cannot translate en-mt: it has no tag for Maltese"),
    ({"calibration.directions": ["en-mt"]}, "calibration of m: m cannot translate en-mt"),
    ({"studies.main.directions": ["en-mt"], "studies.main.skip_unsupported": True}, "none of the directions"),
    (
        {"models.m": M2M | {"source": "google-t5/t5-small", "family": "t5"}, "studies.main.directions": ["de-en"]},
        "m cannot translate de-en: its `directions` are en-de, en-fr, en-ro",
    ),
    (
        {"models.m": M2M | {"source": "Helsinki-NLP/opus-mt-en-fr", "family": "marian"}},
        "m cannot translate en-de: it translates only into French",
    ),
    ({"models.m.source": "alirezamsh/small100"}, "is of the family small100, not m2m100"),
    ({"models.m": M2M | {"source": "x/y", "family": "t5", "precision": "float16"}}, "T5 models overflow in float16"),
    ({"models.m.prefix": "<2{target}>"}, "unknown placeholder 'target'. Did you mean 'tgt'?"),
    ({"models.m.source": "./checkpoint"}, "checkpoint does not exist"),
    ({"models.m.source": "data"}, "data is not a `transformers` checkpoint"),
    ({"studies.main.directions": ["en-es"]}, "data/es.txt does not exist"),
    ({"datasets.toy.path": "data/en.txt"}, "en.txt cannot be both English and German"),
    (
        {
            "datasets.toy.path": "data/en.txt",
            "datasets.toy.reference": "data/de.txt",
            "calibration.directions": "de-en",
        },
        "en.txt cannot be both English and German. Put {lang}",
    ),
    ({"datasets.toy.path": "data/{lang!x}.txt"}, "unknown placeholder 'lang!x'"),
    ({"datasets.toy.path": "~nobody-here/{lang}.txt"}, "~nobody-here/en.txt does not exist"),
    ({"models.m.revision": 123456}, "models.m.revision: this needs text, and YAML read 123456"),
    ({"metrics.bleu_tokenizer_into": {"ko": "ko-mecab"}}, "ko-mecab needs MeCab"),
    ({"datasets.toy": {"kind": "flores101", "path": "data"}}, "data/dev/eng.dev: No such file"),
    ({"datasets.toy": {"kind": "flores101"}, "studies.main.directions": ["en-br"]}, "FLORES-101 has no Breton"),
    ({"calibration": None}, "ALTI+ needs a threshold"),
    ({"calibration.quantile": 0.0002}, "needs at least 5000 calibration sentences, and there are 20"),
    ({"datasets.toy.limit": 9}, "needs at least 10 calibration sentences, and there are 9"),
    (
        {"calibration": [{"dataset": "toy", "directions": "en-de", "quantile": q} for q in (0.1, 0.2)]},
        "they need one quantile, not [0.1, 0.2]",
    ),
    ({"metrics.bleu_tokenizer": "flores"}, "metrics: unknown tokenizer 'flores'. Did you mean 'flores"),
    ({"models.m": {"kind": "files", "path": "data/de.txt", "scored_by": "m"}}, "needs a model with weights"),
    (
        {"models.m": {"kind": "files", "path": "data/de.txt"}, "studies.main.directions": ["en-de", "en-fr"]},
        "de.txt cannot translate both toy en-de and toy en-fr",
    ),
]


@pytest.mark.parametrize(("changes", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_a_mistake_in_the_config(refusal, changes, message):
    assert message in refusal(changes)


def test_parallel_files_of_different_lengths(study, refusal):
    study.write("data/de.txt", [*study.texts["de"][:5], "", *study.texts["de"][5:]])
    assert f"en.txt has 20 lines but {study.folder}/data/de.txt has 21" in refusal({})


def test_translations_of_another_length(study, refusal):
    study.add_files("ours", study.texts["de"][1:])
    assert "ours/en-de.txt has 19 lines but the dataset toy has 20" in refusal({})


def test_two_spellings_of_a_language_that_name_different_files(study, refusal):
    study.write("data/deu.txt", study.texts["fr"])
    assert "deu.txt differ" in refusal({})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("models:\n  a: {}\n  a: {}\n", 'line 3: found duplicate key "a"'),
        (
            "datasets:\n  a: {kind: text, path: data/{lang}.txt}\n",
            "line 2: expected ',' or '}', but got '{'. Put quotes",
        ),
        ("models:\n\ta: 1\n", "line 2"),
        ("note: 2024-13-01", "is not YAML: month must be in 1..12"),
        ("", "is not a config"),
        (None, "config.yaml: No such file"),
    ],
)
def test_a_config_that_cannot_be_read(tmp_path, text, message):
    if text is not None:
        (tmp_path / "config.yaml").write_text(text)
    assert message in halluscope("run", "config.yaml", cwd=tmp_path).error


def test_the_command_prints_a_config_mistake_and_nothing_else(study):
    study.add("m", M2M | {"beams": 5})
    assert study.attempt().output == "Error: models.m: unknown key 'beams'. Did you mean 'beam'?\n"


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("t5", {"max_length": 5}, "bad toy en-de: 4 of 20 references are longer than the output limit of 5 tokens"),
        ("m2m100", {"max_length": 200}, "max_length is 200, and the model has only 64 positions"),
        ("nllb", {"tags": {"de": "gsw_Latn"}}, "bad en-de: the vocabulary has no language tag gsw_Latn"),
        ("madlad", {"tags": {"de": "gsw"}}, "the vocabulary has no token <2gsw>"),
        ("madlad", {"prefix": None}, 'Add `prefix: "<2{tgt}>"`'),
        ("marian", {"family": "m2m100"}, "the checkpoint is a marian, which is not of the family m2m100"),
        ("t5", {"max_positions": 8, "max_length": 7}, "needs at least 10 calibration sentences, and there are"),
    ],
)
def test_a_mistake_that_only_the_tokenizer_shows_stops_every_model(study, toys, name, change, message):
    study.add("a-good", toys("m2m100").entry)
    study.add("bad", toys(name).entry | change)
    assert message in study.attempt().error
    assert not (study.folder / "cache").exists()


def test_a_checkpoint_with_weights_missing_is_not_filled_at_random(study, toys):
    folder = shutil.copytree(toys("t5").folder, study.folder / "model")
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    del weights["decoder.block.0.layer.0.SelfAttention.o.weight"]
    safetensors.torch.save_file(weights, folder / "model.safetensors")
    study.add("bad", toys("t5").entry | {"source": "model"})
    assert "lacks 1 of its weights" in study.attempt().error


@pytest.mark.parametrize(
    ("declared", "directions", "message"),
    [
        ({}, ["en-de", "en-fr"], "it has no language tags, so it translates into one language only"),
        ({"target_lang": "jap"}, ["en-de"], "its tokenizer says that it translates into jap"),
    ],
)
def test_a_marian_model_without_tags_is_not_asked_for_another_language(study, toys, declared, directions, message):
    folder = shutil.copytree(toys("marian").folder, study.folder / "model")
    (folder / "vocab.json").write_text((folder / "vocab.json").read_text().replace(">>", ""))
    (folder / "tokenizer_config.json").write_text(json.dumps(declared))
    study.add("bad", toys("marian").entry | {"source": "model"})
    study.main["directions"] = directions
    assert message in study.attempt().error


def test_a_second_config_file_is_laid_over_the_first(study):
    study.add("m", M2M)
    study.write("more.yaml", ["models: {m: {beams: 5}}"])
    assert "models.m: unknown key 'beams'" in study.attempt("--configfile", study.folder / "more.yaml").error


def test_a_marian_folder_translates_only_the_pair_that_its_tokenizer_declares(study, toys, refusal):
    folder = shutil.copytree(toys("marian").folder, study.folder / "model")
    (folder / "tokenizer_config.json").write_text(json.dumps({"source_lang": "fra", "target_lang": "de"}))
    assert "it translates only from French" in refusal({"models.m": toys("marian").entry | {"source": "model"}})
