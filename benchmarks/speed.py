"""Translation and ALTI+ beside the paper's stack, on M2M-418M's shape with random weights, in float32.

docs/performance.md says how to set it up.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import fmean, median

import torch
from tabulate import tabulate
from transformers import AutoConfig, AutoModelForSeq2SeqLM

from halluscope.hardware import Hardware
from halluscope.score.alti.sentences import token_scores
from halluscope.settings import Layout
from halluscope.text import split_lines
from halluscope.translate.codec import Codec, Vocabulary
from halluscope.translate.convert import save_converted
from halluscope.translate.engine import Engine

EN_DE = Layout(family="m2m100", encoder_tags=["__en__"], forced_tag="__de__", prefix="", max_positions=None)
PEERS = {"translate": "fairseq", "alti": "stopes"}


def workload(data, sentences, threads):
    """Real sentences, spread over FLORES devtest. Random weights never stop, so all outputs get the mean length."""
    codec = Codec(Vocabulary(data / "tokenizers" / "m2m100_418M"), EN_DE)
    paths = (data / "flores101_dataset" / "devtest" / f"{code}.devtest" for code in ("eng", "deu"))
    english, german = (split_lines(path.read_bytes(), path) for path in paths)
    chosen = slice(0, len(english) // sentences * sentences, len(english) // sentences)
    outputs = codec.output_ids(german[chosen])
    return {
        "config": codec.vocabulary.config.to_dict(),
        "sources": codec.source_ids(english[chosen]),
        "outputs": outputs,
        "tag": codec.forced[0],
        "length": round(fmean(map(len, outputs))),
        "threads": threads,
    }


def our_steps(work, scratch):
    torch.manual_seed(0)
    model = AutoModelForSeq2SeqLM.from_config(AutoConfig.for_model(**work["config"])).eval()
    end, pad = model.config.eos_token_id, model.config.pad_token_id
    save_converted(model, scratch / "converted", "float32", pad)
    engine = Engine(scratch / "converted", "float32", Hardware(work["threads"]), end, pad)
    torch.set_num_threads(work["threads"])  # After the engine, which lowers OpenMP's count for the whole process

    def translate(count):
        outputs = engine.translate(work["sources"][:count], [work["tag"]], beam=4, max_length=work["length"])
        assert all(len(output) == work["length"] for output in outputs)

    return {
        "translate": translate,
        "alti": lambda count: token_scores(model, work["sources"][:count], work["outputs"][:count]),
    }


def seconds(step, count):
    step(2)  # Warm up.
    started = time.perf_counter()
    step(count)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, help="the Python that has fairseq and stopes")
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("HALLUSCOPE_DATA"), help="default: $HALLUSCOPE_DATA"
    )
    parser.add_argument("--sentences", type=int, default=128)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if not options.data:
        parser.error("give --data, or set HALLUSCOPE_DATA")
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Both sides get the same cores and nothing else.

    work = workload(options.data, options.sentences, options.threads)
    rounds = []
    with tempfile.TemporaryDirectory() as folder:
        steps = our_steps(work, Path(folder))
        (Path(folder) / "work.json").write_text(json.dumps(work))
        peer = [options.peer_python, Path(__file__).with_name("paper_stack.py"), Path(folder) / "work.json"]
        for number in range(1, options.rounds + 1):
            theirs = json.loads(subprocess.check_output(peer).splitlines()[-1])
            ours = {name: seconds(step, options.sentences) for name, step in steps.items()}
            rounds.append((theirs, ours))
            print(
                f"round {number}:", ", ".join(f"{name} {theirs[name] / ours[name]:.2f}×" for name in PEERS), flush=True
            )

    source_length = fmean(map(len, work["sources"]))
    print(
        f"\n{options.sentences} sentences of {source_length:.1f} source and {work['length']} output tokens on average"
    )
    rows = [
        [name, peer]
        + [median(sides[side][name] for sides in rounds) / options.sentences * 1000 for side in (0, 1)]
        + [median(theirs[name] / ours[name] for theirs, ours in rounds)]
        for name, peer in PEERS.items()
    ]
    print(tabulate(rows, ["step", "peer", "peer, ms", "ours, ms", "ratio"], floatfmt=("", "", ".0f", ".0f", ".2f")))


if __name__ == "__main__":
    main()
