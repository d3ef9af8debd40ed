"""Seeded randomness."""

import hashlib

import numpy as np


def noise_stream(key: str, purpose: str) -> np.random.Generator:
    """A generator of its own for one purpose in one run, whose key names scenario, cell and seed.

    Separate streams keep a draw added to one part from shifting the noise of another.
    """
    digest = hashlib.sha256(f"{key}\n{purpose}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))
