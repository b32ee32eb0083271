"""Tells speech from footsteps, music and ambience, and finds when it is heard.

A voice has a pitch that keeps gliding, in syllables. Music holds its notes, a footstep has no pitch
and dies away at once, and ambience goes on evenly.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....maths.arrays import Array, runs
from ....maths.filters import dilate, shift

HOP_S, WINDOW_S = 0.01, 0.046
LOWEST_PITCH_HZ, HIGHEST_PITCH_HZ = 70, 600
BAND_HZ = (110, 3400)  # below it is rumble
# The spectrum is compressed, so that one loud resonance is not taken for a pitch. The taper's own
# autocorrelation is divided out, and of two periods that fit the shorter wins.
COMPRESSION, TAPER_POWER, OCTAVE_COST = 0.67, 1.3, 0.1
PEAK_HZ = 55  # half the width of a pure tone's peak
BATCH = 2000  # windows at a time
SILENT_LEVEL = 2e-4  # of full scale
QUIET_SHARE = 0.06  # of the loud parts' level: about 24 dB down
OVER_NOISE, MAX_NOISE_SHARE = 2.5, 0.3  # a sound is this much louder than the room, up to this
PERIODIC = 0.5  # autocorrelation, at the period of the pitch
MAX_GLIDE, MIN_VOWEL_S = 0.16, 0.04  # of the log of the pitch, from one step to the next
WORD_GAP_S = 0.15
# Of a voice, the least: the share of vowels in what is heard, the glide of the log of its pitch
# over `GLIDE_S`, and the loudest over the quietest within `SYLLABLE_S` either way.
MIN_VOWEL_SHARE, MIN_GLIDE, GLIDE_S, MIN_DIP, SYLLABLE_S = 0.08, 0.0125, 0.04, 2.5, 0.25
WORD_S, WORD_GLIDE = 0.4, 0.005  # a single word need glide only this much
# A thud rings on one frequency. What only fades, as a thud does, must glide this much, and is no
# voice at all if it does so this many times.
MAX_PURITY, MAX_FADING_SHARE, THUD_GLIDE, MIN_THUDS = 0.92, 0.85, 0.025, 4
# A robot's monotone: it keeps this near one pitch, in syllables this distinct, which swell too.
MONOTONE_SPREAD, MONOTONE_DIP, MONOTONE_FADING_SHARE = 0.1, 8.0, 0.7
BEEP_PURITY, BEEP_SPREAD, BEEP_DIP, MAX_BEEP_S = 0.98, 0.02, 1.2, 10.0


@dataclass(frozen=True, eq=False)
class _Steps:
    """Measures of a sound, each [step]."""

    level: Array
    periodicity: Array
    pitch: Array  # its logarithm
    purity: Array  # the share of its power in one peak


def find_speech(samples: Array, rate: float) -> Array:
    """[step of `HOP_S`]: when speech is heard in mono `samples`. All false for any other sound."""
    steps = _measure(samples, rate)
    loud = _loud(steps.level)
    vowels = _vowels(steps, loud)
    heard = np.zeros(len(loud), bool)
    if loud.any() and _is_beep(steps, loud):
        return loud
    if not (vowels.any() and _is_voice(steps, loud, vowels)):
        return heard
    for word in runs(loud, round(WORD_GAP_S / HOP_S)):  # one with no vowel is a breath or a bump
        heard[word.start : word.stop] = vowels[word.start : word.stop].any()
    return heard


def _measure(samples: Array, rate: float) -> _Steps:
    width, count = round(WINDOW_S * rate), max(int(len(samples) / rate / HOP_S), 1)
    size = 2 ** int(np.ceil(np.log2(2 * width)))
    padded = np.pad(samples, (width // 2, width))
    windows, taper = np.lib.stride_tricks.sliding_window_view(padded, width), np.hanning(width)
    hz = np.fft.rfftfreq(size, 1 / rate)
    band = (hz > BAND_HZ[0]) & (hz < BAND_HZ[1])
    lags = np.arange(int(rate / HIGHEST_PITCH_HZ), int(rate / LOWEST_PITCH_HZ))
    own = np.fft.irfft(np.abs(np.fft.rfft(taper, size)) ** 2)
    batches = []
    for first in range(0, count, BATCH):
        rows = np.round(np.arange(first, min(first + BATCH, count)) * HOP_S * rate)
        power = np.abs(np.fft.rfft(windows[rows.astype(int)] * taper, size)) ** 2 * band + 1e-20
        total = power.sum(axis=1)
        alike = np.fft.irfft(power**COMPRESSION)
        alike = alike[:, lags] / alike[:, :1] / (own[lags] / own[0]) ** TAPER_POWER
        best = (alike * (1 - OCTAVE_COST * np.log2(lags / lags[0]))).argmax(axis=1)
        every, inner = np.arange(len(best)), np.clip(best, 1, len(lags) - 2)
        left, top, right = (alike[every, inner + side] for side in (-1, 0, 1))
        bend = np.minimum(left + right - 2 * top, -1e-9)
        period = lags[inner] + np.clip((left - right) / (2 * bend), -1, 1)
        near = np.abs(hz - hz[power.argmax(axis=1), None]) < PEAK_HZ
        columns = (
            np.sqrt(2 * total / (size * own[0])),
            top * (inner == best),
            -np.log(period),
            (power * near).sum(axis=1) / total,
        )
        batches.append(np.stack(columns))
    return _Steps(*np.concatenate(batches, axis=1))


def _loud(level: Array) -> Array:
    sounding = level[level > SILENT_LEVEL]
    if not len(sounding):
        return np.zeros(len(level), bool)
    top, room = np.percentile(sounding, 95), np.percentile(level, 10)
    over_room = min(OVER_NOISE * room, MAX_NOISE_SHARE * top)
    result: Array = level > max(QUIET_SHARE * top, over_room, SILENT_LEVEL)
    return result


def _vowels(steps: _Steps, loud: Array) -> Array:
    """[step]: where one pitch carries on."""
    smooth = np.abs(shift(steps.pitch, 1) - steps.pitch) < MAX_GLIDE
    vowels = np.zeros(len(loud), bool)
    pitched = loud & smooth & (steps.periodicity > PERIODIC)
    for span in runs(pitched, shortest=round(MIN_VOWEL_S / HOP_S)):
        vowels[span.start : span.stop] = True
    return vowels


def _dip(steps: _Steps, loud: Array) -> float:
    """How many times louder it usually gets, and falls back, within a syllable."""
    reach = round(SYLLABLE_S / HOP_S)
    highs, lows = dilate(steps.level, reach), -dilate(-steps.level, reach)
    return float(np.median((highs / np.maximum(lows, 1e-9))[loud]))


def _spread(pitches: Array) -> float:
    return float(np.ptp(np.percentile(pitches, (10, 90))))


def _is_beep(steps: _Steps, loud: Array) -> bool:
    """One plain, even tone that comes and goes, as stands in for a line that is not recorded."""
    return bool(
        np.median(steps.purity[loud]) > BEEP_PURITY
        and _spread(steps.pitch[loud]) < BEEP_SPREAD
        and np.percentile(steps.level[loud], 90) < BEEP_DIP * np.median(steps.level[loud])
        and max(map(len, runs(loud))) * HOP_S < MAX_BEEP_S
    )


def _is_voice(steps: _Steps, loud: Array, vowels: Array) -> bool:
    lag, dip = round(GLIDE_S / HOP_S), _dip(steps, loud)
    glides = np.abs(shift(steps.pitch, lag) - steps.pitch)[vowels & shift(vowels, lag)]
    glide = np.median(glides) if len(glides) else 0
    least_glide = WORD_GLIDE if vowels.sum() * HOP_S < WORD_S else MIN_GLIDE
    fading = np.mean((shift(steps.level, 1) < steps.level)[vowels])
    if fading > MAX_FADING_SHARE:
        least_glide = THUD_GLIDE if len(runs(vowels)) < MIN_THUDS else np.inf
    is_monotone = _spread(steps.pitch[vowels]) < MONOTONE_SPREAD
    is_robot = is_monotone and dip > MONOTONE_DIP and fading < MONOTONE_FADING_SHARE
    return bool(
        vowels.sum() >= MIN_VOWEL_SHARE * loud.sum()
        and dip >= MIN_DIP
        and np.median(steps.purity[vowels]) < MAX_PURITY
        and (is_robot or glide >= least_glide)
    )
