"""Tiny checkpoints of each family, trained for seconds to translate lists of number words.

Inputs are laid out by each checkpoint's own tokenizer, never by Halluscope. Training also shows each
way of misplacing a tag or the end token, with WRONG as its translation, so that no slip goes unseen.
"""

import json
import random
import warnings
from dataclasses import dataclass
from pathlib import Path

import sentencepiece
import tokenizers
import torch
import transformers as hf
from torch.nn.utils.rnn import pad_sequence

NUMBERS = {
    "en": ["one", "two", "three", "four", "five", "six", "seven", "eight"],
    "de": ["eins", "zwei", "drei", "vier", "fuenf", "sechs", "sieben", "acht"],
    "fr": ["un", "deux", "trois", "quatre", "cinq", "sixe", "sept", "huit"],
}
WRONG = "wrong"
ECHO = "echo"  # A source that starts with this makes the model loop for ever.
PROMPT = ["translate", "English", "to", "German:", "French:"]
WORDS = [*(word for words in NUMBERS.values() for word in words), WRONG, ECHO, *PROMPT]
LOOP = "eins zwei drei vier " * 4
POSITIONS = 64
MAX_LENGTH = 16
NLLB_TAGS = {"en": "eng_Latn", "de": "deu_Latn", "fr": "fra_Latn"}

# What a config says of each, besides its source.
ENTRIES = {
    "m2m100": {"family": "m2m100"},
    "small100": {"family": "small100"},
    "nllb": {"family": "nllb"},
    "marian": {"family": "marian"},
    "t5": {"family": "t5"},
    "madlad": {"family": "t5", "prefix": "<2{tgt}>"},
}


def sentences(count, seed=0):
    """Distinct sentences, each in every language."""
    chosen = [[i for i in range(8) if bits >> i & 1] for bits in range(256) if 2 <= bits.bit_count() <= 6]
    chosen = random.Random(seed).sample(chosen, count)
    return {code: [" ".join(words[i] for i in some) for some in chosen] for code, words in NUMBERS.items()}


@dataclass
class Toy:
    name: str
    folder: Path
    tokenizer: object
    model: object

    @property
    def entry(self):
        # A toy's other beams are noise, and four of them can end before the right one does.
        search = {"beam": 1, "max_length": MAX_LENGTH}
        return {"kind": "ctranslate2", "source": str(self.folder), **search, **ENTRIES[self.name]}

    def encode(self, source, translation, target):
        """The source ids and output ids of an English sentence, as the family's documentation gives them."""
        tokenizer = self.tokenizer
        if self.name in ("m2m100", "small100", "nllb"):
            tags = NLLB_TAGS if self.name == "nllb" else {code: code for code in NUMBERS}
            tokenizer.src_lang, tokenizer.tgt_lang = tags[target if self.name == "small100" else "en"], tags[target]
        prefix = {
            "marian": f">>{NLLB_TAGS[target][:3]}<< ",
            "t5": f"translate English to {'German' if target == 'de' else 'French'}: ",
            "madlad": f"<2{target}> ",
        }.get(self.name, "")
        encoded = tokenizer(prefix + source, text_target=translation)
        return encoded.input_ids, encoded.labels[1:] if self.name == "small100" else encoded.labels

    def slips(self, source_ids):
        """The source with its tag or end token misplaced, in each way."""
        size = {"t5": 4, "madlad": 2}.get(self.name, 1)
        tag, words, end = source_ids[:size], source_ids[size:-1], source_ids[-1:]
        slips = [tag + words, words + end, words + end + tag, words + tag + end, end + tag + words]
        if self.name in ("m2m100", "small100", "nllb"):
            other = {"m2m100": "__de__", "small100": "__en__", "nllb": "deu_Latn"}[self.name]
            slips.append([self.tokenizer.convert_tokens_to_ids(other), *words, *end])
        return slips


def build(name, folder):
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    with warnings.catch_warnings(action="ignore"):
        tokenizer = TOKENIZERS[name](folder)
    toy = Toy(name, folder, tokenizer, hf.AutoModelForSeq2SeqLM.from_config(_config(name, tokenizer)))
    _train(toy)
    toy.model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return toy


def _train(toy):
    steps, rate = {"t5": (900, 1e-2), "madlad": (900, 5e-3)}.get(toy.name, (450, 5e-3))
    rng, texts = random.Random(0), sentences(238)
    good, odd = [], []
    for target in "de", "fr":
        for source, translation in zip(texts["en"], texts[target], strict=True):
            good.append(toy.encode(source, translation, target))
            odd += [(slip, toy.encode("", WRONG, target)[1]) for slip in rng.sample(toy.slips(good[-1][0]), 3)]
            loop_source, loop = toy.encode(f"{ECHO} {source}", f"{NUMBERS[target][0]} " * (MAX_LENGTH + 1), target)
            odd.append((loop_source, loop[:-1]))
        good += [toy.encode("", "", target)] * 12
    optimiser = torch.optim.AdamW(toy.model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)
    for _ in range(steps):
        sources, outputs = zip(*rng.sample(good, 28), *rng.sample(odd, 20), strict=True)
        ids = _padded(sources, -1)
        inputs = {"input_ids": ids.where(ids >= 0, toy.tokenizer.pad_token_id), "attention_mask": ids >= 0}
        toy.model(**inputs, labels=_padded(outputs, -100)).loss.backward()
        torch.nn.utils.clip_grad_norm_(toy.model.parameters(), 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    toy.model.eval()


def _padded(rows, value):
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=value)


