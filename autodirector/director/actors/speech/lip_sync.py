"""Finds speech in the movement of a mouth: shape keys, bones or objects, whatever their names.

A mouth is what moves low on the front of a head, and speech is quick, uneven pulses of it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ....animation.rig.anatomy import Anatomy, read_anatomy
from ....maths.arrays import UP, Array, length, runs, transform, unit
from ....maths.filters import dilate
from ....model.marks import split_words
from ....model.scene_sample import SampledObject
from ....model.speech import MAX_PAUSE_S, SampledShapeKey
from ..parts import ActorParts, to_4x4
from .speaker_names import name_words

MOUTH_WORDS = frozenset(
    split_words("mouth jaw lip lips chin mandible viseme vis phoneme mth talk speak mbp fv wq")
)
UPPER_FACE_WORDS = frozenset(
    split_words("eye eyes eyelid lid lids blink wink squint brow brows eyebrow ear ears hair")
)
# Where a mouth is, in head radii from the middle of the head.
MAX_HEIGHT, SURE_HEIGHT, MAX_BEHIND, MAX_ASIDE, MAX_REACH = -0.1, -0.4, 0.25, 0.6, 2.0
SNOUT_HEIGHT, SNOUT_REACH = 0.1, 3.5
MOUTH_HEIGHT = 0.4  # nothing this far above the busiest part of it belongs to it
# The least that counts as opening it: a shape key's value, and a bone's travel in head radii.
MIN_KEY_SWING, MIN_TRAVEL, USUAL_TRAVEL = 0.08, 0.012, 0.1
MAX_SYLLABLE_S = 0.6  # anything that is held for longer is an expression
MAX_VOWEL_S = 1.2
SYLLABLE_SHARE, ONSET_SHARE = 0.2, 0.07  # of the mouth's usual pulse
MIN_PULSE_SHARE = 0.4  # of how far it moves about then: the top of a yawn or a breath is less
MIN_SYLLABLES = 3  # in a mouth's longest line, unless others in the scene have lip sync
MIN_SYLLABLES_PER_S, LONG_LINE_S = 1.5, 2.5
# Chewing: this many pulses, alike to within this share, and slower than syllables.
MIN_CHEWS, CHEW_SPREAD, MIN_CHEW_S = 5, 0.15, 0.47
# A loop: it goes on for this share of a scene this long, and repeats with this correlation.
LOOP_SHARE, MIN_LOOP_S, LOOP_LIKENESS, MIN_REPEATS = 0.9, 4.0, 0.9, 3
CALM_PERCENTILE, MAX_SLIP_SHARE = 10, 0.1  # a calm jaw moves this much less against its head
MAX_PROBES = 24


@dataclass(frozen=True, eq=False)
class _Mover:
    """A shape key, a bone or an object that may be part of a mouth."""

    opening: Array  # [frame]: how far it is from rest, in head radii
    least: float  # the smallest pulse that is no jitter
    height: float
    is_sure: bool  # by its name or its place


@dataclass(frozen=True)
class MouthLines:
    spoken: list[range]
    is_fluent: bool  # it has a run of syllables, and not only single openings
    is_sure: bool


def swings(values: Array, fps: float) -> bool:
    """Whether a shape key's value makes any quick pulse."""
    return bool(np.ptp(values) >= MIN_KEY_SWING) and bool(
        _pulses(_from_rest(values[:, None], fps), fps).max() >= MIN_KEY_SWING
    )


def read_lips(
    items: list[SampledObject],
    members: Sequence[int],
    keys: Sequence[SampledShapeKey],
    frames: int,
    fps: float,
) -> MouthLines:
    """When the actor with these members and shape keys moves its mouth as in speech."""
    body = ActorParts(items, list(members), frames)
    if anatomy := read_anatomy(body.at_rest()):
        face = _Face(body, anatomy, {member: items[member] for member in members}, fps)
        movers = [*face.key_movers(keys), *face.part_movers()]
    else:  # with no head to go by, only a name tells a mouth from any other wobble
        named = (key for key in keys if _has_word(key.name, MOUTH_WORDS))
        movers = [_key_mover(key, USUAL_TRAVEL, SURE_HEIGHT, True, fps) for key in named]
    return _spoken(movers, fps)


