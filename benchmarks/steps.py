"""Each costly step beside its peer, with both models loaded. Ours are the functions that the jobs call."""

import subprocess
import time
from contextlib import ExitStack, chdir, contextmanager, redirect_stdout
from math import ceil
from pathlib import Path
from unittest.mock import patch

import ctranslate2
import polars as pl

import halluscope
import labse_peer
from halluscope import paths
from halluscope.checkpoint import Checkpoint
from halluscope.hardware import Hardware
from halluscope.job import read_record
from halluscope.plan import load_plan
from halluscope.plan.jobs import Jobs
from halluscope.pretrained import resident_model, start_id
from halluscope.results import HERE
from halluscope.score.alti.translations import score_alti
from halluscope.score.inference import BATCH_TOKENS
from halluscope.score.labse import StoredLabse
from halluscope.settings import Run
from halluscope.store import forget
from halluscope.translate.engine import spell
from halluscope.translate.models import translator
from workload import TARGETS

COMPARED = 64  # sentences, on the CPU and on the GPU
RUN = Run("m", "data", "en-de")
PAPER_STACK = Path(__file__).with_name("paper_stack.py")


class Steps:
    """Each method takes a number of sentences."""

    def __init__(self, workload, count, hardware):
        self.workload, self.hardware = workload, hardware
        self.jobs = Jobs(load_plan([Path("config.yaml").absolute()], {}))
        self.checkpoint = read_record(Checkpoint, HERE.path(paths.CHECKPOINT, RUN))
        self.texts = {code: workload.texts(code, count) for code in ("en", *TARGETS)}
        self.sources = workload.codec.source_ids(self.texts["en"])
        self.outputs = workload.codec.output_ids(self.texts["de"])
        self.translator = translator(self.jobs, HERE, RUN, hardware)
        converted, self.workers = self.translator.convert(), hardware.threads if hardware.granted == "cpu" else 1
        self.bare = ctranslate2.Translator(
            str(converted), hardware.granted, inter_threads=self.workers, intra_threads=1
        )
        self.peer_labse = labse_peer.load(workload.encoder)

    def translate(self, count):
        forget("translate", None)
        rows = translator(self.jobs, HERE, RUN, self.hardware).translate(self._pairs("de", count).select("source"))
        assert (rows["status"] == "truncated").all()
        return rows

    def bare_call(self, count):
        """CTranslate2 sorts by length. Each core has a batch, as large as is of any use."""
        results = self.bare.translate_batch(
            list(map(spell, self.sources[:count])),
            target_prefix=[spell(self.workload.codec.forced)] * count,
            max_batch_size=min(ceil(count / self.workers), 64 if self.hardware.granted == "cpu" else count),
            beam_size=4,
            max_decoding_length=self.workload.length,
            end_token=str(self.workload.codec.vocabulary.end),
        )
        assert all(len(result.hypotheses[0]) == self.workload.length for result in results)

    def alti(self, count):
        forget("alti", None)
        rows = pl.DataFrame({"source_ids": self.sources[:count], "output_ids": self.outputs[:count]})
        return score_alti(rows, self.jobs.alti(*RUN), self.checkpoint, self.hardware)

    def matrices(self, count):
        model = resident_model(self.checkpoint, "float32", self.hardware)
        inputs = [[start_id(model), *output[:-1]] for output in self.outputs[:count]]
        halluscope.alti(model, self.sources[:count], inputs)

    def one_at_a_time(self, count):
        with patch.dict(BATCH_TOKENS, cpu=1, gpu=1):
            self.matrices(count)

    def labse(self, count):
        forget("labse", None)
        scorer = StoredLabse(read_record(Checkpoint, Path(paths.ENCODER)), self.hardware)
        return pl.concat(scorer.score(self._pairs(code, count)) for code in TARGETS)

    def each_pair(self, count):
        for code in TARGETS:
            labse_peer.similarities(self.peer_labse, self._pairs(code, count))

    def _pairs(self, code, count):
        rows = pl.DataFrame({"source": self.texts["en"][:count], "translation": self.texts[code][:count]})
        return rows.with_columns(model=pl.lit("m"), dataset=pl.lit("data"), direction=pl.lit(f"en-{code}"))


@contextmanager
def fetched_steps(workload, count, hardware):
    folder = workload.scratch / "steps"
    workload.run(folder, count, "fetch")
    with chdir(folder):
        yield Steps(workload, count, hardware)


@contextmanager
def paper_stack(python, work):
    """A function that has a step of the paper's stack run on so many sentences of each direction."""
    pipe = subprocess.PIPE
    with subprocess.Popen([python, PAPER_STACK, work], stdin=pipe, stdout=pipe, text=True, bufsize=1) as process:

        def run(step, count):
            print(step, count, file=process.stdin)
            assert "done\n" in process.stdout

        yield run


def time_steps(workload, count, rounds, hardware, peer_python):
    """For each round and comparison: the work, the peer, and the peer's and our seconds a sentence."""

    def seconds(step):
        step(2)  # Load the model, and warm up.
        started = time.perf_counter()
        step(count)
        return (time.perf_counter() - started) / count

    with fetched_steps(workload, count, hardware) as steps, ExitStack() as stack:
        if peer_python:
            work = workload.for_peers([list(zip(steps.sources, steps.outputs, strict=True))], *hardware)
            ask = stack.enter_context(paper_stack(peer_python, work))
        for _ in range(rounds):
            # Sides are timed next to each other, because the speed of a shared machine drifts.
            fairseq = peer_python and seconds(lambda count: ask("translate", count))
            ours = seconds(steps.translate)
            if fairseq:
                yield "Translation, beam 4", "fairseq", fairseq, ours
            yield "The translate job", "a bare CTranslate2 call", seconds(steps.bare_call), ours
            ours = seconds(steps.alti)
            explain = (lambda count: ask("alti", count)) if peer_python else steps.one_at_a_time
            baseline = "stopes" if peer_python else "a sentence at a time", seconds(explain)
            yield "ALTI+ sentence score", *baseline, ours
            yield "ALTI+ full matrices", *baseline, seconds(steps.matrices)
            theirs, ours = (seconds(step) / len(TARGETS) for step in (steps.each_pair, steps.labse))
            yield "LaBSE, 8 directions", "sentence-transformers", theirs, ours


def print_agreement(workload, count, threads):
    with fetched_steps(workload, count, Hardware(threads, "cuda")) as steps, redirect_stdout(None):
        on_gpu = [step(COMPARED) for step in (steps.translate, steps.alti, steps.labse)]
        steps.hardware = Hardware(threads, "cpu")
        on_cpu = [step(COMPARED) for step in (steps.translate, steps.alti, steps.labse)]
    assert [set(rows["device"]) for rows in on_gpu + on_cpu] == [{"cuda"}] * 3 + [{"cpu"}] * 3
    same = (on_gpu[0]["output_ids"] == on_cpu[0]["output_ids"]).sum()
    print(f"The GPU gives the CPU's translation of {same} of {COMPARED} sentences.")
    for step, score in (1, "alti"), (1, "logprob"), (2, "labse"):
        print(f"{score} differs by at most {(on_gpu[step][score] - on_cpu[step][score]).abs().max():.1e}.")
