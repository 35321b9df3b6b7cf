"""Kernels that treat each token's row alone. They write into their first arguments."""

import math

from transformer_cli.training.kernels.fused.vectors import (
    LANES,
    Array,
    exp,
    full,
    kernel,
    largest,
    load,
    load_or,
    maximum,
    store,
    total,
    where_positive,
)


@kernel
def add(out: Array, x: Array) -> None:
    for i in range(len(x)):
        for j in range(0, x.shape[1], LANES):
            store(out, (i, j), load(out, (i, j)) + load(x, (i, j)))


@kernel
def multiply(out: Array, x: Array, y: Array) -> None:
    for i in range(len(x)):
        for j in range(0, x.shape[1], LANES):
            store(out, (i, j), load(x, (i, j)) * load(y, (i, j)))


@kernel
def add_product(out: Array, x: Array, y: Array) -> None:
    for i in range(len(x)):
        for j in range(0, x.shape[1], LANES):
            store(out, (i, j), load(out, (i, j)) + load(x, (i, j)) * load(y, (i, j)))


@kernel
def add_rows(table: Array, rows: Array, x: Array) -> None:
    """table[rows] += x, for each time that a row is named."""
    for i in range(len(x)):
        row = rows[i]
        for j in range(0, x.shape[1], LANES):
            store(table, (row, j), load(table, (row, j)) + load(x, (i, j)))


@kernel
def keep_where_positive(out: Array, x: Array, scale: float) -> None:
    """The backward pass of ReLU and dropout, given their result `x`."""
    for i in range(len(x)):
        for j in range(0, x.shape[1], LANES):
            store(out, (i, j), where_positive(load(x, (i, j)), load(out, (i, j)) * scale))


@kernel
def layer_norm(
    out: Array,
    standardized: Array,
    scales: Array,
    x: Array,
    gain: Array,
    bias: Array,
    epsilon: float,
) -> None:
    """`standardized` and `scales` are kept for the backward pass."""
    width = x.shape[1]
    for i in range(len(x)):
        sums, squares = full(0), full(0)
        for j in range(0, width, LANES):
            sums += load(x, (i, j))
        mean = total(sums) * (1 / width)
        for j in range(0, width, LANES):
            centered = load_or(x, (i, j), mean) - mean
            squares += centered * centered
        scales[i] = scale = 1 / math.sqrt(total(squares) * (1 / width) + epsilon)
        for j in range(0, width, LANES):
            standard = (load(x, (i, j)) - mean) * scale
            store(standardized, (i, j), standard)
            store(out, (i, j), standard * load(gain, (j,)) + load(bias, (j,)))


@kernel
def add_layer_norm_gradients(
    d_x: Array,
    d_gain: Array,
    d_bias: Array,
    d_out: Array,
    standardized: Array,
    scales: Array,
    gain: Array,
) -> None:
    width = d_x.shape[1]
    for i in range(len(d_x)):
        sums, products = full(0), full(0)
        for j in range(0, width, LANES):
            gradient, standard = load(d_out, (i, j)), load(standardized, (i, j))
            store(d_gain, (j,), load(d_gain, (j,)) + gradient * standard)
            store(d_bias, (j,), load(d_bias, (j,)) + gradient)
            gradient = gradient * load(gain, (j,))
            sums += gradient
            products += gradient * standard
        mean, slope, scale = total(sums) * (1 / width), total(products) * (1 / width), scales[i]
        for j in range(0, width, LANES):
            gradient = load(d_out, (i, j)) * load(gain, (j,))
            gradient = gradient - mean - load(standardized, (i, j)) * slope
            store(d_x, (i, j), load(d_x, (i, j)) + gradient * scale)


@kernel
def cross_entropy(
    logits: Array,
    scratch: Array,
    labels: Array,
    counts: Array,
    even: Array,
    smoothing: float,
    scale: float,
) -> float:
    """Returns the summed loss, and turns the logits into `scale` times their gradient.

    Column j stands for `counts[j]` tokens of the vocabulary, and gets `even[j]` of the smoothing.
    """
    width, loss = logits.shape[1], 0.0
    for i in range(len(labels)):
        highest, weighted, sums = full(-math.inf), full(0), full(0)
        for j in range(0, width, LANES):
            row = load_or(logits, (i, j), -1e30)
            store(scratch, (j,), row)
            highest = maximum(highest, row)
            weighted += row * load(even, (j,))
        top, label = largest(highest), labels[i]
        loss += top - total(weighted) - (1 - smoothing) * scratch[label]
        for j in range(0, width, LANES):
            odds = exp(load(scratch, (j,)) - top) * load(counts, (j,))
            store(scratch, (j,), odds)
            sums += odds
        normalizer = total(sums)
        loss += math.log(normalizer)
        scratch[label] -= (1 - smoothing) * normalizer
        share = scale / normalizer
        for j in range(0, width, LANES):
            store(logits, (i, j), load(scratch, (j,)) * share - load(even, (j,)) * scale)
    return loss
