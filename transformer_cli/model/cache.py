"""What decoding computes once and then looks up. The caller owns it; the model keeps no state."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Memory:
    """The encoded source, as the decoder's cross-attention reads it."""

    keys_values: list[Tensor]  # (B, S, 2D) for each decoder layer
    mask: Tensor  # (B, 1, 1, S)

    def select(self, sentences: Tensor) -> "Memory":
        return Memory(
            [kv.index_select(0, sentences) for kv in self.keys_values], self.mask[sentences]
        )


class LayerCache:
    """One decoder layer's self-attention keys and values for the tokens written so far."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.length = 0
        self._buffer: Tensor | None = None  # (capacity, B, 2D): time first, so a step is one block

    def extend(self, keys_values: Tensor) -> Tensor:
        """Append (B, new, 2D) and return everything so far, (B, length, 2D)."""
        n_rows, n_new, width = keys_values.shape
        if self._buffer is None:
            self._buffer = keys_values.new_empty(self.capacity, n_rows, width)
        self._buffer[self.length : self.length + n_new, :n_rows] = keys_values.transpose(0, 1)
        self.length += n_new
        return self._buffer[: self.length, :n_rows].transpose(0, 1)

    def keep(self, rows: Tensor) -> None:
        """Continue with these rows, in this order."""
        if self._buffer is not None:
            filled = self._buffer[: self.length]
            filled[:, : len(rows)] = filled.index_select(1, rows)
