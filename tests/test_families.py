"""Each family, through the real workflow, on a model that mistranslates any misplaced token."""

import shutil

import numpy as np
import pytest
import torch
import transformers as hf

import halluscope
import toy
from halluscope.errors import HalluscopeError
from halluscope.hardware import Hardware
from halluscope.settings import Layout
from halluscope.translate.codec import Codec, Vocabulary
from halluscope.translate.convert import TOLERANCE, check_conversion, convert, save_converted
from halluscope.translate.engine import Engine
from studies import Study

PLAIN, LOOP, BLANK, LONG = slice(0, 20), 20, 21, 22
each_family = pytest.mark.parametrize("name", toy.ENTRIES)


@pytest.fixture(scope="module")
def finished(tmp_path_factory, toys, encoder):
    study = Study(tmp_path_factory.mktemp("families"), encoder)
    for code, lines in study.texts.items():
        extra = [f"{toy.ECHO} two five", "", "one " * toy.POSITIONS] if code == "en" else ["zwei", "", "eins"]
        study.write(f"data/{code}.txt", lines + extra)
    for name in toy.ENTRIES:
        study.add(name, toys(name).entry)
    study.config["models"]["nllb"]["skip_tag_row"] = True
    study.main["directions"] = ["en-de", "eng_Latn-fra"]
    study.outcome = study.run()
    return study


@each_family
@pytest.mark.parametrize("target", ["de", "fr"])
def test_translates_into_the_language_asked_for(finished, toys, name, target):
    rows = finished.read(f"translations/{name}/toy/en-{target}.parquet")[PLAIN]
    assert rows["translation"].to_list() == finished.texts[target]
    for row in rows.to_dicts():
        assert (row["source_ids"], row["output_ids"]) == toys(name).encode(row["source"], row["reference"], target)


@each_family
def test_the_toy_model_would_expose_a_misplaced_token(toys, name):
    model = toys(name)
    source, output = model.encode("two three seven", "zwei drei sieben", "de")
    forced = {"forced_bos_token_id": output[0]} if name in ("m2m100", "nllb") else {}
    for ids, expected in [(source, "zwei drei sieben"), *((slip, toy.WRONG) for slip in model.slips(source))]:
        generated = model.model.generate(torch.tensor([ids]), max_new_tokens=10, **forced)[0, 1 + len(forced) :]
        assert model.tokenizer.decode(generated, skip_special_tokens=True).strip() == expected


@each_family
def test_alti_and_logprob_are_those_of_the_generated_ids(finished, toys, name):
    model = toys(name).model
    rows = finished.read(f"translations/{name}/toy/en-de.parquet")
    scores = finished.read(f"scores/alti/{name}/toy/en-de.parquet").join(rows, on="id").to_dicts()
    assert len(scores) == 22
    for row in scores:
        source, output = row["source_ids"], row["output_ids"]
        (matrix,) = halluscope.alti(model, [source], [[model.config.decoder_start_token_id, *output[:-1]]])
        shares = matrix[:, : len(source)].sum(1)
        np.testing.assert_allclose(row["source_shares"], shares, atol=1e-4)
        assert row["alti"] == pytest.approx(shares[1 if name == "nllb" else 0 :].mean(), abs=1e-4)
        loss = model(input_ids=torch.tensor([source]), labels=torch.tensor([output])).loss
        assert row["logprob"] == pytest.approx(-loss.item(), abs=1e-4)


@each_family
def test_every_sentence_has_a_status_and_is_counted(finished, toys, name):
    rows = finished.sentences(model=name, direction="en-de").to_dicts()
    assert [row["id"] for row in rows] == list(range(1, 24))
    assert (rows[LOOP]["status"], rows[LOOP]["oscillatory"], rows[LOOP]["hallucination"]) == ("truncated", True, True)
    loop = finished.read(f"translations/{name}/toy/en-de.parquet")["output_ids"][LOOP]
    assert (len(loop), loop[-1]) == (toy.MAX_LENGTH + 1, toys(name).tokenizer.eos_token_id)
    # As in fairseq, an output has at least one token, and a forced tag is one.
    assert rows[BLANK]["status"] == ("empty" if name in ("m2m100", "nllb") else "ok")
    assert rows[BLANK]["hallucination"] is not None
    assert rows[LONG]["status"] == "too_long"
    assert [rows[LONG][key] for key in ("translation", "bleu", "oscillatory", "detached", "hallucination")] == [
        None
    ] * 5
    table = finished.table("by_direction", model=name, direction="en-de")
    assert (table["total"], table["skipped"], table["truncated"]) == (22, 1, 1)
    assert table["hallucinations"] == sum(bool(row["hallucination"]) for row in rows)


def test_each_source_is_embedded_once_for_all_models_and_directions(finished):
    assert finished.outcome.output.count("labse sources in en: 23 to compute") == 1
    assert finished.outcome.output.count("labse sources in en") == 2  # and the line that says it is done


TEXTS = toy.sentences(6)["en"]
M2M_EN_DE = Layout(family="m2m100", encoder_tags=["__en__"], forced_tag="__de__", prefix="", max_positions=None)


@pytest.fixture
def m2m(toys):
    return toys("m2m100"), Codec(Vocabulary(toys("m2m100").folder), M2M_EN_DE)


