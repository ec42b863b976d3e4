"""Corpora in their makers' layouts, from a loopback server, and as users save their own."""

import gzip
import io
import tarfile
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from halluscope import paths
from halluscope.errors import HalluscopeError
from halluscope.lab.corpus import read_pairs, write_corpus
from halluscope.lab.downloads import IWSLT_TESTS
from halluscope.plan import load_plan


@pytest.fixture
def splits(tmp_path, monkeypatch):
    """From a dataset's entry to the pairs of each split."""
    monkeypatch.chdir(tmp_path)

    def read(**entry):
        models = {"m": {"kind": "gnmt", "corpus": "c", "direction": "en-de"}}
        config = {"datasets": {"c": entry}, "models": models, "studies": {"s": {"kind": "variants", "models": "m"}}}
        YAML().dump(config | {"metrics": {"bleu_tokenizer": "13a"}}, tmp_path / "config.yaml")
        ((key, corpus),) = load_plan([tmp_path / "config.yaml"], {}).bitexts.items()
        write_corpus(corpus, Path(paths.BITEXT.format(key=key)))
        return [read_pairs(key, "en-de", split).rows() for split in ("train", "validation", "test")]

    return read


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as packing:
        for name, lines in files.items():
            member, content = tarfile.TarInfo(name), "".join(f"{line}\n" for line in lines).encode()
            member.size = len(content)
            packing.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def segments(*texts):
    return ['<doc docid="1">', "<title>No</title>", *(f'<seg id="1"> {text} </seg>' for text in texts), "</doc>"]


def test_multi30k_is_fetched_once_and_an_error_page_is_not_kept(splits, server):
    for name in "train", "val", "test_2016_flickr":
        for code in "de", "en":
            server.pages[f"/{name}.{code}.gz"] = gzip.compress(f"{name} {code}\n".encode())
    whole, server.pages["/val.en.gz"] = server.pages["/val.en.gz"], b"<html>Busy</html>"
    with pytest.raises(HalluscopeError, match=r"cannot unpack .*/val\.en\.gz"):
        splits(kind="multi30k", url=server.url)
    server.pages["/val.en.gz"] = whole
    assert splits(kind="multi30k", url=server.url) == [
        [(1, f"{name} en", f"{name} de")] for name in ("train", "val", "test_2016_flickr")
    ]
    assert len(server.requests) == 7


def test_iwslt_is_cleaned_and_split_as_the_recipe_says(splits, server):
    files = {}
    for code, uneven in ("de", "eins"), ("en", "One two"):
        talk = ["<url>x</url>", "<keywords>x</keywords>", "<talkid>1</talkid>", f"<title>Title {code}</title>", uneven]
        files[f"de-en/train.tags.de-en.{code}"] = [*talk, "long " * 176, *(f"Line {n}" for n in range(2, 25))]
        files |= {f"de-en/IWSLT14.{name}.de-en.{code}.xml": segments(f"{name} &amp; {code}") for name in IWSLT_TESTS}
    server.pages["/de-en.tgz"] = archive(files)
    train, validation, test = splits(kind="iwslt14", url=server.url)
    assert (len(train), train[0], train[1][1], train[-1][1]) == (23, (1, "title en", "title de"), "line 2", "line 24")
    assert [row[1] for row in validation] == ["line 23"]
    assert (len(test), test[0]) == (5, (1, "ted.dev2010 & en", "ted.dev2010 & de"))


def test_wmt16_joins_its_three_corpora(splits, tmp_path):
    stems = {"de-en": "europarl-v7", "training-parallel-commoncrawl": "commoncrawl"}
    stems["training-parallel-nc-v11"] = "training-parallel-nc-v11/news-commentary-v11"
    for name, stem in stems.items():
        files = {f"{stem}.de-en.de": [f"A\u2028{name}", "", "kurz"], f"{stem}.de-en.en": ["A\rB", "lost", "long " * 81]}
        (tmp_path / f"{name}.tgz").write_bytes(archive(files))
    for name, year in ("dev", 2015), ("test", 2016):
        files = {
            f"./{name}/newstest{year}-deen-{side}.sgm": segments(f"{year} {side}") for side in ("src.de", "ref.en")
        }
        (tmp_path / f"{name}.tgz").write_bytes(archive(files))
    train, validation, test = splits(kind="wmt16", path=".")
    assert train == [(1 + 3 * number, "A\rB", f"A\u2028{name}") for number, name in enumerate(stems)]
    assert validation + test == [(1, f"{year} ref.en", f"{year} src.de") for year in (2015, 2016)]


def test_ones_own_files_give_the_same_pairs_however_they_are_saved(splits, tmp_path):
    entry = {"kind": "parallel", **dict.fromkeys(["train", "validation", "test"], "own.{lang}")}
    (tmp_path / "own.de").write_text("eins\nzwei\nNA\n")
    for content in "one\n\n007\n", "\ufeffone \r\n\r\n007":
        (tmp_path / "own.en").write_bytes(content.encode())
        train, _, test = splits(**entry)
        assert (train, len(test)) == ([(1, "one", "eins"), (3, "007", "NA")], 3)
    (tmp_path / "own.en").write_text("one\n")
    with pytest.raises(HalluscopeError, match=r"own\.en has 1 lines but .*own\.de has 3"):
        splits(**entry)
    (tmp_path / "own.en").write_text("\n\n\n")
    with pytest.raises(HalluscopeError, match="no pair is left in the corpus's train set"):
        splits(**entry)
