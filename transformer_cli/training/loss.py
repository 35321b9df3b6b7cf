"""Label-smoothed cross-entropy, fused with the projection to the vocabulary.

The (N, V) logits are a step's largest tensor. Here they exist a few rows at a time, and become
their own gradient in place while the processor's cache still holds them.
"""

import torch
from torch import Tensor, nn

from transformer_cli.training.kernels.onednn import onednn_product, wants_onednn

_LOGITS_AT_ONCE = 2**21
_LOGITS_AT_ONCE_ON_A_GPU = 2**27


@torch.no_grad()
def backpropagate_loss(
    states: Tensor,
    projection: nn.Linear,
    labels: Tensor,
    smoothing: float,
    scale: Tensor,
    dtype: torch.dtype,
) -> tuple[Tensor, Tensor]:
    """The loss summed over tokens, and `scale` times its gradient for `states` (N, D).

    Also adds `scale` times the gradients for the projection's parameters to their `grad`, if
    they have one.

    Smoothing aims at 1 - s on the label plus s / V on every token. The even part is linear in the
    logits, so it needs only their mean, which the mean row of the weights gives.
    """
    weight: Tensor = projection.weight
    bias, n_classes, weight_gradient = projection.bias, len(weight), weight.grad
    bias_gradient = None if bias is None else bias.grad
    exact = torch.promote_types(weight.dtype, torch.float32)
    mean_row, states_sum = weight.mean(0, dtype=exact), states.sum(0, dtype=exact)
    loss = -smoothing * (states_sum @ mean_row)
    if bias is not None:
        loss -= smoothing * len(states) * bias.mean()
    if weight_gradient is not None:
        weight_gradient -= states_sum * (scale * smoothing / n_classes)
    if bias_gradient is not None:
        bias_gradient -= scale * smoothing * len(states) / n_classes
    states_gradients = []
    weight = weight.to(dtype)
    product = onednn_product if wants_onednn(states.device, dtype) else torch.mm
    n_rows = max(128, (_LOGITS_AT_ONCE if states.is_cpu else _LOGITS_AT_ONCE_ON_A_GPU) // n_classes)
    chunks = zip(states.to(dtype).split(n_rows), labels[:, None].split(n_rows), strict=True)
    for rows, wanted in chunks:
        logits = product(rows, weight.T).to(loss.dtype)
        if bias is not None:
            logits += bias
        label_logits = logits.gather(1, wanted)
        gradient = torch.softmax(logits, 1, out=logits)
        # A token's logit and its probability give log Σ exp. The clamp caps only the reported loss.
        log_normalizer = label_logits - gradient.gather(1, wanted).clamp_(min=1e-37).log_()
        loss += (log_normalizer - (1 - smoothing) * label_logits).sum()
        gradient.scatter_add_(1, wanted, torch.full_like(label_logits, smoothing - 1))
        if bias_gradient is not None:
            bias_gradient.addcmul_(gradient.sum(0), scale)
        gradient = gradient.to(dtype)
        states_gradients.append(product(gradient, weight))
        if weight_gradient is None:
            continue
        if product is torch.mm and dtype == weight_gradient.dtype:
            weight_gradient.addmm_(gradient.T, rows * scale)
        else:
            weight_gradient.addcmul_(product(gradient.T, rows), scale)
    return loss, (torch.cat(states_gradients) - smoothing * mean_row) * scale
