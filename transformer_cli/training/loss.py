"""Label-smoothed cross-entropy, fused with the projection to the vocabulary.

The (N, V) logits are a step's largest tensor. Here they exist a few rows at a time, and become
their own gradient in place while the processor's cache still holds them.
"""

import torch
from torch import Tensor

from transformer_cli.training.kernels import onednn_product, wants_onednn

_LOGITS_AT_ONCE = 2**21
_LOGITS_AT_ONCE_ON_A_GPU = 2**27


@torch.no_grad()
def loss_and_gradients(
    states: Tensor, weight: Tensor, labels: Tensor, smoothing: float, dtype: torch.dtype
) -> tuple[Tensor, Tensor, Tensor]:
    """The loss summed over tokens, and its gradients for `states` (N, D) and `weight` (V, D).

    Smoothing aims at 1 - s on the label plus s / V on every token. The even part is linear in the
    logits, so it needs only the mean row of `weight` and never a pass over the logits.
    """
    n_classes = len(weight)
    mean_row, states_sum = weight.mean(0), states.sum(0, dtype=weight.dtype)
    loss = -smoothing * (states_sum @ mean_row)
    weight_gradient = (states_sum * (-smoothing / n_classes)).repeat(n_classes, 1)
    states_gradients = []
    weight = weight.to(dtype)
    product = onednn_product if wants_onednn(states.device, dtype) else torch.mm
    n_rows = max(128, (_LOGITS_AT_ONCE if states.is_cpu else _LOGITS_AT_ONCE_ON_A_GPU) // n_classes)
    chunks = zip(states.to(dtype).split(n_rows), labels[:, None].split(n_rows), strict=True)
    for rows, wanted in chunks:
        logits = product(rows, weight.T).to(loss.dtype)
        label_logits = logits.gather(1, wanted)
        highest = logits.amax(1, keepdim=True)
        gradient = torch.softmax(logits, 1, out=logits)
        # The highest logit has the highest probability, and the two give log Σ exp.
        log_normalizer = highest - gradient.amax(1, keepdim=True).log()
        loss += (log_normalizer - (1 - smoothing) * label_logits).sum()
        gradient.scatter_add_(1, wanted, torch.full_like(highest, smoothing - 1))
        gradient = gradient.to(dtype)
        states_gradients.append(product(gradient, weight))
        if product is torch.mm and dtype == weight_gradient.dtype:
            weight_gradient.addmm_(gradient.T, rows)
        else:
            weight_gradient += product(gradient.T, rows)
    return loss, torch.cat(states_gradients) - smoothing * mean_row, weight_gradient