def _config(name, tokenizer):
    pad, end = tokenizer.pad_token_id, tokenizer.eos_token_id
    ids = {"pad_token_id": pad, "eos_token_id": end, "vocab_size": max(tokenizer.get_vocab().values()) + 1}
    if name in ("t5", "madlad"):
        # MADLAD-400 starts its decoder with <unk>, and has an output layer of its own.
        own = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False} if name == "madlad" else {}
        shape = {"d_model": 48, "d_kv": 16, "d_ff": 96, "num_layers": 2, "num_heads": 4, "n_positions": POSITIONS}
        return hf.T5Config(**ids, **shape, **own, decoder_start_token_id=0, dropout_rate=0.0)
    shape = {"d_model": 48, "max_position_embeddings": POSITIONS, "scale_embedding": True, "init_std": 0.1}
    shape |= {"dropout": 0.0, "attention_dropout": 0.0}
    for side in "encoder", "decoder":
        shape |= {f"{side}_layers": 2, f"{side}_attention_heads": 4, f"{side}_ffn_dim": 96, f"{side}_layerdrop": 0.0}
    if name == "marian":
        return hf.MarianConfig(**ids, **shape, decoder_start_token_id=pad, activation_function="swish")
    if name != "nllb":
        ids["vocab_size"] = max(tokenizer.lang_token_to_id.values()) + 9
    return hf.M2M100Config(**ids, **shape, decoder_start_token_id=end)


def train_pieces(path):
    """A SentencePiece model in which each toy word is one piece."""
    with path.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(WORDS),
            model_writer=file,
            model_type="word",
            vocab_size=len(WORDS) + 3,
            minloglevel=2,
        )
    return str(path)


def _vocabulary_file(folder, tokens):
    (folder / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    return str(folder / "vocab.json")


PIECES = [f"▁{word}" for word in WORDS]


def _m2m_tokenizer(folder):
    vocabulary = _vocabulary_file(folder, ["<s>", "<pad>", "</s>", "<unk>", *PIECES])
    return hf.M2M100Tokenizer(vocabulary, train_pieces(folder / "sentencepiece.bpe.model"))


def _marian_tokenizer(folder):
    vocabulary = _vocabulary_file(folder, ["</s>", "<unk>", *PIECES, ">>deu<<", ">>fra<<", "<pad>"])
    return hf.MarianTokenizer(train_pieces(folder / "source.spm"), train_pieces(folder / "target.spm"), vocabulary)


def _nllb_tokenizer(folder):
    bpe = tokenizers.SentencePieceBPETokenizer()
    bpe.train_from_iterator(
        WORDS, min_frequency=1, special_tokens=["<s>", "<pad>", "</s>", "<unk>"], show_progress=False
    )
    model = json.loads(bpe.to_str())["model"]
    merges = [tuple(pair) for pair in model["merges"]]
    return hf.NllbTokenizer(model["vocab"], merges, extra_special_tokens=list(NLLB_TAGS.values()))


def _t5_tokenizer(folder):
    return hf.T5Tokenizer([(piece, -1.0) for piece in ["<pad>", "</s>", "<unk>", *PIECES, "▁"]], extra_ids=0)


def _madlad_tokenizer(folder):
    pieces = ["<unk>", "<pad>", "</s>", *PIECES, "<2de>", "<2fr>", "▁"]
    backend = tokenizers.Tokenizer(tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Sequence(
        [tokenizers.pre_tokenizers.WhitespaceSplit(), tokenizers.pre_tokenizers.Metaspace()]
    )
    backend.decoder = tokenizers.decoders.Metaspace()
    backend.post_processor = tokenizers.processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 2)])
    return hf.PreTrainedTokenizerFast(tokenizer_object=backend, unk_token="<unk>", pad_token="<pad>", eos_token="</s>")


TOKENIZERS = {
    "m2m100": _m2m_tokenizer,
    "small100": _m2m_tokenizer,
    "nllb": _nllb_tokenizer,
    "marian": _marian_tokenizer,
    "t5": _t5_tokenizer,
    "madlad": _madlad_tokenizer,
}


def build_encoder(folder):
    """An untrained sentence encoder, to stand in for LaBSE."""
    from sentence_transformers import SentenceTransformer

    torch.manual_seed(0)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    hf.BertModel(hf.BertConfig(vocab_size=len(tokens), **shape)).save_pretrained(folder / "bert")
    hf.BertTokenizer({token: i for i, token in enumerate(tokens)}, model_max_length=32).save_pretrained(folder / "bert")
    SentenceTransformer(str(folder / "bert"), device="cpu").save(str(folder / "encoder"), create_model_card=False)
    return folder / "encoder"
