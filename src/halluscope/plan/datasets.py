"""Which files hold a direction of a dataset."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

lazy from sacrebleu import DATASETS

from halluscope.config.corpora import AnyCorpus
from halluscope.config.datasets import (
    Flores101Dataset,
    Flores200Dataset,
    FloresPlusDataset,
    TestSet,
    TextDataset,
    Tico19Dataset,
    Wmt24ppDataset,
    WmtDataset,
)
from halluscope.errors import HalluscopeError, named
from halluscope.inputs import Input
from halluscope.languages import Direction, Language, Languages
from halluscope.plan.corpora import bitext
from halluscope.plan.user_files import UserFiles, direction_spellings, placeholders
from halluscope.settings import Bitext, Origin, Parallel
from halluscope.text import require_aligned

FLORES_LINES = {"dev": 997, "devtest": 1012}
TICO_LINES = {"dev": 971, "test": 2100}
WMT24PP_LINES, MOST_WMT_LINES = 998, 3100

# Where a set does not call a language by NLLB's code
FLORES200_NAMES = {"sat": "sat_Olck"}
FLORES_PLUS_NAMES = FLORES200_NAMES | {
    "zh": "cmn_Hans",
    "zho_Hant": "cmn_Hant",
    "et": "ekk_Latn",
    "tl": "fil_Latn",
    "gn": "gug_Latn",
}
TICO_NAMES = """
    am ar bn ckb din es-LA fa fr fuv ha hi id km kr ku lg ln mr ms my ne nus om prs ps pt-BR ru rw so sw ta ti ti_ER
    ti_ET tl ur zh zu
"""
WMT24PP_NAMES = """
    ar_EG ar_SA bg_BG bn_IN ca_ES cs_CZ da_DK de_DE el_GR es_MX et_EE fa_IR fi_FI fil_PH fr_CA fr_FR gu_IN he_IL
    hi_IN hr_HR hu_HU id_ID is_IS it_IT ja_JP kn_IN ko_KR lt_LT lv_LV ml_IN mr_IN nl_NL no_NO pa_IN pl_PL pt_BR
    pt_PT ro_RO ru_RU sk_SK sl_SI sr_RS sv_SE sw_KE sw_TZ ta_IN te_IN th_TH tr_TR uk_UA ur_PK vi_VN zh_CN zh_TW
    zu_ZA
