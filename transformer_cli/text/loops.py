"""A weak model, given something unlike its training text, may write one phrase over and over."""

from collections.abc import Sequence

_LONGEST_PHRASE = 12


def without_loops(ids: list[int], pieces: Sequence[str]) -> list[int] | None:
    """The places that stay if loops are cut, or None if there is no loop.

    A loop is a phrase written three times in a row, or a token written four. Digits may repeat.
    """
    if len(ids) - len(set(ids)) < 3:
        return None
    for size in range(1, min(_LONGEST_PHRASE, len(ids) // 3) + 1):
        pairs = zip(ids, ids[size:], strict=False)
        echoes = bytes(a == b and not pieces[a].isdigit() for a, b in pairs) + b"\0"
        start = echoes.find(b"\1" * max(3, 2 * size))
        if start >= 0:
            n_echoes = (echoes.index(b"\0", start) - start) // size * size
            places = [*range(start), *range(start + n_echoes, len(ids))]
            fewer = without_loops([ids[i] for i in places], pieces)
            return places if fewer is None else [places[i] for i in fewer]
    return None
