"""The rows of a padded batch that hold tokens, so that products need not spend time on the rest."""

import torch
from torch import Tensor

# oneDNN takes as long to write a kernel for a new shape as to run it three times.
_MULTIPLE = 64


class TokenRows:
    def __init__(self, is_token: Tensor) -> None:
        tokens = is_token.flatten().nonzero()[:, 0]
        self._count = len(tokens)
        n_blank = _MULTIPLE - self._count % _MULTIPLE  # at least one, for the padding to read
        self._taken = torch.cat([tokens, tokens.new_zeros(n_blank)])
        self._places = tokens.new_full([is_token.numel()], self._count)
        self._places[tokens] = torch.arange(self._count, device=tokens.device)

    def packed(self, padded: Tensor) -> Tensor:
        """The tokens' rows, then rows of zeros up to a round number."""
        rows = padded.index_select(0, self._taken)
        rows[self._count :] = 0
        return rows

    def padded(self, packed: Tensor) -> Tensor:
        return packed.index_select(0, self._places)


class AllRows:
    def packed(self, padded: Tensor) -> Tensor:
        return padded

    def padded(self, packed: Tensor) -> Tensor:
        return packed