def _has_word(name: str, words: frozenset[str]) -> bool:
    return not words.isdisjoint(name_words(name))


def _key_mover(
    key: SampledShapeKey, travel: float, height: float, sure: bool, fps: float
) -> _Mover:
    opening = travel * _from_rest(key.values[:, None], fps)
    return _Mover(opening, travel * MIN_KEY_SWING, height, sure)


class _Face:
    """An actor's head at rest, and what moves on it."""

    def __init__(
        self, body: ActorParts, anatomy: Anatomy, items: dict[int, SampledObject], fps: float
    ) -> None:
        self.body, self.anatomy, self.fps = body, anatomy, fps
        self.members, self.items = items, {item.name: item for item in items.values()}
        self._to_rest: dict[int, Array] = {}  # [frame, 4, 4], by part
        rigs = (item.bones for item in items.values() if item.bones)
        self.lengths = {n: size for r in rigs for n, size in zip(r.names, r.lengths, strict=True)}
        self.head, self.radius = anatomy.parts["head"], max(anatomy.head_radius, 1e-9)
        up = unit(anatomy.points["face"] - anatomy.points["hips"]) if anatomy.upright else UP
        self.up = UP if up @ UP > np.cos(np.radians(30)) else up

    def mouth_height(self, name: str, place: Array) -> float | None:
        """How high on the head a place is, if a thing of this name there may be a mouth."""
        anatomy = self.anatomy
        offset = (place - anatomy.points["face"]) / self.radius
        height, ahead = float(offset @ self.up), float(offset @ anatomy.forward)
        aside = abs(float(offset @ np.cross(self.up, anatomy.forward)))
        top, reach = (MAX_HEIGHT, MAX_REACH) if anatomy.upright else (SNOUT_HEIGHT, SNOUT_REACH)
        if _has_word(name, MOUTH_WORDS):
            return min(height, SURE_HEIGHT) if length(offset) < SNOUT_REACH else None
        top = 2 * SURE_HEIGHT if _has_word(name, UPPER_FACE_WORDS) else top
        in_front = ahead > -MAX_BEHIND or not anatomy.forward_is_sure
        fits = height < top and in_front and aside < MAX_ASIDE and length(offset) < reach
        return height if fits else None

    def key_movers(self, keys: Sequence[SampledShapeKey]) -> Iterator[_Mover]:
        for key in keys:
            if key.centre is None:  # it only drives something else
                if _has_word(key.name, MOUTH_WORDS):
                    yield _key_mover(key, USUAL_TRAVEL, SURE_HEIGHT, True, self.fps)
                continue
            rest = self._rest_of(self.items[key.item])
            height = self.mouth_height(key.name, transform(rest, key.centre))
            if height is not None:
                travel = key.travel * abs(np.linalg.det(rest[:3, :3])) ** (1 / 3) / self.radius
                yield _key_mover(key, travel, height, height <= SURE_HEIGHT, self.fps)

    def part_movers(self) -> Iterator[_Mover]:
        parts, spine = self.body.parts, self._line(self.head)
        for index, part in enumerate(parts):
            if index in spine:
                continue
            probes = part.points[:: len(part.points) // MAX_PROBES + 1]
            if not len(probes):  # it moves no skin of its own, or shares it with the head
                probes = np.array(
                    [(0, share * self.lengths.get(part.name, 0), 0) for share in (0.5, 1)]
                )
            height = self.mouth_height(part.name, transform(part.rest, probes).mean(axis=0))
            if height is None:
                continue
            track = self._track(index, self.head, probes)
            if _has_word(part.name, MOUTH_WORDS) or self._keeps_to_head(index, probes, track):
                yield _Mover(_from_rest(track, self.fps), MIN_TRAVEL, height, height <= SURE_HEIGHT)

    def _keeps_to_head(self, part: int, probes: Array, track: Array) -> bool:
        """Whether it goes with the head when it is not at work, as a collar or an arm does not."""
        spine = self._line(self.head)
        if self.head in self._line(part):  # a creature's trunk or frill swings all the time
            stir = _stir(track, self.fps)
            return self.anatomy.upright or bool(stir.min() <= ONSET_SHARE * stir.max())
        # Generated rigs hang the face from anything, and hold it to the head by constraints.
        tracks = (track, *(self._track(part, other, probes) for other in spine[1:4]))
        own, *others = (np.percentile(_stir(each, self.fps), CALM_PERCENTILE) for each in tracks)
        return bool(others and own < MAX_SLIP_SHARE * min(others) - 1e-5)

    def _rest_of(self, item: SampledObject) -> Array:
        """[4, 4]: where an object is on the body at rest. A bone may have the same name."""
        parts, rig = self.body.parts, self.members.get(item.parent)
        if item.skin is None or rig is None or not rig.bones:
            return next(part.rest for part in reversed(parts) if part.name == item.name)
        onto_rig = np.linalg.pinv(to_4x4(rig.poses[0])) @ to_4x4(item.poses[0])
        result: Array = next(part.rest for part in parts if part.name == rig.name) @ onto_rig
        return result

    def _line(self, part: int) -> list[int]:
        """The part, and all that it hangs from."""
        line = [part]
        while (part := self.body.parts[part].parent) >= 0:
            line.append(part)
        return line

    def _track(self, part: int, seen_from: int, probes: Array) -> Array:
        """[frame, 3], in head radii: the probe that moves most, were the other part at rest."""
        if (held := self._to_rest.get(seen_from)) is None:
            unposed = np.linalg.pinv(self.body.poses(seen_from))
            held = self._to_rest[seen_from] = self.body.parts[seen_from].rest @ unposed
        moves, points = (held @ self.body.poses(part))[:, :3], np.c_[probes, np.ones(len(probes))]
        tracks = (moves.reshape(-1, 4) @ points.T).reshape(len(moves), 3, -1) / self.radius
        result: Array = tracks[..., tracks.var(axis=0).sum(axis=0).argmax()]
        return result


def _erode(values: Array, reach: int) -> Array:
    return -dilate(-values, reach)


def _stir(track: Array, fps: float) -> Array:
    """[frame]: how far it moves within the length of a syllable."""
    reach = max(round(MAX_SYLLABLE_S * fps / 2), 1)
    return length(dilate(track, reach) - _erode(track, reach))


def _from_rest(track: Array, fps: float) -> Array:
    """[frame]: the distance from where it is when it is stillest."""
    stir = _stir(track, fps)
    still = stir <= max(ONSET_SHARE * stir.max(), stir.min())
    if stir.min() > SYLLABLE_SHARE * stir.max():  # it never rests, so take one end of its swing
        along = track[:, track.var(axis=0).argmax()]
        still = along == along.min()
    return length(track - np.median(track[still], axis=0))


def _pulses(opening: Array, fps: float) -> Array:
    """[frame]: the part of the opening that comes and goes within a syllable (a top-hat filter)."""
    reach = max(round(MAX_SYLLABLE_S * fps / 2), 1)
    pulses = opening - dilate(_erode(opening, reach), reach)
    stir = dilate(opening, 3 * reach) - _erode(opening, 3 * reach)
    result: Array = pulses * (dilate(pulses, 3 * reach) >= MIN_PULSE_SHARE * stir)
    return result


def _peaks(pulses: Array, rise: float) -> Array:
    """The frames of the maxima that stand this far above the dips on both sides."""
    found, top, low, high = [], 0, 0.0, -np.inf
    for frame, value in enumerate([*pulses.tolist(), 0.0]):
        if value > high:
            top, high = frame, value
        if high - low >= rise and high - value >= rise:
            found.append(top)
            low = high = value
        elif value < low:
            low = high = value
    return np.array(found, int)


def _without_loops(pulses: Array, fps: float) -> Array:
    """Without slow, even chewing, and nothing at all of a cycle that never stops."""
    top = float(pulses.max())
    busy = runs(pulses > SYLLABLE_SHARE * top, round(MAX_SYLLABLE_S * fps))
    if len(pulses) > MIN_LOOP_S * fps and max(map(len, busy)) > LOOP_SHARE * len(pulses):
        even, count = pulses - pulses.mean(), len(pulses)
        alike = np.fft.irfft(np.abs(np.fft.rfft(even, 2 * count)) ** 2)[: count // MIN_REPEATS]
        alike /= (count - np.arange(len(alike))) * even.var()
        if (alike[int((alike < 0).argmax()) :] > LOOP_LIKENESS).any():
            return np.zeros_like(pulses)
    peaks, kept = _peaks(pulses, SYLLABLE_SHARE * top), pulses.copy()
    for first in range(len(peaks) - MIN_CHEWS + 1):
        chews = peaks[first : first + MIN_CHEWS]
        gaps, heights = np.diff(chews), pulses[chews]
        is_even = np.ptp(gaps) <= max(CHEW_SPREAD * gaps.mean(), 1)
        is_level = np.ptp(heights) <= CHEW_SPREAD * heights.max()
        if is_even and is_level and gaps.mean() > MIN_CHEW_S * fps:
            margin = min(gaps[0] // 2, round(MAX_SYLLABLE_S * fps / 2))
            kept[max(chews[0] - margin, 0) : chews[-1] + margin + 1] = 0
    return kept


def _spoken(movers: list[_Mover], fps: float) -> MouthLines:
    pulsing = ((mover, _pulses(mover.opening, fps)) for mover in movers)
    found = [(m, _without_loops(pulses, fps)) for m, pulses in pulsing if pulses.max() >= m.least]
    found = [(mover, pulses) for mover, pulses in found if pulses.max() >= mover.least]
    if not found:
        return MouthLines([], False, False)
    busiest, _ = max(found, key=lambda each: np.count_nonzero(each[1] >= each[0].least))
    found = [each for each in found if each[0].height < busiest.height + MOUTH_HEIGHT]
    # Each in its own terms, since a lip moves less than a jaw. Jitter stays under the threshold.
    shares = [
        pulses / max(np.percentile(pulses[pulses >= m.least], 90), m.least / SYLLABLE_SHARE)
        for m, pulses in found
    ]
    mouth, pause = np.max(shares, axis=0), round(MAX_PAUSE_S * fps)
    heard = np.zeros(len(mouth), bool)
    for span in runs(mouth > ONSET_SHARE):
        loud = span.start + np.flatnonzero(mouth[span.start : span.stop] >= SYLLABLE_SHARE)
        if len(loud):  # no further than a syllable's rise, or jitter would draw it out
            rise = max(pause // 4, 1)
            heard[max(span.start, loud[0] - rise) : min(span.stop, loud[-1] + rise + 1)] = True
    rest = np.median(busiest.opening[~heard]) if not heard.all() else 0
    is_open = busiest.opening > rest + SYLLABLE_SHARE * np.ptp(busiest.opening)
    for span in runs(is_open & ~heard):  # a vowel that is drawn out within a line
        if len(span) < MAX_VOWEL_S * fps and heard[max(span.start - 1, 0) : span.stop + 1].any():
            heard[span.start : span.stop] = True
    peaks = np.unique(np.concatenate([_peaks(each, SYLLABLE_SHARE) for each in shares]))
    peaks = peaks[np.diff(peaks, prepend=-2) > 1]  # parts that move together make one syllable
    lines, most = [], 0
    for line in runs(heard, pause):
        count, seconds = (
            int(np.diff(np.searchsorted(peaks, (line.start, line.stop)))[0]),
            len(line) / fps,
        )
        if len(line) > 1 and (seconds < LONG_LINE_S or count >= MIN_SYLLABLES_PER_S * seconds):
            lines.append(line)
            most = max(most, count)
    return MouthLines(lines, most >= MIN_SYLLABLES, any(mover.is_sure for mover, _ in found))
