"""Scores a sample again with the neural models, to show that the stored scores belong to the stored texts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from halluscope import paths
from halluscope.checkpoint import Checkpoint, folder_digest
from halluscope.errors import HalluscopeError
from halluscope.fetch.models import restore
from halluscope.hardware import Hardware
from halluscope.plan.jobs import Jobs
from halluscope.pretrained import load_model, torch_device
from halluscope.provenance import Provenance
from halluscope.results import Results
from halluscope.risk.alignment import Aligner
from halluscope.score.alti.translations import from_shares, mean_logprob, score_tokens
from halluscope.score.labse import Encoder, similarity
from halluscope.settings import Run
from halluscope.tables import ANSWERED, ROW, read_table, scan_tables
from halluscope.translate.codec import Codec, Vocabulary
from halluscope.verify.compare import checked, differences

# What another processor or batch can explain
FLOAT32 = {**dict.fromkeys(["labse", "alti", "alignment", "reference_alignment"], 0.001), "logprob": 0.01}
HALF = {"alti": 0.02, "logprob": 0.2}

Sample = dict[Run, pl.DataFrame]


def draw_sample(results: Results, provenance: Provenance, runs: Sequence[Run], size: int, seed: int) -> Sample:
    """Up to `size` translations of each model. Half are flagged ones, because few would be drawn by chance."""
    jobs = Jobs(provenance)
    natural = [name for name, study in provenance.config.studies.items() if study.kind == "natural"]
    verdicts = [
        scan_tables([results.path(paths.SENTENCES, study=name)]).filter("hallucination").select(*ROW)
        for name in natural
    ]
    # Of perturbed sources' translations, only the hallucinations have these scores.
    scored = {
        run: paths.TRANSLATIONS if provenance.base(run) == run else paths.scores("labse")
        for run in runs
        if "labse" in jobs.metrics(run)
    }
    listed = {run: scan_tables([results.path(pattern, run)]).select(*ROW) for run, pattern in scored.items()}
    verdicts += (found for run, found in listed.items() if provenance.base(run) != run)
    flagged, rows = (pl.concat([pl.LazyFrame(schema=ROW), *parts]).collect() for parts in (verdicts, listed.values()))
    rows, in_model = rows.sample(fraction=1, shuffle=True, seed=seed), pl.int_range(pl.len()).over("model")
    first = rows.join(flagged, on=list(ROW), how="semi", maintain_order="left").filter(in_model < (size + 1) // 2)
    chosen = pl.concat([first, rows]).unique(maintain_order=True).filter(in_model < size)
    return {
        (run := Run(*key)): read_table(results.path(paths.TRANSLATIONS, run)).join(ids, on=list(ROW), how="semi")
        for key, ids in chosen.sort(*ROW).group_by(Run._fields, maintain_order=True)
    }


class Rescoring:
    def __init__(self, results: Results, provenance: Provenance, folders: Sequence[Path]) -> None:
        self._results, self._provenance, self._jobs = results, provenance, Jobs(provenance)
        self._given = {folder_digest(folder): folder for folder in folders}
        self._hardware = Hardware(pl.thread_pool_size())

    def check(self, sample: Sample) -> list[str]:
        provenance, by_scorer = self._provenance, defaultdict(list)
        for run in sample:
            if scorer := provenance.config.scorer(run.model):
                by_scorer[scorer].append(run)
        folders = {scorer: self._folder(scorer, provenance.checkpoints[scorer]) for scorer in by_scorer}
        assert provenance.encoder_checkpoint
        folder = self._folder("the sentence encoder", provenance.encoder_checkpoint)
        encoder = Encoder(folder, self._hardware)
        found = []
        for run, rows in sample.items():
            found += self._compare(paths.scores("labse"), run, _labse(encoder, rows.filter(ANSWERED)), FLOAT32)
        del encoder
        if aligned := {run: rows for run, rows in sample.items() if "alignment" in self._jobs.metrics(run)}:
            aligner = Aligner(folder, self._hardware)
            for run, rows in aligned.items():
                found += self._compare(
                    paths.scores("alignment"), run, _aligned(aligner, rows.filter(ANSWERED)), FLOAT32
                )
        for scorer, runs in by_scorer.items():
            found += self._check_scorer(folders[scorer], {run: sample[run] for run in runs})
        return found

    def _check_scorer(self, folder: Path, sample: Sample) -> Iterator[str]:
        vocabulary, device = Vocabulary(folder), torch_device(self._hardware)
        model = load_model(folder, self._jobs.alti(*next(iter(sample))).precision).to(device)
        for run, rows in sample.items():
            settings, layout = self._jobs.alti(*run), self._provenance.layout(run)
            assert layout
            tokens = _tokens(Codec(vocabulary, layout), rows, generated=run.model in self._provenance.weights)
            yield from self._compare(paths.TRANSLATIONS, run, tokens, {})
            if (answered := rows.filter(ANSWERED)).height:
                scored = answered.select("id", "output_ids").hstack(score_tokens(model, answered, settings))
                scores = scored.select("id", **from_shares(settings), logprob=mean_logprob())
                tolerances = FLOAT32 if settings.precision == "float32" else HALF
                yield from self._compare(paths.scores("alti"), run, scores, tolerances)

    def _compare(self, pattern: str, run: Run, expected: pl.DataFrame, tolerances: dict[str, float]) -> list[str]:
        path = self._results.path(pattern, run)
        stored = read_table(path).join(expected, on="id", how="semi")
        return checked(self._results.name(path), partial(differences, stored, expected, ["id"], tolerances))

    def _folder(self, name: str, checkpoint: Checkpoint) -> Path:
        if checkpoint.digest in self._given:
            return self._given[checkpoint.digest]
        if checkpoint.path and (folder := self._results.path(checkpoint.path)).is_dir():
            if folder_digest(folder) != checkpoint.digest:
                raise HalluscopeError(f"{folder} does not hold the weights that provenance.json records.")
            return folder
        if checkpoint.hub:
            return restore(checkpoint).folder()
        raise HalluscopeError(
            f"{name} was a folder on its author's disk, with the digest {checkpoint.digest[:12]}. "
            + ("No folder given with --weights has the same files." if self._given else "Give a copy with --weights.")
        )


def _labse(encoder: Encoder, rows: pl.DataFrame) -> pl.DataFrame:
    if rows.is_empty():
        return rows.select("id")
    scores = similarity(encoder.embed(rows["source"]), encoder.embed(rows["translation"]))
    return scores.select(rows["id"], "labse", "labse_truncated")


def _aligned(aligner: Aligner, rows: pl.DataFrame) -> pl.DataFrame:
    if rows.is_empty():
        return rows.select("id")
    ours, theirs = (aligner.align(rows["source"], rows[side])["alignment"] for side in ("translation", "reference"))
    return rows.select("id", alignment=ours, reference_alignment=theirs)


def _tokens(codec: Codec, rows: pl.DataFrame, generated: bool) -> pl.DataFrame:
    """ALTI+ reads ids, so they must be those of the texts. A generated text is read from its ids."""
    sources = codec.source_ids(rows["source"].to_list())
    outputs: list[Any] = rows["output_ids"].to_list() if generated else codec.output_ids(rows["translation"].to_list())
    ended = [codec.vocabulary.end]
    fitting = [(ids or ended) if codec.fits(source) else None for source, ids in zip(sources, outputs, strict=True)]
    columns = ["source_ids", "output_ids", "translation"] if generated else ["source_ids", "output_ids"]
    return codec.describe(sources, fitting).select(rows["id"], *columns)