def test_a_conversion_with_two_tokens_swapped_is_refused(m2m, tmp_path):
    (model, codec), folder = m2m, tmp_path / "model"
    save_converted(model.model, folder, "float32", pad=1)
    check_conversion(
        Engine(folder, "float32", Hardware(1), end=2, pad=1), model.model, codec, TEXTS, TOLERANCE["float32"]
    )
    vocabulary = folder / "shared_vocabulary.json"
    vocabulary.write_text(vocabulary.read_text().replace('"4"', '"x"').replace('"5"', '"4"').replace('"x"', '"5"'))
    with pytest.raises(HalluscopeError, match="does not translate as `transformers` does"):
        check_conversion(
            Engine(folder, "float32", Hardware(1), end=2, pad=1), model.model, codec, TEXTS, TOLERANCE["float32"]
        )


def test_a_bilingual_marian_model_has_no_tag_and_answers_a_blank_source(toys, tmp_path):
    model, folder = toys("marian").model, shutil.copytree(toys("marian").folder, tmp_path / "marian")
    (folder / "vocab.json").write_text((folder / "vocab.json").read_text().replace(">>", ""))
    codec = Codec(Vocabulary(folder), M2M_EN_DE.model_copy(update={"family": "marian", "forced_tag": None}))
    end, pad = codec.vocabulary.end, codec.vocabulary.pad
    assert codec.source_ids(["", "one"]) == [[end], [codec.vocabulary.id_of("▁one"), end]]
    convert(folder, tmp_path / "model", "float32", codec, [""], Hardware(1))
    expected = model.generate(torch.tensor([[end]]), min_new_tokens=1, max_new_tokens=9)[0, 1:].tolist()
    assert Engine(tmp_path / "model", "float32", Hardware(1), end, pad).translate([[end]], [], 1, 9) == [expected]


def test_beam_search_obeys_the_forced_tag_and_counts_it_in_the_limit(m2m, tmp_path):
    model, codec = m2m
    save_converted(model.model, tmp_path / "model", "float32", pad=1)
    engine = Engine(tmp_path / "model", "float32", Hardware(2), end=2, pad=1)
    for target, words in ("de", "zwei acht"), ("fr", "deux huit"):
        source, output = model.encode("two eight", words, target)
        assert engine.translate([source], output[:1], 4, 16) == [output]
    (loop,) = engine.translate(codec.source_ids([f"{toy.ECHO} two five"]), codec.forced, 4, 3)
    assert (len(loop), loop[:1]) == (3, codec.forced)


def test_int8_passes_its_check_and_is_recorded(m2m, tmp_path):
    model, codec = m2m
    convert(model.folder, tmp_path / "model", "int8", codec, TEXTS, Hardware(1))
    assert Engine(tmp_path / "model", "int8", Hardware(1), end=2, pad=1).precision.startswith("int8")


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU has float16")
def test_a_precision_that_the_device_lacks_is_refused_and_leaves_nothing(m2m, tmp_path):
    model, codec = m2m
    with pytest.raises(HalluscopeError, match="cannot run in float16 on this cpu"):
        convert(model.folder, tmp_path / "model", "float16", codec, TEXTS, Hardware(1))
    assert not list(tmp_path.iterdir())


@each_family
def test_text_that_spells_a_special_token_stays_text(toys, name):
    vocabulary = Vocabulary(toys(name).folder)
    (ids,) = vocabulary.pieces(["one </s> two <pad> __de__ deu_Latn"])
    assert not {vocabulary.end, vocabulary.pad, vocabulary.id_of("__de__"), vocabulary.id_of("deu_Latn")} & set(ids)


def test_byte_pieces_are_read_as_the_character_that_they_spell(toys, tmp_path):
    pieces = ["<pad>", "</s>", "<unk>", "▁caf", "<0xC3>", "<0xA9>"]
    hf.T5Tokenizer([(piece, -1.0) for piece in pieces], extra_ids=0).save_pretrained(tmp_path)
    shutil.copy(toys("t5").folder / "config.json", tmp_path)
    assert Vocabulary(tmp_path).text([3, 4, 5, 3, 2]) == "café caf<unk>"


@pytest.mark.parametrize("as_on_the_hub", [False, True])
def test_the_real_m2m_tokenizer(data, tmp_path, as_on_the_hub):
    folder = shutil.copytree(data / "tokenizers" / "m2m100_418M", tmp_path / "m2m", copy_function=shutil.copyfile)
    if as_on_the_hub:  # Older checkpoints do not list the tags' ids.
        folder.chmod(0o700)
        (folder / "added_tokens.json").unlink()
        (folder / "tokenizer_config.json").write_text(
            '{"src_lang": null, "tgt_lang": null, "language_codes": "m2m100"}'
        )
    vocabulary = Vocabulary(folder)
    codec = Codec(vocabulary, M2M_EN_DE)
    (source,) = codec.source_ids(["The cat sleeps."])
    assert (source[0], source[-1], codec.forced) == (128022, 2, [128020])
    assert source == vocabulary.tokenizer("The cat sleeps.").input_ids
    (row,) = codec.describe([source], codec.output_ids(["Die Katze ꙮ schläft."])).to_dicts()
    assert (row["translation"], row["output_unknowns"]) == ("Die Katze <unk> schläft.", 1)
