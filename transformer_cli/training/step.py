"""One training step: a batch's gradients, summed over the ranks, then the optimiser."""

import logging
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from transformer_cli.config import ModelConfig, TrainingConfig
from transformer_cli.corpora.dataset import Examples
from transformer_cli.corpora.sampler import divide
from transformer_cli.device import CPU, autocast, seed
from transformer_cli.errors import ConfigError, summary
from transformer_cli.model.transformer import Transformer
from transformer_cli.training.batch import Batch, make_batch
from transformer_cli.training.distributed import Ranks
from transformer_cli.training.kernels import can_compile, compile_layers, for_training
from transformer_cli.training.loss import backpropagate_loss
from transformer_cli.training.optimizer import Optimizer
from transformer_cli.training.shortlist import Shortlist, choose_shortlist
from transformer_cli.training.workers import Workers

if TYPE_CHECKING:
    from transformer_cli.model import Model

# Only CUDA says reliably that memory has run out. Elsewhere activations get about as much as the
# weights and their optimiser, within these bounds.
_ACTIVATION_BYTES_A_WEIGHT = 20
_ACTIVATION_BOUNDS = 2**27, 2**29
# Workers take turns to run Python, and each holds gradients of its own.
_MAX_WORKERS, _LEAST_TOKENS_A_WORKER, _MAX_WORKERS_WEIGHTS = 8, 256, 2**28
_FLOAT16_SCALE, _SCALE_GROWTH = 2.0**12, 2 ** (1 / 1000)

log = logging.getLogger(__name__)


