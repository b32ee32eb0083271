"""Finds the beats in a piece of music, by dynamic programming over its onsets (Ellis, 2007)."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...maths.filters import smooth

HOP_S, WINDOW_S, BANDS = 0.01, 0.03, 24
SLOWEST_S, USUAL_S, FASTEST_S = 1.5, 0.55, 0.27  # from one beat to the next
TIGHTNESS = 80.0  # the cost of an uneven beat, for the squared log of its ratio to the period
FAINT_SHARE = 0.1  # of a usual beat's onset
COMPRESSION = 100  # of levels, before their logarithm


def find_beats(samples: Array, rate: float) -> Array:
    """The times of the beats in seconds, from mono `samples` at `rate` a second."""
    hop, window = max(round(HOP_S * rate), 1), max(round(WINDOW_S * rate), 2)
    onsets = _onsets(samples, hop, window)
    if len(onsets) < 2 * SLOWEST_S / HOP_S or onsets.std() < 1e-6:
        return np.zeros(0)
    onsets = smooth(onsets / onsets.std(), 1.0)
    period = _period(onsets, hop / rate)
    gaps = np.arange(round(period / 2), round(2 * period) + 1)
    penalty = TIGHTNESS * np.log(gaps / period) ** 2
    best, before = onsets.copy(), np.full(len(onsets), -1)
    for step in range(gaps[0], len(onsets)):
        scores = best[step - gaps[gaps <= step]] - penalty[gaps <= step]
        if scores.max() > 0:
            best[step], before[step] = onsets[step] + scores.max(), step - gaps[scores.argmax()]
    steps = [len(best) - period + int(best[-period:].argmax())]
    while before[steps[-1]] >= 0:
        steps.append(int(before[steps[-1]]))
    beats = np.array(steps[::-1])
    # The count goes on through a rest, but not before the music starts or after it ends.
    heard = np.flatnonzero(onsets[beats] > FAINT_SHARE * np.percentile(onsets[beats], 75))
    return beats[heard[0] : heard[-1] + 1] * hop / rate if len(heard) else np.zeros(0)


def _onsets(samples: Array, hop: int, window: int) -> Array:
    """[step]: spectral flux, or how much louder the bands get, in windows that end at each step."""
    centred = samples - samples.mean(dtype=float) if len(samples) else samples
    padded = np.pad(centred, (window - hop, 0))
    if len(padded) < window:
        return np.zeros(0)
    windows = np.lib.stride_tricks.sliding_window_view(padded, window)[::hop]
    edges = np.unique(np.geomspace(1, window // 2, BANDS).astype(int))
    taper, loudest = np.hanning(window), max(float(np.abs(padded).max()), 1e-9)
    batches = np.array_split(windows, len(windows) // 2000 + 1)
    spectra = (np.abs(np.fft.rfft(batch * taper)) for batch in batches)
    levels = np.concatenate([np.add.reduceat(spectrum, edges, axis=1) for spectrum in spectra])
    levels = np.log1p(COMPRESSION * levels / (loudest * window))
    result: Array = np.maximum(np.diff(levels, axis=0, prepend=0), 0).sum(axis=1)
    return result


def _period(onsets: Array, step_s: float) -> int:
    """Steps between beats: the autocorrelation's peak, weighted toward a usual tempo."""
    lags = np.arange(round(FASTEST_S / step_s), round(SLOWEST_S / step_s))
    even = onsets - onsets.mean()
    similar = np.array([even[lag:] @ even[:-lag] for lag in lags])
    return int(lags[(similar * np.exp(-0.5 * np.log2(lags * step_s / USUAL_S) ** 2)).argmax()])
