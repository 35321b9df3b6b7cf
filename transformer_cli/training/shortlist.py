"""A frozen output layer, cut for training to the tokens that matter.

Those are the tokens of the corpus's targets, and the rivals that the model finds likeliest in their
place. The rest, which for a multilingual model is nearly all, hold next to no probability.
"""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from transformer_cli.corpora.dataset import Examples
from transformer_cli.device import autocast
from transformer_cli.training.batch import make_batch

if TYPE_CHECKING:
    from transformer_cli.model import Model

_RIVALS = 3584
_SAMPLED_EXAMPLES, _SAMPLED_AT_ONCE, _EXAMPLES_AT_ONCE = 64, 8, 100_000


class Shortlist:
    def __init__(self, projection: nn.Linear, tokens: Tensor) -> None:
        self.projection = nn.Linear(projection.in_features, len(tokens), bias=False, device="meta")
        for name, whole in projection.named_parameters():
            setattr(self.projection, name, nn.Parameter(whole[tokens], requires_grad=False))
        self.places = tokens.new_zeros(projection.out_features)  # of each token in the list
        self.places[tokens] = torch.arange(len(tokens), device=tokens.device)


@torch.no_grad()
def choose_shortlist(model: "Model", dataset: Examples, dtype: torch.dtype) -> Shortlist:
    device, examples = model.projection.weight.device, np.arange(len(dataset.lengths))
    mass = torch.zeros(model.projection.out_features, device=device)
    sample = examples[:: max(1, len(examples) // _SAMPLED_EXAMPLES)]
    sample = sample[np.argsort(dataset.lengths[sample, 1], kind="stable")]
    for some in np.split(sample, range(_SAMPLED_AT_ONCE, len(sample), _SAMPLED_AT_ONCE)):
        batch = make_batch(dataset, some, device)
        with autocast(device, dtype):
            mass += model(batch.source, batch.target).float().softmax(1).sum(0)
    for some in np.split(examples, range(_EXAMPLES_AT_ONCE, len(examples), _EXAMPLES_AT_ONCE)):
        mass[np.unique(dataset.side(some, 1)[0])] = torch.inf
    size = min(len(mass), int(mass.isinf().sum()) + _RIVALS)
    return Shortlist(model.projection, mass.topk(size).indices.sort().values)
