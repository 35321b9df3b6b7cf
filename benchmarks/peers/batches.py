"""Batches as Eole and JoeyNMT size them: sentences times the longest side, padding included."""

from benchmarks.corpus import Pair, lengths


def cut(ordered: list[Pair], padded_tokens: int) -> list[list[Pair]]:
    """End each batch with the pair that fills it. The last batch is the remainder."""
    batches: list[list[Pair]] = [[]]
    longest = 0
    for pair in ordered:
        batches[-1].append(pair)
        longest = max(longest, max(lengths(pair)) + 1)
        if len(batches[-1]) * longest >= padded_tokens:
            batches.append([])
            longest = 0
    return batches


def padded_size(ordered: list[Pair], real_tokens: int) -> int:
    """The batch size that holds `real_tokens` target tokens on average."""
    batches_wanted = sum(lengths(pair)[1] + 1 for pair in ordered) / real_tokens
    size = real_tokens
    for _ in range(2):  # larger batches hold more padding, so one correction falls short
        size = round(size * len(cut(ordered, size)) / batches_wanted)
    return size
