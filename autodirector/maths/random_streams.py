"""Random numbers that depend on what they are for, and not on what was drawn before."""

from __future__ import annotations

import zlib

import numpy as np


def random_stream(seed: int, *keys: object) -> np.random.Generator:
    """The same seed and keys give the same numbers in every process."""
    return np.random.default_rng([seed, *(zlib.crc32(str(key).encode()) for key in keys)])
