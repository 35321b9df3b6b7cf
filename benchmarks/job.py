"""What every toolkit is asked to train."""

from dataclasses import dataclass

from benchmarks.corpus import VOCAB_SIZE, Pair, lengths

LABEL_SMOOTHING = 0.1


@dataclass(frozen=True)
class Shape:
    """A pre-norm Transformer whose output layer is tied to its embeddings."""

    d_model: int
    d_ff: int
    n_heads: int
    n_layers: int
    n_decoder_layers: int | None = None  # if not as many

    @property
    def decoder_depth(self) -> int:
        return self.n_decoder_layers or self.n_layers

    def flops_per_target_token(self, encoded: list[Pair], n_outputs: int = VOCAB_SIZE) -> float:
        """Matrix work in a forward and backward pass over real tokens, never over padding."""
        d, multiply_adds, target_tokens = self.d_model, 0, 0
        for pair in encoded:
            s, t = (length + 1 for length in lengths(pair))
            encoder = d * s * (4 * d + 2 * s + 2 * self.d_ff)
            decoder = d * t * (6 * d + 2 * (t + s) + 2 * self.d_ff) + 2 * d * d * s
            multiply_adds += self.n_layers * encoder + self.decoder_depth * decoder
            multiply_adds += d * n_outputs * t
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
