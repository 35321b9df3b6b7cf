"""One training step: a batch's gradients, summed over the ranks, then the optimiser."""

import logging

import numpy as np
import torch
from torch import Tensor

from transformer_cli.config import TrainingConfig
from transformer_cli.corpora.dataset import Dataset, Indices
from transformer_cli.corpora.sampler import divide
from transformer_cli.device import autocast
from transformer_cli.errors import ConfigError
from transformer_cli.model.transformer import Transformer
from transformer_cli.training.batch import Batch, make_batch
from transformer_cli.training.distributed import Ranks
from transformer_cli.training.kernels import can_compile, compile_layers, for_training
from transformer_cli.training.loss import backpropagate_loss
from transformer_cli.training.optimizer import Optimizer

# Only CUDA says reliably that memory has run out. Elsewhere activations get about as much as the
# weights and their optimiser, within these bounds.
_ACTIVATION_BYTES_A_WEIGHT = 20
_ACTIVATION_BOUNDS = 2**27, 2**29
_FLOAT16_SCALE, _SCALE_GROWTH = 2.0**12, 2 ** (1 / 1000)

log = logging.getLogger(__name__)


class Trainer:
    def __init__(
        self,
        model: Transformer,
        dataset: Dataset,
        config: TrainingConfig,
        dtype: torch.dtype,
        ranks: Ranks,
    ) -> None:
        self.model = model.eval()
        self._fast_model = for_training(model, ranks.device, dtype)
        self.dtype = dtype
        self.optimizer = Optimizer(model, config, dtype)
        self._dataset = dataset
        self._config = config
        self._ranks = ranks
        # float16 would flush small gradients to zero, so its loss is scaled up as far as is safe.
        scale = _FLOAT16_SCALE if dtype == torch.float16 else 1.0
        self._loss_scale = torch.tensor(scale, device=ranks.device)
        self._tokens_a_pass = _tokens_a_pass(model, len(self.optimizer.weights))
        if ranks.device.type == "cuda":
            self._tokens_a_pass = 2**30
            self._try_the_largest_batch()

    def compile(self) -> None:
        if can_compile(self._ranks.device):
            compile_layers(self._fast_model)

    def state(self) -> dict[str, Tensor]:
        return self.optimizer.state() | {"loss_scale": self._loss_scale}

    def load_state(self, saved: dict[str, Tensor]) -> None:
        for name, tensor in self.state().items():
            tensor.copy_(saved[name])
        if self.dtype != torch.float16:  # the run may come from another device
            self._loss_scale.fill_(1.0)

    def learn(self, examples: Indices, step: int, learning_rate: float) -> Tensor:
        """Returns the mean loss of this rank's share, or NaN if the step was skipped."""
        n_tokens = self._dataset.n_target_tokens(examples)
        # A batch is in order of length, so dealing it out like cards balances the ranks.
        own = examples[self._ranks.index :: self._ranks.count]
        torch.manual_seed(hash((self._config.seed, step, self._ranks.index)))
        loss = self._accumulate(own, self._loss_scale / n_tokens)
        self._ranks.sum(self.optimizer.gradients)
        finite = self.optimizer.step(learning_rate, self._loss_scale)
        if self._ranks.device.type == "mps" and step % 50 == 0:
            torch.mps.empty_cache()  # it keeps something for each shape that it has seen
        if self.dtype == torch.float16:
            self._loss_scale *= torch.where(finite, _SCALE_GROWTH, 0.5)
        return torch.where(finite, loss / max(1, self._dataset.n_target_tokens(own)), torch.nan)

    def _try_the_largest_batch(self) -> None:
        """Find out now whether batches must be split, with some room to spare."""
        longest_first = np.argsort(self._dataset.lengths.max(1), kind="stable")[::-1]
        tokens = self._dataset.lengths[longest_first, 1].cumsum(dtype=np.int64)
        last = np.searchsorted(tokens, 1.1 * self._config.batch_tokens / self._ranks.count)
        self._accumulate(longest_first[: last + 1], self._loss_scale)
        self.optimizer.gradients.zero_()

    def _accumulate(self, examples: Indices, weight: Tensor) -> Tensor:
        """Add up the gradients in as few passes as memory allows."""
        sizes = self._dataset.lengths[examples].sum(1, dtype=np.int64)
        n_tokens = int(sizes.sum())
        by_size = np.argsort(sizes, kind="stable")  # so that each pass pads less than the whole
        while True:
            n_passes = min(len(examples), -(-n_tokens // self._tokens_a_pass))
            try:
                loss = torch.zeros_like(weight)
                for part in divide(examples[by_size], sizes[by_size], n_passes):
                    batch = make_batch(self._dataset, part, self._ranks.device)
                    loss += self._backpropagate(batch, weight)
                return loss
            except torch.OutOfMemoryError:
                if n_passes == len(examples):
                    raise ConfigError(
                        "this model does not fit in the device's memory; make it smaller"
                    ) from None
            self.optimizer.gradients.zero_()
            self._tokens_a_pass = max(1, n_tokens // (2 * n_passes))
            log.info(f"A batch does not fit in memory, so it goes in {2 * n_passes} parts.")

    def _backpropagate(self, batch: Batch, weight: Tensor) -> Tensor:
        with autocast(self._ranks.device, self.dtype):
            states = self._fast_model.decode(batch.target, self._fast_model.encode(batch.source))
        projection, smoothing = self.model.projection, self._config.label_smoothing
        loss, gradient = backpropagate_loss(
            states, projection, batch.labels, smoothing, weight, self.dtype
        )
        torch.autograd.backward(states, gradient)
        return loss


def _tokens_a_pass(model: Transformer, n_weights: int) -> int:
    """Of sources and targets together, by what each leaves behind for the backward pass."""
    config = model.config
    n_layers = config.n_layers + config.decoder_depth
    bytes_a_token = 2 * n_layers * (16 * config.d_model + config.d_ff)
    room = np.clip(_ACTIVATION_BYTES_A_WEIGHT * n_weights, *_ACTIVATION_BOUNDS)
    return int(room) // bytes_a_token
