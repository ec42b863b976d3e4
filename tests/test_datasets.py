"""The public test sets, from a loopback server or from disk."""

import re
from hashlib import sha256

import pytest

import archives
from halluscope.config.reader import validated
from halluscope.config.schema import Config
from halluscope.errors import HalluscopeError
from halluscope.fetch.download import fetch_archive
from halluscope.fetch.layouts import read_texts
from halluscope.fetch.segments import read_segments
from halluscope.inputs import Inputs
from halluscope.plan.jobs import Jobs
from halluscope.plan.planner import Planner
from halluscope.plan.studies import new_sides
from halluscope.plan.user_files import UserFiles

ENGLISH, OTHER = ['"Stop," she said.', "One\u2028two.", '"Whole."'], ["Halt & so.", "Eins zwei.", "Ganz."]


@pytest.fixture
def segments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(entry, direction):
        study = {"kind": "extractability", "dataset": "d", "directions": [direction], "models": "m"}
        model = {"kind": "chat", "source": "never-asked", "base_url": "http://127.0.0.1:9"}
        config, inputs = (
            validated(Config, {"models": {"m": model}, "datasets": {"d": entry}, "studies": {"s": study}}),
            Inputs(),
        )
        plan = Planner(config, UserFiles(tmp_path, inputs)).plan()
        inputs.save()
        (parallel,) = plan.data["d"].values()
        return read_segments(parallel, parallel.archive and fetch_archive(Jobs(plan).archive(parallel.archive)))

    return read


def pairs(rows):
    return rows["source"].to_list(), rows["reference"].to_list()


def served(server, body):
    server.pages["/archive"] = body
    return {"url": f"{server.url}/archive", "sha256": sha256(body).hexdigest()}


def test_tico_is_fetched_and_read_both_ways(segments, server):
    entry = {"kind": "tico19", **served(server, archives.tico("pt-BR", [*ENGLISH, '"A ""B"""'], [*OTHER, "C"]))}
    assert pairs(segments(entry, "en-pt")) == ([*ENGLISH, 'A "B"'], [*OTHER, "C"])
    assert pairs(segments(entry | {"split": "test", "limit": 2}, "pt_BR-en")) == (OTHER[1:], ENGLISH[1:])
    assert server.requests == ["/archive"]
    for direction, message in {
        "en-pt_PT": "has no Portuguese (Portugal)",
        "fr-pt": "pairs each language with English",
    }.items():
        with pytest.raises(HalluscopeError, match=re.escape(message)):
            segments(entry, direction)


def test_a_tab_in_a_tico_text_is_refused_and_a_quoted_table_is_read():
    with pytest.raises(HalluscopeError, match="row 2 has 3 cells"):
        read_texts("tico19", ["sourceString\ttargetString", "a\tb\tc"], False, "file")
    assert read_texts("tico19", ['"sourceString"\t"targetString"', '"a"\t"b ""c"""'], False, "file") == {0: 'b "c"'}


def test_ticos_translation_memories_are_read(segments, data):
    rows = segments({"kind": "tico19", "path": str(data / "tico19")}, "zh-en")
    assert rows.height == 3071
    assert rows["reference"].str.contains("[a-z]").mean() > 0.99
    assert rows["source"].str.contains(r"\p{Han}").mean() > 0.99


@pytest.mark.parametrize(("name", "pair"), [("wmt19", "de-en"), ("wmt21", "en-ha"), ("wmt22", "en-cs")])
def test_wmt_comes_from_the_first_set_that_has_the_pair(segments, server, tmp_path, name, pair):
    texts = ["One.", "Two."], ["Eins.", "Zwei."]
    archive = archives.wmt(name, pair, *texts)
    entry = {"kind": "wmt", "sets": [name, "wmt14"], "url": served(server, archive)["url"]}
    with pytest.raises(HalluscopeError, match="MD5"):  # sacrebleu's checksum is that of the real archive.
        segments(entry, pair)
    assert pairs(segments(entry | {"sha256": {name: sha256(archive).hexdigest()}}, pair)) == texts
    (tmp_path / name).write_bytes(archive)
    on_disk = {"kind": "wmt", "sets": ["wmt08/nc", name] if name == "wmt21" else name, "path": "{set}"}
    assert pairs(segments(on_disk, pair)) == texts
    (tmp_path / name).write_bytes(archive[:40])
    with pytest.raises(HalluscopeError, match=f"is not the archive of {name}"):
        segments(on_disk, pair)


