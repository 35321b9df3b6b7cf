"""How every benchmark prints its results."""

import json
from collections.abc import Mapping, Sequence


def print_table(rows: Sequence[Mapping[str, str]]) -> None:
    """A Markdown table whose columns are the first row's keys."""
    header = list(rows[0])
    body = [[row.get(column, "") for column in header] for row in rows]
    for cells in (header, ["---"] * len(header), *body):
        print(f"| {' | '.join(cells)} |")
    print()


def print_ratios(ratios: Mapping[str, float | None]) -> None:
    """The last line, for scripts. Above 1 means that we are ahead; null, that nobody can say."""
    print(json.dumps({"ratios": {case: r and round(r, 2) for case, r in ratios.items()}}))
