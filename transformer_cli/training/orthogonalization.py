"""Muon's Newton-Schulz iteration: x becomes x p(xᵀx), for one polynomial p after another."""

import torch
from torch import Tensor

from transformer_cli.training.kernels.onednn import onednn_products, wants_onednn

# Each (a, b, c) makes a s + b s³ + c s⁵ the best approximation of 1 on the range of singular
# values s that the one before it leaves. Together they take [0.01, 1] to within 0.3 of 1.
_POLYNOMIALS = [(7.9424, -22.2873, 15.8239), (3.6168, -2.6555, 0.5127), (2.6681, -1.9508, 0.4363)]
_LEAST_BOUND = 1e-15  # below it, squares underflow
_LEAST_WIDE = 256  # narrower matrices gain little from the shortcut, and it rounds worse on them


def orthogonalize(matrices: Tensor) -> Tensor:
    """Move the singular values of each matrix in (n, rows, columns) towards 1."""
    _, n_rows, n_columns = matrices.shape

    def gram_of(x: Tensor) -> Tensor:
        return _product(x.mT, x) if n_rows > n_columns else _product(x, x.mT)

    def apply(factor: Tensor, x: Tensor) -> Tensor:
        return _product(x, factor) if n_rows > n_columns else _product(factor, x)

    x = matrices
    gram = gram_of(x)
    # The Gram matrix bounds the largest singular value far more tightly than x's own norm.
    bound = torch.linalg.vector_norm(gram, dim=(1, 2), keepdim=True).clamp(min=_LEAST_BOUND)
    first, *others = _POLYNOMIALS
    factor = _polynomial(gram.div_(bound), *first)
    if matrices.is_cpu and _LEAST_WIDE <= min(n_rows, n_columns) <= max(n_rows, n_columns) // 2:
        # It takes less arithmetic to follow the small Gram matrix, and to touch x only at the end.
        whole = factor
        for coefficients in others:
            gram = _product(_product(factor, gram), factor)
            factor = _polynomial(gram, *coefficients)
            whole = apply(factor, whole)
        return apply(whole * bound.rsqrt(), x)
    x = apply(factor.mul_(bound.rsqrt()), x)
    for coefficients in others:
        x = apply(_polynomial(gram_of(x), *coefficients), x)
    return x


def _polynomial(x: Tensor, a: float, b: float, c: float) -> Tensor:
    """a + b x + c x²"""
    if wants_onednn(x.device, x.dtype):
        result = onednn_products(x, x).mul_(c).add_(x, alpha=b)
    else:
        result = torch.baddbmm(x, x, x, beta=b, alpha=c)
    result.diagonal(dim1=1, dim2=2).add_(a)
    return result


def _product(a: Tensor, b: Tensor) -> Tensor:
    return onednn_products(a, b) if wants_onednn(a.device, a.dtype) else a @ b
