"""A batch of examples as the tensors that a model reads."""

from typing import NamedTuple

import torch
from torch import Tensor

from transformer_cli.corpora.dataset import Examples, Indices
from transformer_cli.model.packed_batch import PackedBatch, send


class Batch(NamedTuple):
    source: PackedBatch
    target: PackedBatch  # what the decoder reads: the start token, then the target
    labels: Tensor  # what it should predict: the target, then the end token


def make_batch(dataset: Examples, examples: Indices, device: torch.device) -> Batch:
    source = PackedBatch.from_lengths(*map(torch.from_numpy, dataset.side(examples, 0)))
    labels, lengths = map(torch.from_numpy, dataset.side(examples, 1))
    target = PackedBatch.from_lengths(labels.roll(1), lengths)
    target.ids.masked_fill_(target.positions == 0, dataset.specials.start)
    return Batch(source.to(device), target.to(device), send(labels, device))