def test_real_wmt_xml_gives_the_released_text(segments, data, tmp_path):
    from sacrebleu import DATASETS

    known, folder = DATASETS["wmt22"].langpairs["en-hr"], data / "wmt" / "wmt22"
    path = known["path"] if isinstance(known, dict) else known[0]
    (tmp_path / "wmt.tgz").write_bytes(archives.tarred({path: (folder / "xml/wmttest2022.en-hr.all.xml").read_bytes()}))
    released = (
        (folder / name).read_text().split("\n")[:-1]
        for name in ("sources/generaltest2022.en-hr.src.en", "references/generaltest2022.en-hr.ref.A.hr")
    )
    expected = tuple([" ".join(line.split()) for line in lines] for lines in released)
    assert pairs(segments({"kind": "wmt", "sets": "wmt22", "path": "wmt.tgz"}, "en-hr")) == expected


def test_flores_200_is_fetched(segments, server):
    files = {f"./flores200_dataset/dev/{code}.dev": archives.joined([code] * 997) for code in ("eng_Latn", "zho_Hant")}
    entry = {"kind": "flores200", "split": "dev", **served(server, archives.tarred(files))}
    assert pairs(segments(entry, "en-zh_TW")) == (["eng_Latn"] * 997, ["zho_Hant"] * 997)
    with pytest.raises(HalluscopeError, match="Write pt for the variety"):
        segments(entry, "en-pt_PT")


def test_flores_plus_is_joined_on_its_ids(segments, tmp_path):
    def write(code, rows):
        (tmp_path / "dev").mkdir(exist_ok=True)
        (tmp_path / "dev" / f"{code}.jsonl").write_bytes(archives.jsonl({"id": i, "text": text} for i, text in rows))

    entry = {"kind": "flores_plus", "path": ".", "split": "dev"}
    write("eng_Latn", enumerate(ENGLISH))
    write("cmn_Hans", reversed(list(enumerate(OTHER))))
    assert pairs(segments(entry, "en-zh")) == (ENGLISH, OTHER)
    write("cmn_Hans", enumerate(OTHER, 1))
    with pytest.raises(HalluscopeError, match="do not hold the same sentences"):
        segments(entry, "en-zh")


def test_wmt24pp_keeps_its_variants_apart_and_drops_its_bad_rows(study, hub):
    def rows(region):
        return archives.jsonl(
            {"source": f"s{i}", "target": f"{region}{i}", "is_bad_source": i in (1, 3)} for i in range(1, 5)
        )

    files = {f"en-pt_{region}.jsonl": rows(region) for region in ("BR", "PT")}
    hub.publish("a" * 40, files, "google/wmt24pp", "dataset", gated=True)
    study.env = hub.env
    study.config["datasets"]["toy"] = {"kind": "wmt24pp"}
    study.add("ours", {"kind": "files", "path": "{direction}.txt"})
    study.write("en-pt_BR.txt", ["bad", "BR2", "bad", "BR4"])
    study.write("en-pt_PT.txt", ["PT2", "PT4"])
    study.main["directions"] = ["en-pt"]
    assert "has Portuguese as pt_BR and pt_PT" in study.attempt().error
    study.main["directions"] = ["en-pt_BR", "en-pt_PT"]
    assert "google/wmt24pp is gated" in study.attempt().output
    hub.publish("a" * 40, files, "google/wmt24pp", "dataset")
    study.run()
    assert study.sentences().select("direction", "id", "reference", "translation").rows() == [
        (f"en-pt_{region}", i, f"{region}{i}", f"{region}{i}") for region in ("BR", "PT") for i in (2, 4)
    ]
    assert study.read("segments/toy/en-pt_PT.parquet")["origin"][0] == f"google/wmt24pp@{'a' * 40}"
    study.verify()
    study.write("en-pt_PT.txt", ["PT2", "PT3", "PT4"])
    assert "has 3 lines but the dataset toy has 2" in study.attempt().error
    study.config["datasets"]["toy"]["limit"] = 1
    study.write("en-pt_PT.txt", ["bad"])
    assert "with or without its bad rows" in study.attempt().error


def test_a_variant_has_its_languages_settings_and_english_is_asked_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shared = {"dataset": "d", "directions": ["en-pt_BR", "en-ja_JP"]}
    config = {
        "models": {
            "m": {"kind": "ctranslate2", "source": "a/b", "family": "m2m100", "tags": {"pt": "gl"}},
            "lm": {"kind": "causal", "source": "a/c"},
        },
        "datasets": {"d": {"kind": "wmt24pp"}},
        "studies": {
            "p": {"kind": "perturbation", "models": "m", **shared},
            "e": {"kind": "extractability", "models": "lm", **shared},
        },
        "metrics": {"bleu_tokenizer": "13a", "bleu_tokenizer_into": {"ja": "char"}},
    }
    plan = Planner(validated(Config, config), UserFiles(tmp_path, Inputs())).plan()
    assert plan.layouts["m"]["en-pt_BR"].forced_tag == "__gl__"
    lexical = Jobs(plan).lexical("en-ja_JP")
    assert (lexical.bleu_tokenizer, lexical.tng.target_word_length) == ("char", 2)
    assert [new_sides(plan, "e", run) for run in plan.studies["e"]] == [["source", "reference"], ["reference"]]
