"""Users' tables: every way of saving one gives the same rows, or a message that names the cause."""

import csv
import io
import json
import zipfile
from datetime import datetime
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from halluscope.errors import HalluscopeError
from halluscope.sheets import workbook
from halluscope.sheets.header import Reading
from halluscope.sheets.lines import read_aligned
from halluscope.sheets.spool import Spool, read_file
from halluscope.sheets.writing import WRITERS, require_writable, write_file
from halluscope.tags import direction_of, language_of

READING = Reading({"source": "Use --source-column.", "translation": "Use --translation-column."})
HEADER = ["id", "source", "translation"]
ROWS = [
    ["007", "NA", "1,5"],
    ["2", 'Er sagte: "Grüß dich"', "=SUM(A1)"],
    ["3", "a; b", "two\nlines"],
    ["4", "null", ""],
]


def saved(rows, **options):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | options).writerows(rows)
    return text.getvalue()


def read(path, content=None, direction=("de", "en"), **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_file(path, READING._replace(**options), direction_of(*direction))
    return [list(table.schema), *([row.cells.get(name) for name in table.schema] for row in table)]


def sheet(path, **tables):
    book = openpyxl.Workbook()
    for title, rows in tables.items():
        own = book.create_sheet(title)
        for row in rows:
            own.append(row)
    book.save(path)
    return path


@given(
    separator=st.sampled_from(",;\t"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    header=st.sampled_from([HEADER, ["id", " Source", "TRANSLATION "]]),
    title=st.sampled_from(["", 'Batch "7, source\n\n', "sep=;\n"]),
    blank=st.sampled_from([[], [[]], [["", "", ""]] * 2]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_each_way_of_saving_gives_the_same_rows(
    tmp_path_factory, separator, end, encoding, header, title, blank, quoting
):
    text = title + saved([header, *ROWS, *blank], delimiter=separator, quoting=quoting)
    assert read(tmp_path_factory.getbasetemp() / "a.CSV", text.replace("\n", end).encode(encoding)) == [HEADER, *ROWS]


@pytest.mark.parametrize(
    "rows",
    [
        [['"Hallo', "Hello"], ["Welt", "world"]],
        [['"Hallo', "Hello"], ["du", "you"], ['Welt"', "world"]],
        [["Hallo", '"Hello'], ["Welt", 'world"']],
        [['"Ja."', '"Yes."']],
        [['"Ja", sagte er', '5" disk']],
    ],
)
def test_quotes_in_a_plain_tsv_are_text(tmp_path, rows):
    assert read(tmp_path / "a.tsv", "".join(f"{a}\t{b}\n" for a, b in [HEADER[1:], *rows]))[1:] == rows


def test_a_space_after_each_comma_is_not_text(tmp_path):
    assert read(tmp_path / "a.csv", 'source, translation\nJa, "Yes, sir"\n')[1] == ["Ja", "Yes, sir"]


def test_excel_quotes_a_comma_in_a_tsv(tmp_path):
    assert read(tmp_path / "a.txt", 'source\ttranslation\n"Ja, gut"\tFine\n')[1] == ["Ja, gut", "Fine"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", 'source,translation\n"a\nb",c\nd,e,f\n', "line 4: 3 cells"),
        ("a.csv", "source,translation,note\na, b,c,\n", "line 2: 4 cells"),
        ("a.csv", 'source,translation\na,b\nc,"d\ne,f\n', "line 3: a cell opens with a quote"),
        ("a.tsv", "source\ttranslation\na\n", "line 2: 1 cells"),
        ("a.csv", "source,translation\nGrüße,x\n".encode("cp1252"), "--encoding"),
        ("a.csv", "source,translation\na,b\n".encode("utf-16-le"), "--encoding"),
        ("a.csv", "A title\nsource,mt\na,b\n", "'translation'. Found 'source', 'mt'. Use --translation-column"),
        ("a.csv", "source,translation,source\na,b,c\n", "two columns"),
        ("a.csv", "", "empty"),
        ("a.csv", "source,translation\n,\n", "no rows"),
        ("a.csv", "source,translation\na," + "b" * 30_001, "line 2: 'translation' has 30,001 characters"),
        ("a.csv", "b" * 2_000_000, "line 1: over 1,000,000"),
        ("a.jsonl", '{"source": "a", "translation": "b"}\n\n{"source": "a"}', "line 3: no column is named"),
        ("a.jsonl", '{"source": "a", "translation": "b"}\n{"source": ', "line 2: this is not one JSON"),
        ("a.jsonl", '{"source": "a", "translation": {"en": "b"}}', "holds a dict"),
        ("a.jsonl", '{"source": "a", "translation": "\\ud83d"}', "line 1: a text has half"),
        ("a.jsonl", '{"source": "a", "translation": "b", "x": ["\\ud83d"]}', "line 1: a text has half"),
        ("a.xlsx", "source,translation\n", "not a whole xlsx"),
        ("a.parquet", "source,translation\n", "not a whole Parquet"),
        ("a.tmx", "<tmx>\n<tu></tmx>", "line 2"),
        ("a.doc", "", "suffix"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, words):
    with pytest.raises(HalluscopeError, match=name) as refusal:
        read(tmp_path / name, content)
    assert words in str(refusal.value)


def test_the_released_corpus_has_a_malformed_row(data):
    with pytest.raises(HalluscopeError, match="line 1383: 10 cells"):
        read_file(data / "labelled/deen_guerreiro_as_released.csv", Reading({"src": "", "mt": ""}))


def test_an_encoding_can_be_named_and_unnamed_columns_are_kept_if_they_hold_anything(tmp_path):
    content = ",source,translation,,note,note\n0,Grüße,b,,x,y\n".encode("cp1252")
    assert read(tmp_path / "a.csv", content, encoding="cp1252") == [
        ["column_1", "source", "translation", "note", "note_"],
        ["0", "Grüße", "b", "x", "y"],
    ]


def test_text_files_are_paired_by_line(tmp_path):
    def paired(first, second):
        (tmp_path / "a").write_bytes(first), (tmp_path / "b").write_bytes(second)
        rows = Spool(read_aligned(tmp_path / "a", tmp_path / "b", None), "a", READING.columns)
        return [tuple(row.cells.values()) for row in rows]

    expected = [("a\u2028b", "x"), ("", ""), ("c", "")]
    assert paired("a\u2028b\r\n\r\nc".encode("utf-16"), b"\xef\xbb\xbfx\n\n\n\n\n") == expected
    with pytest.raises(HalluscopeError, match=r"a has 2 lines but .*b has 1"):
        paired(b"a\nb\n", b"x\n")
    with pytest.raises(HalluscopeError, match="CR alone"):
        paired(b"a\rb\r", b"x\ry\r")


def test_a_workbook_gives_the_sheet_that_has_the_columns(tmp_path, monkeypatch):
    rows = [["Batch 7"], [], ["id", "Source ", "translation"], *ROWS, [5, 12, 1.5, "more"], [None, " "]]
    found = read(sheet(tmp_path / "a.xlsx", notes=[["source"]], data=rows))
    assert found == [[*HEADER, "column_4"], *([*row, None] for row in ROWS), [5, "12", "1.5", "more"]]
    with pytest.raises(HalluscopeError, match="--sheet"):
        read(sheet(tmp_path / "b.xlsx", one=rows, two=rows[:4]))
    assert len(read(tmp_path / "b.xlsx", sheet="two")) == 2
    with zipfile.ZipFile(tmp_path / "a.xlsx", "a", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("more.xml", " " * 2_000_000)
    monkeypatch.setattr(workbook, "MOST_UNPACKED_MB", 1)
    with pytest.raises(HalluscopeError, match="unpacks to over 1 MB"):
        read(tmp_path / "a.xlsx")


def tmx(*units, start=""):
    variants = (
        "".join(f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in own.items()) for own in units
    )
    return f"{start}<tmx><body>{''.join(f'<tu>{own}</tu>' for own in variants)}</body></tmx>"


def test_tmx_keeps_the_text_in_and_after_tags_and_drops_their_markup(tmp_path, capsys):
    tagged = 'Ein <bpt i="1">&lt;a title="<sub>Titel</sub>"&gt;</bpt>Link<ept i="1">&lt;/a&gt;</ept> <hi>hier</hi>!'
    units = {"EN-us": "One<ph>&lt;br/&gt;</ph>two<!-- x -->s", "fr": "Un", "de-DE": tagged}, {"de": "allein"}
    assert read(tmp_path / "a.tmx", tmx(*units))[1:] == [[None, "Ein Titel Link hier!", "One twos"]]
    assert "1 units lack" in capsys.readouterr().err
    with pytest.raises(HalluscopeError, match="languages are: EN-us, de, de-DE, fr"):
        read(tmp_path / "a.tmx", direction=("de", "es"))
    with pytest.raises(HalluscopeError, match="en-GB and en-US"):
        read(tmp_path / "a.tmx", tmx({"de": "Farbe", "en-GB": "colour", "en-US": "color"}))
    assert read(tmp_path / "a.tmx", direction=("de", "en-GB"))[1][2] == "colour"


def test_xliff_of_both_versions(tmp_path):
    first = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2"><file source-language="de-DE"><body><group>
    <trans-unit id="a"><source>Ein <g>Hund</g><x/>bellt</source><target><mrk>A dog</mrk> barks</target>
    <alt-trans><source>x</source><target>y</target></alt-trans></trans-unit>
    <trans-unit id="b"><source>Offen</source><alt-trans><target>y</target></alt-trans></trans-unit>
    <trans-unit id="c" translate="no"><source>ACME</source></trans-unit></group></body></file></xliff>"""
    second = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="de" trgLang="en"><file><unit id="a">
    <segment><source>Ein <pc>Hund</pc><ph/>bellt</source><target>A dog barks</target></segment>
    <ignorable><source> </source></ignorable></unit><unit id="b"><segment><source>Offen</source></segment></unit>
    </file></xliff>"""
    for content in first, second:
        assert read(tmp_path / "a.xlf", content)[1:] == [["a", "Ein Hund bellt", "A dog barks"], ["b", "Offen", ""]]
        with pytest.raises(HalluscopeError, match="--src-lang says en"):
            read(tmp_path / "a.xlf", direction=("en", "de"))


def test_xml_entities_fetch_nothing(tmp_path, server):
    (tmp_path / "secret").write_text("secret")
    unit = {"de": "&e;", "en": "x"}
    start = f'<!DOCTYPE tmx SYSTEM "{server.url}/tmx14.dtd" [<!ENTITY e "Wort">]>'
    assert read(tmp_path / "a.tmx", tmx(unit, start=start))[1][1] == "Wort"
    nested = (
        "".join(f'<!ENTITY e{n} "{f"&e{n + 1};" * 10}">' for n in range(10)) + '<!ENTITY e10 "x"><!ENTITY e "&e0;">'
    )
    for entities in nested, *(f'<!ENTITY e SYSTEM "{url}">' for url in (server.url, (tmp_path / "secret").as_uri())):
        with pytest.raises(HalluscopeError, match="XML"):
            read(tmp_path / "a.tmx", tmx(unit, start=f"<!DOCTYPE tmx [{entities}]>"))
    assert not server.requests


def converted(path, out):
    table = read_file(path, READING)
    write_file(out, table.schema, ([row.cells for row in chunk] for chunk in table.chunks()))
    return out


@given(
    st.lists(
        st.tuples(*[st.text('a\u2028ü0 ,;"\t\n\x07=_<{', max_size=6).map("x{}".format)] * 2), min_size=1, max_size=5
    )
)
def test_what_is_written_reads_back(tmp_path_factory, pairs):
    for suffix in WRITERS:
        path = tmp_path_factory.getbasetemp() / f"b{suffix}"
        rows = [dict(zip(HEADER[1:], pair, strict=True)) for pair in pairs]
        write_file(path, dict.fromkeys(HEADER[1:], pl.String), [rows])
        assert read(path)[1:] == list(map(list, pairs))


def test_no_text_becomes_a_formula(tmp_path):
    texts = ["=SUM(A1)", "+A1", "- Ja", "@x", "\t=1", "{=1}", "-1,5", "https://example.org"]
    (tmp_path / "a.csv").write_text(saved([["source", "translation", "=1"], *([text, "x", ""] for text in texts)]))
    cells = list(openpyxl.load_workbook(converted(tmp_path / "a.csv", tmp_path / "b.xlsx")).active.iter_rows())
    assert [(row[0].value, row[0].data_type) for row in cells[1:]] == [(text, "s") for text in texts]
    assert cells[0][2].data_type == "s"
    for suffix in "csv", "tsv":
        header, *rows = read(converted(tmp_path / "a.csv", tmp_path / f"b.{suffix}"))
        assert [header[2], *(row[0] for row in rows)] == ["'=1", *(f"'{text}" for text in texts[:5]), *texts[5:]]


def test_other_columns_keep_their_types(tmp_path):
    columns = {"n": [2**60, None], "when": [datetime(2020, 1, 2, 3)] * 2, "tags": [["a"], []], "s": [{"a": 1}] * 2}
    table = pl.DataFrame({"source": ["a", "b"], "translation": ["c", ""], **columns, "d": [Decimal("1.50")] * 2})
    table.write_parquet(tmp_path / "a[1].parquet")
    assert pl.read_parquet(converted(tmp_path / "a[1].parquet", tmp_path / "b.parquet")).equals(table)
    assert read(converted(tmp_path / "b.parquet", tmp_path / "b.xlsx"))[1][2:5] == [
        str(2**60),
        columns["when"][0],
        '["a"]',
    ]
    rows = [
        {"source": "a", "translation": "b", "x": 1, "y": {"z": [1]}},
        {"source": "a", "translation": "b", "x": "007"},
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    again = converted(tmp_path / "a.jsonl", tmp_path / "b.jsonl").read_text().splitlines()
    assert list(map(json.loads, again)) == [rows[0], rows[1] | {"y": None}]
    assert read(converted(tmp_path / "a.jsonl", tmp_path / "b.parquet"))[1][2:] == ["1", '{"z":[1]}']


def test_the_input_is_never_the_output(tmp_path):
    (tmp_path / "a.csv").touch()
    (tmp_path / "b.csv").symlink_to("a.csv")
    with pytest.raises(HalluscopeError, match="never overwritten"):
        require_writable(tmp_path / "a.csv", [tmp_path / "b.csv"])


def test_languages_go_by_any_tag():
    tags = {"DE": "de", "ger": "de", "pt-BR": "pt_BR", "zh-Hant-TW": "zho_Hant", "zh-CN": "zh", "nb-NO": "no_NO"}
    tags |= {"es-419": "es", "eng_Latn": "en", "chr": "chr"}
    assert {tag: language_of(tag).code for tag in tags} == tags
    with pytest.raises(HalluscopeError, match="Did you mean 'de'"):
        direction_of("German", "en")
