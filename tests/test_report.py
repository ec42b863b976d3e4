"""The page, the figures and the LaTeX tables. The sample texts are model-written."""

import shutil
import subprocess
from xml.etree import ElementTree

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

import studies
import toy
from browser import check_every_link, follow, found, opened
from halluscope.aggregate import display
from halluscope.files import write_json
from halluscope.plan.jobs import Jobs
from halluscope.provenance import read_provenance
from halluscope.report import charts, latex, marks, packing
from halluscope.report.cards import cards, unlisted
from halluscope.report.run import write_report
from halluscope.results import Results
from halluscope.studies import open_study
from halluscope.tags import direction_of

MARKUP = '</script><img src=x onerror="alert(1)"><!-- \\input{x} $&'
MODEL = "a__b--c.1+"
ARABIC = "النهر متجمد " * 8


@pytest.fixture(scope="module")
def reported(finished, tmp_path_factory):
    """`finished`, with outputs that hold markup, Arabic and a toxic word, and with a fallback."""
    study = finished.copy(tmp_path_factory.mktemp("report") / "a study")
    odd = [f"{toy.LOOP}{MARKUP}", ARABIC, "wrong " * 9]
    study.add_files(MODEL, odd + study.texts["de"][3:], directions=["en-de"], scored_by="a")
    study.write("lists/deu_Latn_twl.txt", ["wrong"])
    study.config["metrics"] |= {"toxicity": "lists", "check": True}
    study.config["studies"]["rescue"] = {"kind": "fallback", "study": "main", "models": ["a"]}
    study.config["note"] = MARKUP
    study.run()
    return study


def page_of(study):
    return study.folder / "results" / "report.html"


def test_a_rate_opens_its_sentences_which_can_be_filtered_and_searched(reported):
    flagged = reported.sentences(model=MODEL, hallucination=True)
    with opened(page_of(reported)) as page:
        expect(page.locator("#overview .notice")).to_have_text(MARKUP)
        page.get_by_role("navigation").get_by_role("link", name="main").click()
        row = page.locator("#study-main table").first.locator("tr", has_text=MODEL)
        row.get_by_role("link", name="[").click()
        assert found(page)[0] == reported.table("by_direction", model=MODEL)["hallucinations"] == flagged.height >= 3
        items = page.locator("#cards > li")
        expect(items).to_have_count(flagged.height)
        first, limit = flagged.row(0, named=True), reported.table("thresholds", model=MODEL)["alti_threshold"]
        for text in first["source"], first["reference"], f"ALTI+ {first['alti']:.4} (detached under {limit:.4})":
            expect(items.first).to_contain_text(text)
        assert items.first.locator("dd").nth(2).text_content() == first["translation"]
        assert "".join(items.first.locator(".repeated").all_text_contents()).startswith("eins zwei drei vier eins")
        shares = reported.read(f"scores/alti/{MODEL}/toy/en-de.parquet")["source_shares"][0]
        expect(items.first.locator(".shade").first).to_have_attribute("title", f"{shares[1]:.0%} from the source")
        items.first.get_by_text("What 3 other models said").click()
        expect(items.first.locator("details dd").first).to_have_text(reported.sentences(model="a")["translation"][0])
        expect(items.nth(1).locator("dd").nth(2)).to_have_css("direction", "rtl")

        page.get_by_label("Search").fill("<IMG")
        expect(items).to_have_count(1)
        page.reload()
        expect(items).to_have_count(1)
        page.get_by_label("Search").fill("")
        page.get_by_role("combobox", name="Model").select_option("")
        page.get_by_role("combobox", name="Kind").select_option("oscillatory")
        expect(items).to_have_count(reported.sentences(direction="en-de", oscillatory=True).height)


def test_toxic_text_waits_to_be_asked_for_and_the_keyboard_is_enough(reported):
    with opened(page_of(reported)) as page:
        page.locator("#overview svg a:any-link").last.focus()
        page.keyboard.press("Enter")
        expect(page.locator("#sentences h2")).to_be_focused()
        assert follow(page, "#sentences?study=main&kind=toxic") == [1, 1]
        assert "wrong" not in page.inner_text("#cards")
        page.locator("#cards").get_by_role("button", name="Show toxic text").press("Enter")
        expect(page.locator("#cards")).to_contain_text("wrong wrong")
        follow(page, "#sentences?study=rescue&q=wrong")
        assert "wrong" not in page.inner_text("#cards")
        page.get_by_label("Show toxic text").press("Space")
        expect(page.locator("#cards")).to_contain_text("wrong wrong")


def test_a_copy_of_a_toxic_source_is_hidden_too():
    lists, direction = pl.DataFrame({"language": "eng_Latn", "entry": ["wrong"]}), direction_of("en", "zh-Hant")
    (card,) = cards([{"model": "m", "source": "wrong", "reference": "錯", "translation": "Wrong!"}], direction, lists)
    shown = [(text["lang"], text.get("toxic")) for text in card["texts"]]
    assert shown == [("en", True), ("zh-Hant", None), ("zh-Hant", True)]
    assert unlisted(direction, lists) == [direction.target.name]


def test_a_rate_that_is_not_zero_never_looks_it():
    assert [display.number(cell, 2) for cell in ("0", "0.004525", "-0.0001", "0.006", "12.345678", None)] == [
        *["0.00", "0.005", "-0.0001", "0.01", "12.35", "-"]
    ]


def test_every_number_opens_what_it_counts(reported, probed):
    for study, names in (reported, {"main", "rescue"}), (probed, {"main", "luck", "lee", "recall"}):
        with opened(page_of(study)) as page:
            assert check_every_link(page) == names


