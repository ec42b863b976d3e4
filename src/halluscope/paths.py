"""Where the workflow's own files are, and where a run puts its files, relative to the run's folder."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
PROFILES = ROOT / "workflow" / "profiles"
QUICK_STUDY = ROOT / "config" / "config.yaml"
RISK_WEIGHTS = ROOT / "config" / "risk.json"

# Results
CHECKPOINT = "results/checkpoints/{model}.json"
MODEL = "results/models/{model}"
WEIGHTS = f"{MODEL}/model.safetensors"
CURVE = "results/curves/{model}.tsv"
ENCODER = "results/metrics/labse.json"
COMET = "results/metrics/{metric}.json"
WORD_LISTS = "results/metrics/toxicity.parquet"
BLEU_PIECES = "results/metrics/bleu_tokenizer.model"
SEGMENTS = "results/segments/{dataset}/{direction}.parquet"
TRANSLATIONS = "results/translations/{model}/{dataset}/{direction}.parquet"
SCORES = "results/scores/{metric}/{model}/{dataset}/{direction}.parquet"
RECOGNISER = "results/speech/{study}/recogniser.json"
TRANSCRIPTS = "results/speech/{study}/{direction}.parquet"
TRIALS = "results/trials/{study}/{model}/{direction}.parquet"
TRAITS = "results/traits/{study}/{model}.parquet"
REPAIRED = "results/repaired/{study}.parquet"
REPAIRED_TEXT = "results/repaired/{study}/{model}/{direction}.txt"
REPLIES = "results/replies"
THRESHOLDS = "results/thresholds/{model}.json"
SENTENCES = "results/sentences/{study}.parquet"
TABLE = "results/tables/{study}/{table}.tsv"
LABELLED = "results/validation/{name}/labels.parquet"
LABELLED_SCORES = "results/validation/{name}/scores.parquet"
LABELLED_SENTENCES = "results/validation/{name}/sentences.parquet"
AGREEMENT = "results/validation/{name}/detectors.tsv"
FIGURE = "results/figures/{study}/{figure}.{format}"
LATEX = "results/tables/{study}/{table}.tex"
REPORT = "results/report.html"
SUMMARY = "results/summary.txt"
PROVENANCE = "results/provenance.json"

CACHE_VARIABLE = "HALLUSCOPE_CACHE"

# Bookkeeping
STATE = Path(".halluscope")
DOWNLOADED = f"{STATE}/downloaded/{{checksum}}.json"
BITEXT = f"{STATE}/corpora/{{key}}.parquet"
VOCABULARY = f"{STATE}/vocabularies/{{key}}.model"
PREFLIGHT = f"{STATE}/preflight/{{model}}"
RECORDINGS = f"{STATE}/recordings/{{study}}/{{direction}}"
READY = f"{STATE}/ready"


def cache() -> Path:
    """The folder of work that is costly to do again. All in it is named by content, so studies can share it."""
    return Path(os.environ.get(CACHE_VARIABLE) or "cache")


def trained(key: str) -> Path:
    """The model of a finished training."""
    return cache() / "trained" / key


def scores(metric: str) -> str:
    """The pattern of one metric's files."""
    return SCORES.replace("{metric}", metric)


# The results that hold each costly stage's rows
STORED = {
    "translate": [TRANSLATIONS, TRIALS],
    "transcribe": [TRANSCRIPTS],
    "alti": [scores("alti")],
    **{metric: [scores(metric)] for metric in ("labse", "comet", "cometkiwi", "alignment")},
}
