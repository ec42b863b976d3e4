"""A recipe's network with its loss, which is what the training loop is given."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import MarianConfig, MarianMTModel

from halluscope.config.training import GnmtRecipe, TransformerRecipe
from halluscope.lab.gnmt.cells import Cell
from halluscope.lab.gnmt.network import Gnmt, GnmtConfig
from halluscope.lab.kernels import OutputLoss, QuickDropout
from halluscope.lab.pieces import END, PAD, POSITIONS

PENALISED: dict[str, type[nn.Module]] = {"embeddings": nn.Embedding, "recurrent": Cell, "all": nn.Module}


class Objective(nn.Module):
    def __init__(self, recipe: TransformerRecipe | GnmtRecipe, counts: Tensor) -> None:
        """`counts` says how often each piece of the vocabulary is in the targets."""
        super().__init__()
        self.recipe = recipe
        self.network: Any = _transformer(recipe, len(counts)) if recipe.kind == "transformer" else _gnmt(recipe, counts)

    def forward(self, source: Tensor, labels: Tensor, mean_tokens: float) -> dict[str, Tensor]:
        """Outside training it is the plain cross-entropy, so that all variants' validation losses can be compared."""
        recipe, real = self.recipe, labels != PAD
        with QuickDropout():
            hidden = self._hidden(source, functional.pad(labels[:, :-1], (1, 0), value=PAD))
        hidden, head = hidden[real], self.network.lm_head
        if head.bias is None:
            weights = head.weight
        else:
            hidden, weights = functional.pad(hidden, (0, 1), value=1), torch.cat([head.weight, head.bias[:, None]], 1)
        loss = OutputLoss.apply(hidden, weights, labels[real], recipe.label_smoothing * self.training)
        if recipe.l2 and self.training:
            squares = sum(own.square().sum() for own in self.penalised(recipe.l2.weights))
            loss = loss + len(source) * recipe.l2.strength * squares / 2
        return {"loss": loss / mean_tokens}

    def penalised(self, which: str) -> list[Tensor]:
        owners = (module for module in self.network.modules() if isinstance(module, PENALISED[which]))
        found = (weights for module in owners for weights in module.parameters())
        return list(dict.fromkeys(weights for weights in found if weights.requires_grad and weights.ndim > 1))

    def state_dict(self, *_: object, **__: object) -> dict[str, Tensor]:  # type: ignore[override]
        """The Trainer cannot save tied weights."""
        return {name: weights.clone() for name, weights in super().state_dict().items()}

    def _hidden(self, source: Tensor, tokens: Tensor) -> Any:
        if self.recipe.kind == "gnmt":
            return self.network(source, tokens)
        return self.network.model(source, source != PAD, tokens, use_cache=False).last_hidden_state


def _transformer(recipe: TransformerRecipe, vocabulary: int) -> Any:
    """The layers of Vaswani et al., with one table for both embeddings and the output."""
    shape = {"layers": recipe.layers, "attention_heads": recipe.heads, "ffn_dim": recipe.feed_forward}
    config = MarianConfig(
        vocab_size=vocabulary,
        max_position_embeddings=POSITIONS,
        d_model=recipe.size,
        **{f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in shape.items()},
        activation_function="relu",
        attn_implementation="eager",
        dropout=recipe.dropout,
        scale_embedding=True,
        init_std=recipe.size**-0.5,
        decoder_start_token_id=PAD,
        pad_token_id=PAD,
        eos_token_id=END,
        forced_eos_token_id=None,
    )
    return MarianMTModel(config)


def _gnmt(recipe: GnmtRecipe, counts: Tensor) -> Gnmt:
    own = recipe.model_dump(include={"size", "cell", "tied_state", "dropout"})
    network = Gnmt(GnmtConfig(vocab_size=len(counts), max_position_embeddings=POSITIONS, **own))
    # Else the cells saturate to stand in for this bias, and a short training never gets past the pieces' frequencies.
    network.lm_head.bias.data = (counts + 1.0).log().log_softmax(0)
    return network
