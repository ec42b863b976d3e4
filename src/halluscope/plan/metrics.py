"""Which files and models the metrics use."""

from importlib.util import find_spec
from typing import get_args

from halluscope.checkpoint import encoder_name
from halluscope.config.fields import PlainTokenizer
from halluscope.config.schema import Config, Metrics
from halluscope.config.validation import PublicSet
from halluscope.errors import HalluscopeError, at, unknown
from halluscope.paths import RISK_WEIGHTS
from halluscope.plan.user_files import UserFiles
from halluscope.settings import Comet, MetricFile, RiskWeights
lazy from halluscope.fetch.word_lists import list_files

# The SentencePiece models that sacrebleu would download, unchecked, in the middle of a job.
PUBLISHED_PIECES = {
    "flores101": "https://dl.fbaipublicfiles.com/fairseq/models/flores/sacrebleu_tokenizer_spm.model",
    "flores200": "https://tinyurl.com/flores200sacrebleuspm",
    "spBLEU-1K": "https://www.dlnlp.ai/spBLEU-1K/spbleu-1k_tokenizer_spm.model",
}
TOXICITY_200 = "https://dl.fbaipublicfiles.com/nllb/NLLB-200_TWL/nllb-200_twl.zip"
LABELLED_SETS = {
    "guerreiro": "https://raw.githubusercontent.com/facebookresearch/stopes/main/demo/alti/detecting_hallucinations/"
    "annotated_data/guerreiro2022_corpus_w_annotations.csv",
    "halomi": "https://dl.fbaipublicfiles.com/nllb/halomi_release_v2.zip",
}


def risk_weights() -> RiskWeights:
    return RiskWeights.model_validate_json(RISK_WEIGHTS.read_bytes())


def labelled_sets(config: Config, files: UserFiles) -> dict[str, MetricFile]:
    found = {}
    for name, entry in config.labelled_sets.items():
        if isinstance(entry, PublicSet) and not entry.path:
            found[name] = MetricFile(name=entry.kind, url=entry.url or LABELLED_SETS[entry.kind])
        else:
            with at(f"validation.{name}"):
                found[name] = MetricFile(
                    name=entry.kind, digest=files.inputs.binary(files.path(str(entry.path))).digest
                )
    return found


def require_installed(tokenizer: str) -> None:
    module = {"ja-mecab": "MeCab", "ko-mecab": "mecab_ko"}.get(tokenizer)
    if module and not find_spec(module):
        raise HalluscopeError(f"{tokenizer} needs MeCab. Run `pip install 'sacrebleu[{tokenizer[:2]}]'`.")


def bleu_pieces(tokenizer: str, files: UserFiles) -> MetricFile | None:
    """The SentencePiece model behind a `bleu_tokenizer`, if it needs one."""
    if tokenizer in get_args(PlainTokenizer):
        require_installed(tokenizer)
        return None
    if tokenizer in PUBLISHED_PIECES:
        return MetricFile(name=tokenizer, url=PUBLISHED_PIECES[tokenizer])
    path = files.path(tokenizer)
    if path.exists():
        digest = files.inputs.binary(path).digest
        return MetricFile(name=f"spm-{digest[:12]}", digest=digest)
    if "/" in tokenizer or "." in tokenizer:
        raise HalluscopeError(f"{path} does not exist. Paths are relative to the config file.")
    raise unknown("tokenizer", tokenizer, [*get_args(PlainTokenizer), *PUBLISHED_PIECES])


def comet_models(metrics: Metrics, needed: list[str], files: UserFiles) -> dict[str, Comet]:
    found = {}
    for metric in needed:
        if source := getattr(metrics, metric):
            weights = files.origin(source, getattr(metrics, f"{metric}_revision"), "comet")
            tokenizer = None if weights.hub else files.origin(encoder_name(files.path(source)), None, "tokenizer")
            found[metric] = Comet(weights=weights, tokenizer=tokenizer)
    return found


def published_lists(written: str) -> MetricFile | None:
    url = TOXICITY_200 if written == "toxicity200" else written
    return MetricFile(name="toxicity", url=url) if url.startswith(("http://", "https://")) else None


def word_lists(written: str | None, files: UserFiles) -> MetricFile | None:
    if not written:
        return None
    if published := published_lists(written):
        return published
    path = files.path(written)
    if not path.exists():
        raise HalluscopeError(f"{path} does not exist. `toxicity` is toxicity200, an address, a zip file or a folder.")
    found = files.inputs.folder(path, list_files(path)) if path.is_dir() else files.inputs.binary(path)
    return MetricFile(name="toxicity", digest=found.digest)
