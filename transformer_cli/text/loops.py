"""A weak model, given something unlike its training text, may write one phrase over and over."""

_LONGEST_PHRASE = 12


def without_loops(ids: list[int]) -> list[int]:
    """Keep one copy of any phrase written three times in a row, or of one token written four."""
    if len(ids) - len(set(ids)) < 3:
        return ids
    for size in range(1, min(_LONGEST_PHRASE, len(ids) // 3) + 1):
        echoes = bytes(a == b for a, b in zip(ids, ids[size:], strict=False)) + b"\0"
        start = echoes.find(b"\1" * max(3, 2 * size))
        if start >= 0:
            n_echoes = (echoes.index(b"\0", start) - start) // size * size
            return without_loops(ids[:start] + ids[start + n_echoes :])
    return ids