class Trainer:
    def __init__(
        self,
        model: "Model",
        dataset: Examples,
        config: TrainingConfig,
        dtype: torch.dtype,
        ranks: Ranks,
        anchor_pull: float = 0.0,
        has_all_tokens: bool = True,
    ) -> None:
        """`anchor_pull` is a weight decay towards the weights that `model` has now.

        `has_all_tokens` says that no batch will bring a token that `dataset` lacks.
        """
        self.model = model.eval()
        self._fast_model = for_training(model, ranks.device, dtype)
        self._is_compiled = False
        self.dtype = dtype
        self.n_weights = sum(weight.numel() for weight in model.parameters())
        is_fused = _can_fuse(model, ranks.device, dtype)
        n_workers = _n_workers(config.batch_tokens // ranks.count, self.n_weights)
        workers = Workers(n_workers if is_fused else 1)
        self.optimizer = Optimizer(model, config, dtype, workers)
        self._anchor_pull = anchor_pull
        self._anchor = self.optimizer.weights.clone() if anchor_pull else None
        self.rows_to_train: dict[Tensor, Tensor] = {}  # of tables in which not all are to learn
        self._dataset = dataset
        can_shortlist = has_all_tokens and not model.projection.weight.requires_grad
        self._shortlist = choose_shortlist(model, dataset, dtype) if can_shortlist else None
        self._config = config
        self._ranks = ranks
        self._loss_scale = first_loss_scale(ranks.device, dtype)
        self._tokens_a_pass = _tokens_a_pass(model, self.n_weights)
        self._fused = None
        if is_fused:
            from transformer_cli.training.kernels.fused.step import FusedStep  # Numba loads slowly

            assert isinstance(model, Transformer)
            room = _room_for_activations(self.n_weights) // workers.count
            a_share = _tokens_a_share(model.config, dtype, room)
            self._fused = FusedStep(
                model, dataset, self.optimizer, workers, dtype, config.label_smoothing, a_share
            )
        if ranks.device.type == "cuda":
            self._tokens_a_pass = 2**30
            self._try_the_largest_batch()

    def compile(self) -> None:
        if can_compile(self._ranks.device) and isinstance(self._fast_model, Transformer):
            compile_layers(self._fast_model)
            self._is_compiled = True

    def state(self) -> dict[str, Tensor]:
        anchor = {} if self._anchor is None else {"anchor": self._anchor}
        return self.optimizer.state() | anchor | {"loss_scale": self._loss_scale}

    def load_state(self, saved: dict[str, Tensor]) -> None:
        for name, tensor in self.state().items():
            tensor.copy_(saved[name])
        if self.dtype != torch.float16 or self._loss_scale == 1:  # saved in another precision
            self._loss_scale = first_loss_scale(self._ranks.device, self.dtype)

    def learn(self, examples: Examples, step: int, learning_rate: float) -> Tensor:
        """Returns the mean loss of this rank's share, or NaN if the step was skipped."""
        # A batch is in order of length, so dealing it out like cards balances the ranks.
        own = examples.take(np.arange(self._ranks.index, len(examples), self._ranks.count))
        seed(self._ranks.device, hash((self._config.seed, step, self._ranks.index)))
        loss = self._accumulate(own, self._loss_scale / examples.n_target_tokens)
        self._ranks.sum(self.optimizer.gradients)
        for table, rows in self.rows_to_train.items():
            assert table.grad is not None, "the optimiser provides it"
            table.grad.view(len(rows), -1).mul_(rows[:, None])
        finite = self.optimizer.step(learning_rate, self._loss_scale)
        if self._anchor is not None:
            self.optimizer.weights.lerp_(self._anchor, min(1.0, learning_rate * self._anchor_pull))
        if self._ranks.device.type == "mps" and step % 50 == 0:
            torch.mps.empty_cache()  # it keeps something for each shape that it has seen
        if self.dtype == torch.float16:
            self._loss_scale *= torch.where(finite, _SCALE_GROWTH, 0.5)
        return torch.where(finite, loss / max(1, own.n_target_tokens), torch.nan)

    def _try_the_largest_batch(self) -> None:
        """Find out now whether batches must be split, with some room to spare."""
        longest_first = np.argsort(self._dataset.lengths.max(1), kind="stable")[::-1]
        tokens = self._dataset.lengths[longest_first, 1].cumsum(dtype=np.int64)
        last = np.searchsorted(tokens, 1.1 * self._config.batch_tokens / self._ranks.count)
        self._accumulate(self._dataset.take(longest_first[: last + 1]), self._loss_scale)
        self.optimizer.gradients.zero_()

    def _accumulate(self, examples: Examples, weight: Tensor) -> Tensor:
        """Add up the gradients in as few passes as memory allows."""
        if self._fused:
            return torch.tensor(self._fused.accumulate(examples, float(weight)), dtype=weight.dtype)
        sizes = examples.lengths.sum(1, dtype=np.int64)
        n_tokens = int(sizes.sum())
        by_size = np.argsort(sizes, kind="stable")  # so that each pass pads less than the whole
        while True:
            n_passes = min(len(examples), -(-n_tokens // self._tokens_a_pass))
            try:
                loss = torch.zeros_like(weight)
                for part in divide(by_size, sizes[by_size], n_passes):
                    batch = make_batch(examples, part, self._ranks.device)
                    loss += backpropagate(
                        self._fast_model, batch, self._config, weight, self.dtype, self._shortlist
                    )
                return loss
            except torch.OutOfMemoryError:
                if n_passes == len(examples):
                    raise ConfigError(
                        "this model does not fit in the device's memory; make it smaller"
                    ) from None
                self._tokens_a_pass = max(1, n_tokens // (2 * n_passes))
                log.info(f"A batch does not fit in memory, so it goes in {2 * n_passes} parts.")
            except Exception as error:  # a compiler can fail in any way, in either pass
                if not self._is_compiled:
                    raise
                self._fast_model = for_training(self.model, self._ranks.device, self.dtype)
                self._is_compiled = False
                log.warning(f"Compiling failed ({summary(error)}); training goes on without it.")
            self.optimizer.gradients.zero_()


def first_loss_scale(device: torch.device, dtype: torch.dtype) -> Tensor:
    """float16 would flush small gradients to zero, so its loss is scaled up as far as is safe."""
    return torch.tensor(_FLOAT16_SCALE if dtype == torch.float16 else 1.0, device=device)


def backpropagate(
    model: "Model",
    batch: Batch,
    config: TrainingConfig,
    weight: Tensor,
    dtype: torch.dtype,
    shortlist: Shortlist | None = None,
) -> Tensor:
    """Add `weight` times the gradients of the batch's summed loss, and return that loss."""
    with autocast(weight.device, dtype):
        memory: Any = model.encode(batch.source)
        states = model.decode(batch.target, memory)
    labels = shortlist.places[batch.labels] if shortlist else batch.labels
    loss, gradient = backpropagate_loss(
        states, (shortlist or model).projection, labels, config.label_smoothing, weight, dtype
    )
    torch.autograd.backward(states, gradient)
    return loss


def _can_fuse(model: "Model", device: torch.device, dtype: torch.dtype) -> bool:
    return isinstance(model, Transformer) and device == CPU and dtype != torch.float16


def _n_workers(batch_tokens: int, n_weights: int) -> int:
    """As many as are worth having, among whom the threads divide evenly."""
    n_threads = torch.get_num_threads()
    most = min(
        _MAX_WORKERS, batch_tokens // _LEAST_TOKENS_A_WORKER, _MAX_WORKERS_WEIGHTS // n_weights
    )
    return max(count for count in range(1, max(1, most) + 1) if n_threads % count == 0)


def _tokens_a_pass(model: "Model", n_weights: int) -> int:
    """Of sources and targets together, by what each leaves behind for the backward pass."""
    config = model.config
    n_layers = config.n_layers + config.decoder_depth
    bytes_a_token = 2 * n_layers * (16 * config.d_model + config.d_ff)
    return _room_for_activations(n_weights) // bytes_a_token


def _tokens_a_share(config: ModelConfig, dtype: torch.dtype, room: int) -> int:
    """The same for a worker's fused pass, which keeps less."""
    a_source_token = config.n_layers * (8 * config.d_model + config.d_ff)
    a_target_token = config.decoder_depth * (14 * config.d_model + config.d_ff)
    bytes_a_token = dtype.itemsize * (a_source_token + a_target_token) // 2
    return max(4 * _LEAST_TOKENS_A_WORKER, room // bytes_a_token)


def _room_for_activations(n_weights: int) -> int:
    return int(np.clip(_ACTIVATION_BYTES_A_WEIGHT * n_weights, *_ACTIVATION_BOUNDS))
