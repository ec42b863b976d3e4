"""Where each architecture of `transformers` keeps what ALTI+ reads."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from transformers import PreTrainedModel

from halluscope.errors import HalluscopeError


@dataclass(frozen=True)
class Block:
    """An attention module with its residual connection and its own layer norm."""

    attention: nn.Module
    """Returns its output first and its weights last."""
    entry: nn.Module
    """The module whose input is the residual stream as it enters the block."""
    values: nn.Module
    output: nn.Linear
    norm_after: nn.LayerNorm | None
    """The layer norm, if it follows the residual sum."""


def encoder_blocks(model: PreTrainedModel) -> list[Block]:
    return _blocks(model, model.get_encoder(), cross=False)


def decoder_blocks(model: PreTrainedModel) -> tuple[list[Block], list[Block]]:
    """The self-attention blocks and the cross-attention blocks, layer by layer."""
    return _blocks(model, model.get_decoder(), cross=False), _blocks(model, model.get_decoder(), cross=True)


def output_layer(model: PreTrainedModel) -> tuple[float, Tensor, Tensor]:
    """The scale, weight and bias that turn the decoder's last states into logits."""
    weight = model.lm_head.weight
    scale = model.config.d_model**-0.5 if getattr(model.config, "scale_decoder_outputs", False) else 1.0
    return scale, weight, getattr(model, "final_logits_bias", weight.new_zeros(len(weight))).flatten()


def _blocks(model: PreTrainedModel, stack: Any, cross: bool) -> list[Block]:
    match model.config.model_type:
        case "t5":
            return [_t5_block(block.layer[cross], cross) for block in stack.block]
        case "m2m_100" | "marian" as architecture:
            return [_bart_block(layer, cross, post_norm=architecture == "marian") for layer in stack.layers]
        case other:
            raise HalluscopeError(f"ALTI+ runs on M2M-100, SMaLL-100, NLLB, Marian and T5 models, not on {other}.")


def _t5_block(layer: Any, cross: bool) -> Block:
    attention = layer.EncDecAttention if cross else layer.SelfAttention
    return Block(attention, layer.layer_norm, attention.v, attention.o, None)


def _bart_block(layer: Any, cross: bool, post_norm: bool) -> Block:
    attention = layer.encoder_attn if cross else layer.self_attn
    norm = layer.encoder_attn_layer_norm if cross else layer.self_attn_layer_norm
    if post_norm:
        return Block(attention, attention.q_proj, attention.v_proj, attention.out_proj, norm)
    return Block(attention, norm, attention.v_proj, attention.out_proj, None)
