"""Which lines two versions of a file share, in close to linear time."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

Pair = tuple[int, int]

_STEPS_A_LINE = 40
_MOST_STEPS = 1_000_000


def align(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """The indexes of equal lines, rising on both sides.

    Lines that stand once in each version pin the two together, and the shortest edit is sought between the pins.
    Where that would take long, the lines between two pins count as replaced: the diff is then longer, but still true.
    """
    pairs: list[Pair] = []
    i = j = 0
    for pin_i, pin_j in [*_pins(old, new), (len(old), len(new))]:
        if pin_i > i and pin_j > j:
            pairs += [(i + a, j + b) for a, b in _between(old[i:pin_i], new[j:pin_j])]
        pairs.append((pin_i, pin_j))
        i, j = pin_i + 1, pin_j + 1
    return pairs[:-1]


def _pins(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """The longest rising run among the lines that are unique on both sides."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if in_new[line] == 1}
    unique = [(i, places[line]) for i, line in enumerate(old) if in_old[line] == 1 and line in places]
    ends: list[int] = []
    lengths = []
    for _, j in unique:
        length = bisect_left(ends, j)
        ends[length : length + 1] = [j]
        lengths.append(length)
    pins: list[Pair] = []
    for pair, length in zip(reversed(unique), reversed(lengths), strict=True):
        if length == len(ends) - len(pins) - 1:
            pins.append(pair)
    return pins[::-1]


def _between(old: Sequence[str], new: Sequence[str]) -> Iterator[Pair]:
    most = min(len(old), len(new))
    head = next((n for n in range(most) if old[n] != new[n]), most)
    tail = next((n for n in range(most - head) if old[-1 - n] != new[-1 - n]), most - head)
    yield from ((n, n) for n in range(head))
    # Lines that only one side has cannot be shared, and without them a rewrite is quick to compare.
    shared = set(old[head : len(old) - tail]) & set(new[head : len(new) - tail])
    left = [i for i in range(head, len(old) - tail) if old[i] in shared]
    right = [j for j in range(head, len(new) - tail) if new[j] in shared]
    yield from ((left[a], right[b]) for a, b in _shortest_edit([old[i] for i in left], [new[j] for j in right]))
    yield from ((len(old) - n, len(new) - n) for n in range(tail, 0, -1))


def _shortest_edit(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """Myers's algorithm, given up after a number of steps that is linear in the size."""
    size = len(old) + len(new)
    steps = size + min(_STEPS_A_LINE * size, _MOST_STEPS)
    # For each diagonal: the furthest index in `old`, and the runs of equal lines on the way there, the last first.
    furthest: dict[int, tuple[int, _Run | None]] = {1: (0, None)}
    edits = 0
    while steps > 0:
        for diagonal in range(-edits, edits + 1, 2):
            if diagonal == -edits or (diagonal != edits and furthest[diagonal - 1][0] < furthest[diagonal + 1][0]):
                start, runs = furthest[diagonal + 1]
            else:
                start, runs = furthest[diagonal - 1][0] + 1, furthest[diagonal - 1][1]
            i = start
            while i < len(old) and i - diagonal < len(new) and old[i] == new[i - diagonal]:
                i += 1
            if i > start:
                runs = _Run(range(start, i), diagonal, runs)
            if i >= len(old) and i - diagonal >= len(new):
                return _pairs(runs)
            furthest[diagonal] = (i, runs)
            steps -= 1 + i - start
            if steps <= 0:
                break
        edits += 1
    return []


class _Run(NamedTuple):
    """Equal lines in a row, and the run before them."""

    indexes: range
    diagonal: int
    previous: "_Run | None"


def _pairs(run: _Run | None) -> list[Pair]:
    pairs: list[Pair] = []
    while run:
        pairs += [(i, i - run.diagonal) for i in reversed(run.indexes)]
        run = run.previous
    return pairs[::-1]