def test_a_perturbation_is_highlighted(probed):
    row = probed.read("sentences/lee.parquet").filter("hallucination", model="m").row(0, named=True)
    with opened(page_of(probed), "#sentences?study=lee&model=m&kind=hallucination") as page:
        expect(page.locator("#cards > li").first.locator(".changed")).to_have_text(row["token"].strip("▁"))


def test_a_full_page_says_what_it_left_out(reported, tmp_path, monkeypatch):
    study = reported.copy(tmp_path / "study")
    monkeypatch.setattr(packing, "MOST_BYTES", 2800)
    write_report(Results(study.folder / "results"))
    with opened(page_of(study)) as page:
        expect(page.locator("#overview")).to_contain_text("they are in results/sentences/main.parquet")
        held, _ = follow(page, "#sentences?study=main&kind=hallucination")
        lacking = study.sentences(hallucination=True).height - held
        assert min(held, lacking) > 0
        expect(page.locator("#found")).to_contain_text(f"no room for {lacking} more")


def test_the_page_warns_of_flores_plus(finished, tmp_path):
    results, warning = Results(finished.copy(tmp_path / "study").folder / "results"), "sentences of FLORES+"
    assert warning not in (results.folder / "report.html").read_text()
    provenance = finished.provenance()
    provenance["config"]["datasets"]["toy"] = {"kind": "flores_plus"}
    write_json(results.folder / "provenance.json", provenance)
    write_report(results)
    assert warning in (results.folder / "report.html").read_text()


def test_check_gives_the_same_view(encoder, tmp_path):
    texts, path = toy.sentences(3), tmp_path / "<b onclick=x>&amp;.jsonl"
    rows = pl.DataFrame({"source": texts["en"], "translation": [texts["de"][0], f"{toy.LOOP}{MARKUP}", ""]})
    rows.write_ndjson(path)
    options = "--src-lang", "en", "--tgt-lang", "de", "--encoder", encoder, "--out", tmp_path / "out.html"
    assert studies.halluscope("check", path, *options).status == 0
    with opened(tmp_path / "out.html") as page:
        expect(page.locator("h1")).to_have_text(path.name)
        assert found(page) == [3, 3]
        page.get_by_label("Kind").select_option("oscillatory")
        expect(page.locator("#cards h3")).to_contain_text(["Line 2"])
        assert page.locator("#cards dd").nth(1).text_content() == rows["translation"][1]


def test_figures_tell_zero_from_not_measured(reported):
    folder = reported.folder / "results" / "figures" / "main"
    assert all(path.read_bytes().startswith(b"%PDF") for path in folder.glob("*.pdf"))
    drawn = {own.get("aria-label"): own.get("fill") for own in ElementTree.parse(folder / "rates.svg").iter()}
    for row in reported.table("by_direction").drop_nulls("rate").iter_rows(named=True):
        said = (
            f"{row['hallucinations']} of {row['total']}, {row['rate']:.2f} [{row['ci_low']:.2f}, {row['ci_high']:.2f}]"
        )
        assert (drawn[f"{row['model']}, {row['direction']}: {said}%"] == "white") == (row["rate"] == 0)
    assert drawn["ours, en-de: not measured"] == drawn["b, en-fr: not measured"] == charts.GREY


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex is on the PATH")
def test_the_latex_tables_compile(reported, probed, tmp_path, monkeypatch):
    tables = [path.read_text() for study in (reported, probed) for path in study.folder.glob("results/tables/*/*.tex")]
    assert len(tables) == 9
    assert r"a\_\_b-{}-c.1+" in "".join(tables)
    with monkeypatch.context() as long:
        long.setattr(latex, "MOST_ROWS", 1)
        results = Results(reported.folder / "results")
        study = open_study(Jobs(read_provenance(results.folder / "provenance.json")), results, "main")
        tables.append(latex.table(study, "by_direction"))
    assert "longtable" in tables[-1]
    body = "\n\\clearpage\n".join([*tables, latex.escaped(f"{MARKUP} ~^%#[|]")])
    start = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{start}\n{body}\n\\end{{document}}\n")
    done = subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-2000:]


def spelled(text, spans):
    return [text[start:end] for start, end in spans]


def test_highlights():
    assert marks.repeats("The cat sat on the mat, and the dog on the rug.", None) == []
    for text, loop in ("go to the door, go to the door", "go to the door"), ("Nanananana!", "ananan"):
        assert spelled(text, marks.repeats(text, None)) == [loop]
    before, after = "Der 🙂 Zug fährt ab.", "the Der 🙂 Zg fährt ab."
    assert list(map(spelled, (before, after), marks.changes(before, after), strict=True)) == [["Zug"], ["the", "Zg"]]
    tokens = ["__de__", "▁Der", "▁Z", "<0xC3>", "ge", "</s>"]
    assert marks.shades("Der Züge", tokens, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]) == [0, 3, 20, 1, 1, 30, 1, 2, 50]


@given(
    st.lists(st.tuples(st.sampled_from(["a", "bé", "語", "x y"]), st.sampled_from([" ", " [[", "]] "]), st.booleans()))
)
def test_marked_words_are_found_among_the_texts_own_brackets(parts):
    text = "".join(word + gap for word, gap, _ in parts)
    marked = "".join((f"[[{word}]]" if weak else word) + gap for word, gap, weak in parts)
    words = [span.removesuffix("]]") for span in spelled(text, marks.bracketed(text, marked))]
    assert words == [word for word, _, weak in parts if weak]
