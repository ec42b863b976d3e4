"""The translator for each kind of entry."""

from typing import cast

from halluscope import paths
from halluscope.chat.model import Server
from halluscope.checkpoint import Checkpoint
from halluscope.hardware import Hardware
from halluscope.job import read_record
from halluscope.plan.jobs import Jobs
from halluscope.plugins import supplied
from halluscope.results import Results
from halluscope.settings import Chat, Generation, Run
from halluscope.tables import scan_tables
from halluscope.translate.causal import DecoderOnlyModel
from halluscope.translate.converted import ConvertedModel
from halluscope.translate.translator import Translator


def translator(jobs: Jobs, results: Results, run: Run, hardware: Hardware) -> Translator:
    settings = jobs.translation(*run)
    if isinstance(settings, Chat):
        return Server(settings, jobs.plan.chat(run.model))
    checkpoint = read_record(Checkpoint, results.path(paths.CHECKPOINT, run))
    if isinstance(settings, Generation):
        return DecoderOnlyModel(settings, checkpoint, hardware)
    if (kind := jobs.plan.config.models[run.model].kind) == "gnmt":
        return cast(Translator, supplied(kind)(settings, checkpoint, hardware))
    probes = scan_tables([results.path(paths.SEGMENTS, jobs.plan.base(run))]).select("source").head(100).collect()
    return ConvertedModel(settings, checkpoint, hardware, probes["source"].to_list())
