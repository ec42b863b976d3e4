"""Public files in their official layouts, around any texts."""

import codecs
import io
import json
import tarfile
import zipfile
from xml.sax.saxutils import escape

from sacrebleu import DATASETS

TICO_HEADER = "sourceLang\ttargetLang\tsourceString\ttargetString\tstringID\turl\tlicense\ttranslator_ID"


def joined(lines):
    return "".join(f"{line}\n" for line in lines).encode()


def tarred(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as packing:
        for name, body in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(body)
            packing.addfile(member, io.BytesIO(body))
    return archive.getvalue()


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packing:
        for name, body in files.items():
            packing.writestr(name, body)
    return archive.getvalue()


def jsonl(rows):
    return joined(json.dumps(row, ensure_ascii=False) for row in rows)


def tico_table(code, english, other):
    rows = (f"en\t{code}\t{one}\t {two} \tid\turl\tCC0\t1" for one, two in zip(english, other, strict=True))
    return joined([f"\ufeff{TICO_HEADER}", *rows])


def tico(code, english, other):
    """The first sentence is the dev set."""
    parts = {"dev": slice(1), "test": slice(1, None)}
    return zipped(
        {f"tico19-testset/{s}/{s}.en-{code}.tsv": tico_table(code, english[at], other[at]) for s, at in parts.items()}
    )


def wmt(name, pair, sources, references):
    """In SGML before 2021, and since then in XML. There, each reference but the default one is "other"."""
    known = DATASETS[name].langpairs[pair]

    def segments(lines):
        return "\n".join(f'<seg id="{i}">{escape(line)}</seg>' for i, line in enumerate(lines, 1))

    if name < "wmt21":
        return tarred(
            {path: segments(lines).encode() for path, lines in zip(known, [sources, references], strict=True)}
        )
    path, default = (known["path"], known["refs"][0]) if isinstance(known, dict) else (known[0], "A")
    source, target = pair.split("-")
    texts = {who: references if who == default else ["other"] * len(sources) for who in "AB"}
    refs = "".join(f'<ref lang="{target}" translator="{who}"><p>{segments(texts[who])}</p></ref>' for who in texts)
    document = (
        f'<doc id="d" origlang="en" domain="news"><src lang="{source}"><p>{segments(sources)}</p></src>{refs}</doc>'
    )
    return tarred({path: f"<dataset>{document}</dataset>".encode()})


def rot13_lists(lists):
    lists = lists | {"eng_Latn": [*lists.get("eng_Latn", []), codecs.decode("onfgneq", "rot13")]}
    return zipped(
        {f"{code}_twl.txt": joined(codecs.encode(w, "rot13") for w in words) for code, words in lists.items()}
    )
