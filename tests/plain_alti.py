"""ALTI+ for T5, from the formulas, in float64 NumPy: one sentence, no shortcut, and its own forward pass."""

import numpy as np


def rms_norm(x, layer):
    return x / np.sqrt((x**2).mean(-1, keepdims=True) + layer.variance_epsilon) * weight(layer)


def weight(layer):
    return layer.weight.detach().double().numpy()


def attend(x, memory, attention, bias, cross):
    """The block's output, and its matrix of contributions."""
    size = attention.key_value_proj_dim
    terms = np.zeros((len(x.raw), len(memory), x.raw.shape[1]))
    for head in range(attention.n_heads):
        rows = slice(head * size, (head + 1) * size)
        scores = (x.normed @ weight(attention.q)[rows].T) @ (memory @ weight(attention.k)[rows].T).T + bias[head]
        alpha = np.exp(scores - scores.max(1, keepdims=True))
        alpha /= alpha.sum(1, keepdims=True)
        terms += alpha[:, :, None] * (memory @ weight(attention.v)[rows].T @ weight(attention.o)[:, rows].T)
    if cross:
        terms = np.concatenate([terms, x.raw[:, None]], 1)
    else:
        terms[range(len(terms)), range(len(terms))] += x.raw
    result = terms.sum(1)
    raw = np.maximum(0, np.abs(result).sum(1)[:, None] - np.abs(terms - result[:, None] + 1e-6).sum(2))
    return result, raw / raw.sum(1, keepdims=True)


class Stream:
    def __init__(self, raw, norm):
        self.raw, self.normed = raw, rms_norm(raw, norm)


def feed_forward(x, layer):
    dense, normed = layer.DenseReluDense, rms_norm(x, layer.layer_norm)
    if hasattr(dense, "wi"):
        hidden = np.maximum(0, normed @ weight(dense.wi).T)
    else:
        gate = normed @ weight(dense.wi_0).T
        gelu = gate / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (gate + 0.044715 * gate**3)))
        hidden = gelu * (normed @ weight(dense.wi_1).T)
    return x + hidden @ weight(dense.wo).T


def position_bias(stack, length):
    return stack.block[0].layer[0].SelfAttention.compute_bias(length, length)[0].detach().double().numpy()


def plain_alti(model, source_ids, decoder_ids):
    s, t = len(source_ids), len(decoder_ids)
    x, rolled = weight(model.encoder.embed_tokens)[source_ids], np.eye(s)
    for own, dense in (block.layer for block in model.encoder.block):
        stream = Stream(x, own.layer_norm)
        x, matrix = attend(stream, stream.normed, own.SelfAttention, position_bias(model.encoder, s), cross=False)
        x, rolled = feed_forward(x, dense), matrix @ rolled
    memory = rms_norm(x, model.encoder.final_layer_norm)

    causal = position_bias(model.decoder, t) + np.triu(np.full((t, t), -np.inf), 1)
    x, p, q = weight(model.decoder.embed_tokens)[decoder_ids], np.zeros((t, s)), np.eye(t)
    for own, across, dense in (block.layer for block in model.decoder.block):
        stream = Stream(x, own.layer_norm)
        x, d = attend(stream, stream.normed, own.SelfAttention, causal, cross=False)
        x, k = attend(Stream(x, across.layer_norm), memory, across.EncDecAttention, np.zeros(len(causal)), cross=True)
        a = np.diag(k[:, -1]) @ d
        x, p, q = feed_forward(x, dense), a @ p + k[:, :-1] @ rolled, a @ q
    return np.concatenate([p, q], 1)
