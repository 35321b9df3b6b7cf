"""An accelerator proves itself, on a tiny step that must come out as it does on the CPU.

Drivers and kernels can be wrong without an error, and a run would then learn nothing for hours.
"""

import logging

import torch
from torch import Tensor

from transformer_cli.config import ModelConfig, TrainingConfig
from transformer_cli.device import CPU, choose_dtype, seed
from transformer_cli.errors import summary
from transformer_cli.model.packed_batch import PackedBatch
from transformer_cli.model.transformer import Transformer
from transformer_cli.training.batch import Batch
from transformer_cli.training.distributed import Ranks
from transformer_cli.training.kernels import for_training
from transformer_cli.training.optimizer import Optimizer
from transformer_cli.training.step import backpropagate, first_loss_scale

_MODEL = ModelConfig(d_model=64, d_ff=128, n_heads=2, n_layers=1, dropout=0.0, norm="pre")
_VOCABULARY_SIZE = 50
_LENGTHS = range(3, 23)
_TOLERANCE = 0.3  # of a tensor's norm; rounding to 16 bits costs a third of that at most

log = logging.getLogger(__name__)


def settle_device(ranks: Ranks, precision: str) -> torch.dtype:
    """Move all ranks to the CPU if the device of any fails. Returns the precision to train in."""
    if ranks.device == CPU:
        return choose_dtype(CPU, precision)
    try:
        fault = find_fault(ranks.device, choose_dtype(ranks.device, precision))
    except Exception as error:
        fault = summary(error)
    if not any(ranks.highest(bool(fault))):
        return choose_dtype(ranks.device, precision)
    log.warning(
        f"A trial step failed on {ranks.device if fault else 'another rank'}"
        f"{f' ({fault})' if fault else ''}, so training uses the CPU. "
        "Another build of PyTorch, or another training.precision, may mend that."
    )
    ranks.device = CPU
    return choose_dtype(CPU)


def find_fault(device: torch.device, dtype: torch.dtype) -> str | None:
    reference, trial = _Trial(CPU, torch.float32), _Trial(device, dtype)
    for name, expected in reference.gradients.items():
        if not _is_close(trial.gradients[name], expected):
            return f"the gradient of {name} differs from the CPU's"
    # Both start from the same gradients here, since the optimiser magnifies their rounding.
    gradients = reference.optimizer.gradients.clone()
    if not _is_close(trial.update(gradients), reference.update(gradients)):
        return "the optimiser's update differs from the CPU's"
    return None


class _Trial:
    def __init__(self, device: torch.device, dtype: torch.dtype) -> None:
        seed(CPU, 0)
        model, config = Transformer(_MODEL, _VOCABULARY_SIZE).to(device), TrainingConfig()
        source, target, labels = (
            PackedBatch.from_lists([torch.randint(_VOCABULARY_SIZE, [n]).tolist() for n in lengths])
            for lengths in (reversed(_LENGTHS), _LENGTHS, _LENGTHS)
        )
        batch = Batch(source.to(device), target.to(device), labels.ids.to(device))
        self.optimizer, scale = Optimizer(model, config, dtype), first_loss_scale(device, dtype)
        backpropagate(
            for_training(model, device, dtype), batch, config, scale / sum(_LENGTHS), dtype
        )
        self.gradients = {
            name: (weight.grad / scale).cpu()
            for name, weight in model.named_parameters()
            if weight.grad is not None
        }

    def update(self, gradients: Tensor) -> Tensor:
        before = self.optimizer.weights.clone()
        self.optimizer.gradients.copy_(gradients)
        self.optimizer.step(0.01, before.new_ones(()))
        return (self.optimizer.weights - before).cpu()


def _is_close(actual: Tensor, expected: Tensor) -> bool:
    return bool((actual - expected).norm() <= _TOLERANCE * expected.norm())
