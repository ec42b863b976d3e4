"""Batched beam search, by the rules that CTranslate2 is given. A beam of 1 is greedy."""

from collections.abc import Sequence

import torch

from halluscope.lab.examples import padded
from halluscope.lab.gnmt.network import Gnmt
from halluscope.lab.pieces import END, PAD
from halluscope.translate.generation import Sampler
from halluscope.translate.translator import Draws


def search(
    network: Gnmt, sources: Sequence[list[int]], beam: int, max_length: int, draws: Draws | None = None
) -> list[list[int]]:
    """For each source, the best mean log-probability among its first `beam` outputs to end or reach the limit."""
    device, size = network.lm_head.weight.device, network.config.vocab_size
    rows = torch.arange(len(sources), device=device)
    state, outputs = network.encode(padded(sources).to(device)), torch.full((len(sources), 1), PAD, device=device)
    scores = torch.zeros(len(sources), 1, device=device)  # Of the sentences still searched × their hypotheses
    finished: list[list[tuple[float, list[int]]]] = [[] for _ in sources]
    for length in range(1, max_length + 1):
        hidden, state = network.decode(outputs[:, -1:], state)
        logprobs = network.lm_head(hidden[:, 0]).log_softmax(1)
        logprobs[:, [PAD, END] if length == 1 else PAD] = -torch.inf
        if draws:
            logprobs = Sampler(draws.of(rows.tolist()), length - 1)(outputs, logprobs)
        # With twice the beam, enough go on even if every hypothesis can end here.
        candidates = logprobs.add_(scores.view(-1, 1)).view(len(rows), -1)
        best, chosen = candidates.topk(min(2 * beam, candidates.shape[1]))
        parents = chosen // size + scores.shape[1] * torch.arange(len(rows), device=device)[:, None]
        longer = torch.cat([outputs[parents], (chosen % size)[..., None]], 2)
        over = ((longer[..., -1] == END) | (length == max_length)) & best.isfinite()
        places = over[:, :beam].nonzero(as_tuple=True)
        for row, score, output in zip(
            rows[places[0]].tolist(), best[places].tolist(), longer[places].tolist(), strict=True
        ):
            finished[row].append((score / length, output[1:]))
        scores, kept = best.masked_fill(over, -torch.inf).topk(min(beam, best.shape[1]))
        going = torch.tensor([len(finished[row]) < beam for row in rows.tolist()], device=device).nonzero()
        if not len(going):
            break
        rows, scores, places = rows[going[:, 0]], scores[going[:, 0]], (going, kept[going[:, 0]])
        outputs, state = longer[places].flatten(0, 1), state.select(parents[places].flatten())
    return [max(found)[1] for found in finished]
