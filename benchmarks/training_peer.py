"""fairseq's own Trainer on the batches that training.py gives it. Prints the seconds that the timed steps took."""

import json
import sys
import time
from pathlib import Path

import torch
from fairseq import options, tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.trainer import Trainer

PAD, END, SPECIAL = 1, 2, 4


def build(folder, recipe, pieces, device):
    for code in "xx", "yy":
        (folder / f"dict.{code}.txt").write_text("".join(f"{token} 1\n" for token in range(pieces - SPECIAL)))
    words = f"""
        {folder} -s xx -t yy --arch transformer --share-all-embeddings --dropout {recipe["dropout"]}
        --criterion label_smoothed_cross_entropy --label-smoothing {recipe["label_smoothing"]} --max-tokens 99999
        --optimizer adam --adam-betas (0.9,0.98) --weight-decay {recipe["weight_decay"]} --lr {recipe["rate"]}
        --lr-scheduler inverse_sqrt --warmup-updates {recipe["warmup"]} --distributed-world-size 1
    """.split()
    shape = {"embed-dim": "size", "ffn-embed-dim": "feed_forward", "attention-heads": "heads", "layers": "layers"}
    words += [f"--{side}-{name}={recipe[key]}" for side in ("encoder", "decoder") for name, key in shape.items()]
    words += ["--cpu"] * (device == "cpu")
    config = convert_namespace_to_omegaconf(options.parse_args_and_arch(options.get_training_parser(), words))
    task = tasks.setup_task(config.task)
    return Trainer(config, task, task.build_model(config.model), task.build_criterion(config.criterion))


def sample(source, target):
    """fairseq numbers padding and the end the other way round."""
    source, target = (
        torch.where((ids == PAD) | (ids == END), PAD + END - ids, ids) for ids in map(torch.tensor, (source, target))
    )
    shifted = torch.cat([torch.full_like(target[:, :1], END), target[:, :-1]], 1).masked_fill(target == PAD, PAD)
    inputs = {"src_tokens": source, "src_lengths": (source != PAD).sum(1), "prev_output_tokens": shifted}
    return {"net_input": inputs, "target": target, "ntokens": int((target != PAD).sum()), "nsentences": len(target)}


def main():
    path = Path(sys.argv[1])
    work = json.loads(path.read_text())
    torch.set_num_threads(work["threads"])
    trainer, times = build(path.parent, work["recipe"], work["pieces"], work["device"]), []
    for batch in [sample(*sides) for sides in work["batches"]]:
        float(trainer.train_step([batch])["loss"])
        times.append(time.perf_counter())
    print(times[-1] - times[work["untimed"] - 1])


if __name__ == "__main__":
    main()