"""

Text = tuple[Path, Input]
Fields = dict[str, object]


class Datasets:
    def __init__(self, files: UserFiles, languages: Languages) -> None:
        self._files, self._languages = files, languages
        self.archives: dict[str, str] = {}
        """The address of each archive that must be fetched, by its checksum."""
        self.bitexts: dict[str, Bitext] = {}

    def parallel(self, name: str, entry: TestSet | AnyCorpus, direction: Direction) -> Parallel:
        match entry:
            case TextDataset():
                fields = _aligned([self._text_pair(entry, direction)])
            case Flores101Dataset() | Flores200Dataset():
                fields = self._flores(entry, direction)
            case FloresPlusDataset():
                fields = self._flores_plus(entry, direction)
            case Tico19Dataset():
                fields = self._tico(entry, direction)
            case WmtDataset():
                fields = self._wmt(entry, direction)
            case Wmt24ppDataset():
                names = [f"en-{self._beside_english(direction, WMT24PP_NAMES, 'WMT24++')}.jsonl"]
                fields = {"layout": "wmt24pp", "lines": [WMT24PP_LINES]} | self._on_hub(entry, names, names)
            case _:
                corpus = self.bitext(entry, direction)
                sources, references = ([f"{corpus.key} {entry.split} {language.code}"] for language in direction)
                fields = {"layout": "bitext", "sources": sources, "references": references}
                fields["lines"] = [corpus.lines[entry.split]]
        return Parallel.model_validate({"dataset": name, "direction": str(direction), "limit": entry.limit} | fields)

    def bitext(self, entry: AnyCorpus, direction: Direction) -> Bitext:
        found = bitext(entry, direction, self._files)
        return self.bitexts.setdefault(found.key, found)

    def _text_pair(self, entry: TextDataset, direction: Direction) -> tuple[Text, Text]:
        files, spellings = self._files, direction_spellings(direction)
        source = files.text(entry.path, spellings | {"lang": spellings["src"]})
        reference = files.text(entry.reference or entry.path, spellings | {"lang": spellings["tgt"]})
        files.require_one_language(source[0], direction.source)
        files.require_one_language(reference[0], direction.target)
        return source, reference

    def _flores(self, entry: Flores101Dataset | Flores200Dataset, direction: Direction) -> Fields:
        root, splits = f"{entry.kind}_dataset", _splits(FLORES_LINES, entry.split)
        codes = [_flores_code(entry.kind, language) for language in direction]
        sources, references = ([f"{split}/{code}.{split}" for split in splits] for code in codes)
        if not entry.path:
            return {"lines": list(splits.values())} | self._in_archive(entry, root, sources, references)
        folder = self._folder(entry.path, root)
        texts = (
            [(folder / name, self._files.inputs.text(folder / name)) for name in side] for side in (sources, references)
        )
        return _aligned(list(zip(*texts, strict=True)))

    def _flores_plus(self, entry: FloresPlusDataset, direction: Direction) -> Fields:
        given = {self._languages[code].code: name for code, name in entry.names.items()}
        codes = [given.get(language.code) or _flores_code(entry.kind, language) for language in direction]
        splits = _splits(FLORES_LINES, entry.split)
        sides = ([f"{split}/{code}.jsonl" for split in splits] for code in codes)
        return {"layout": "flores_plus", "lines": list(splits.values())} | self._on_hub(entry, *sides)

    def _tico(self, entry: Tico19Dataset, direction: Direction) -> Fields:
        code, splits = self._beside_english(direction, TICO_NAMES, "TICO-19"), _splits(TICO_LINES, entry.split)
        root, names = "tico19-testset", [f"{split}/{split}.en-{code}.tsv" for split in splits]
        fields: Fields = {"layout": "tico19", "lines": list(splits.values())}
        if not entry.path:
            return fields | self._in_archive(entry, root, names, names)
        folder = self._folder(entry.path, root)
        if (memory := folder / f"all.en-{code}.tmx").exists() and not (folder / names[0]).exists():
            if entry.split:
                raise HalluscopeError(f"{memory} does not tell dev from test. Remove `split`, or use the TSV files.")
            fields, names = {"layout": "tmx", "lines": [sum(splits.values())]}, [memory.name]
        return fields | self._on_disk(folder, names, names)

    def _wmt(self, entry: WmtDataset, direction: Direction) -> Fields:
        known: dict[str, Any] = {name: own for name, own in DATASETS.items() if name.startswith("wmt")}
        known = {name: own for name, own in known.items() if len(own.data) == 1}
        tables = {name: named("WMT set", name, known) for name in entry.sets}
        spellings = direction_spellings(direction)["direction"]
        if not (found := [(name, pair) for name in tables for pair in spellings if pair in tables[name].langpairs]):
            pairs = sorted({pair for table in tables.values() for pair in table.langpairs})
            raise HalluscopeError(f"{direction} is not in {' or '.join(tables)}. There are {', '.join(pairs)}.")
        name, pair = found[0]
        fields: Fields = {"layout": "wmt", "lines": [MOST_WMT_LINES], "test_set": (name, pair)}
        placeholders(entry.path or entry.url or "", ["set"])
        if entry.path:
            checksum = self._files.inputs.binary(self._files.path(entry.path.format(set=name))).digest
        else:
            checksum = entry.sha256.get(name) or tables[name].md5[0]
            self.archives[checksum] = entry.url.format(set=name) if entry.url else tables[name].data[0]
            fields["archive"] = checksum
        return fields | {side: [f"{checksum} {pair} {side}"] for side in ("sources", "references")}

    def _beside_english(self, direction: Direction, names: str, title: str) -> str:
        """A set's name for the direction's other language. A plain code stands for a region only if there is one."""
        if len(others := [language for language in direction if language.code != "en"]) != 1:
            raise HalluscopeError(f"{title} pairs each language with English, so it has no {direction}.")
        wanted, known = others[0], {name: self._languages.get(name.replace("-", "_")) for name in names.split()}
        found = [name for name, language in known.items() if language == wanted] or [
            name for name, language in known.items() if language and language.variant_of == wanted.code
        ]
        if len(found) > 1:
            raise HalluscopeError(f"{title} has {wanted.name} as {' and '.join(found)}. Write one in the direction.")
        if not found:
            raise HalluscopeError(f"{title} has no {wanted.name} ({wanted.code}).")
        return found[0]

    def _in_archive(
        self, entry: Flores101Dataset | Flores200Dataset | Tico19Dataset, root: str, *sides: list[str]
    ) -> Fields:
        self.archives[entry.sha256] = entry.url
        sources, references = ([f"{root}/{name}" for name in side] for side in sides)
        return {"archive": entry.sha256, "sources": sources, "references": references}

    def _on_hub(self, entry: FloresPlusDataset | Wmt24ppDataset, sources: list[str], references: list[str]) -> Fields:
        if entry.path:
            return self._on_disk(self._folder(entry.path, entry.source.rpartition("/")[2]), sources, references)
        return {"hub": Origin(hub=entry.source, revision=entry.revision), "sources": sources, "references": references}

    def _on_disk(self, folder: Path, *sides: list[str]) -> Fields:
        sources, references = ([self._files.inputs.text(folder / name).digest for name in side] for side in sides)
        return {"sources": sources, "references": references}

    def _folder(self, written: str, root: str) -> Path:
        folder = self._files.path(written)
        if not folder.is_dir():
            raise HalluscopeError(f"{folder} is not a folder. `path` names the unpacked {root}.")
        return folder / root if (folder / root).is_dir() else folder


def _splits(lines: dict[str, int], chosen: str | None) -> dict[str, int]:
    return {split: count for split, count in lines.items() if chosen in (None, split)}


def _flores_code(kind: str, language: Language) -> str:
    title, code = {
        "flores101": ("FLORES-101", language.flores101),
        "flores200": ("FLORES-200", FLORES200_NAMES.get(language.code, language.nllb)),
        "flores_plus": ("FLORES+", FLORES_PLUS_NAMES.get(language.code, language.nllb)),
    }[kind]
    if language.variant_of or not code:
        hint = f" Write {language.variant_of} for the variety that it has." if language.variant_of else ""
        raise HalluscopeError(f"{title} has no {language.name} ({language.code}).{hint}")
    return code


def _aligned(pairs: Sequence[tuple[Text, Text]]) -> Fields:
    for source, reference in pairs:
        require_aligned(source[0], source[1].lines, reference[0], reference[1].lines)
        if not source[1].lines:
            raise HalluscopeError(f"{source[0]} is empty.")
    sources, references = ([pair[side][1].digest for pair in pairs] for side in (0, 1))
    return {"sources": sources, "references": references, "lines": [source[1].lines for source, _ in pairs]}
