"""What every toolkit is asked to train."""

from dataclasses import dataclass

from benchmarks.corpus import VOCAB_SIZE, Pair, lengths

LABEL_SMOOTHING = 0.1


@dataclass(frozen=True)
class Shape:
    """A pre-norm Transformer with one embedding table for both inputs and the output."""

    d_model: int
    d_ff: int
    n_heads: int
    n_layers: int

    def flops_per_target_token(self, encoded: list[Pair]) -> float:
        """Matrix work in a forward and backward pass over real tokens, never over padding."""
        d, multiply_adds, target_tokens = self.d_model, 0, 0
        for pair in encoded:
            s, t = (length + 1 for length in lengths(pair))
            projections = d * d * (4 * s + 4 * t + 2 * (s + t))  # encoder, decoder, cross
            attention = 2 * d * (s * s + t * t + s * t)
            feed_forward = 2 * d * self.d_ff * (s + t)
            multiply_adds += self.n_layers * (projections + attention + feed_forward)
            multiply_adds += d * VOCAB_SIZE * t
            target_tokens += t
        # Two operations a multiply-add; the backward pass costs two forward passes.
        return 6 * multiply_adds / target_tokens


SHAPES = {"small": Shape(256, 1024, 4, 3), "base": Shape(512, 2048, 8, 6)}


@dataclass(frozen=True)
class Job:
    shape: Shape
    steps: int
    precision: str = "float32"
    batch_tokens: int = 2048  # real target tokens, with end-of-sentence
    dropout: float = 0.1
