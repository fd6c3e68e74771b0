"""Filler that compresses no better than English does."""

import random
from itertools import accumulate
from string import ascii_lowercase

_seeded = random.Random(0)
_WORDS = ["".join(_seeded.choices(ascii_lowercase, k=_seeded.randint(2, 8))) for _ in range(3000)]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def prose(seeded, characters):
    return " ".join(seeded.choices(_WORDS, cum_weights=_ZIPF, k=characters // 4))[:characters]
