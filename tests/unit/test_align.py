import random
from itertools import pairwise

import pytest

from antemortem_action.evidence.align import align


@pytest.mark.parametrize("alphabet", [2, 5, 50, 1000])
def test_pairs_are_equal_lines_in_rising_order(alphabet):
    seeded = random.Random(alphabet)
    for _ in range(300):
        old, new = ([str(seeded.randrange(alphabet)) for _ in range(seeded.randrange(40))] for _ in range(2))
        pairs = align(old, new)
        assert all(old[i] == new[j] for i, j in pairs)
        assert all(a < c and b < d for (a, b), (c, d) in pairwise([(-1, -1), *pairs]))
        assert len(align(old, old)) == len(old)


def test_a_few_edits_of_a_long_repetitive_file_stay_a_few():
    seeded = random.Random(1)
    old = [str(seeded.randrange(10)) for _ in range(20_000)]
    new = [line for number, line in enumerate(old) if number % 1000]
    assert len(align(old, new)) == len(new)


class Counted(str):
    comparisons = 0
    __hash__ = str.__hash__

    def __eq__(self, other):
        Counted.comparisons += 1
        return str.__eq__(self, other)


def test_unrelated_repetitive_files_take_a_linear_number_of_comparisons():
    seeded = random.Random(1)
    old, new = ([Counted(seeded.randrange(10)) for _ in range(3000)] for _ in range(2))
    align(old, new)
    assert Counted.comparisons < 60 * (len(old) + len(new))
