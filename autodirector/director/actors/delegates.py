"""Where very many loose pieces move, chooses the few that are actors and stand for the others.

The rest become one filler, which only gets in the way. The director's work then depends on how
many are chosen, and not on how many there are.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from ...maths.arrays import Array, flat, length, min_max, transform
from ...maths.point_clouds import GOLDEN, connected_labels, even_rows
from ...model.marks import RawMark, split_words
from ...model.settings import Settings, read_timed_weight
from .grouping import FULL_SCALE, ObjectGroup, ObjectTree
from .selection import is_person, named_items
from .subjects import MIN_HEAP

MAX_PIECES = 128  # up to this many, each is an actor
# The even sample. A wave that runs through them, as through dominoes, needs more the longer it is.
MIN_DELEGATES, MAX_DELEGATES, DELEGATES_PER_S, WAVE_PERCENTILES = 32, 96, 5, (5, 95)
MAX_HEAPS = 8  # that are each sure of enough delegates to be a heap still
MIN_FELLOWS, MAX_LONERS = 8, 12  # a piece with fewer of its kind is one of a kind
FIRST_MOVERS, FAR_MOVERS, HITS_EACH, MAX_HITS = 2, 1, 2, 8
STIRRED_SIZES, STRUCK_SIZES = 0.1, 1.5  # it has moved; and what moved it was this near its middle
FLYING_SIZES_PER_S = 3
HEAP_CELL_SIZES, HEAP_OCTAVES = 2, 2  # neighbours in a heap: their grid, and how unlike in size
COMPARED_FRAMES = 4
NEIGHBOUR_CELLS = np.array(list(product((-1, 0, 1), repeat=3)))
CELL_HASH = np.array([1, 2**21 + 7, 2**42 + 11])


def with_delegates(
    objects: ObjectTree,
    groups: list[ObjectGroup],
    settings: Settings,
    marks: Sequence[RawMark],
    fps: float,
    kept: Collection[int] = (),
) -> list[ObjectGroup]:
    """The same groups; or, of too many pieces, the delegates and one filler, which comes last.

    What the settings or the marks name stays an actor, as do the items `kept`.
    """
    if len(groups) <= MAX_PIECES:
        return groups
    if len(pieces := [group for group in groups if _is_piece(objects, group)]) <= MAX_PIECES:
        return groups
    loose = {group.root for group in pieces}
    others = [group for group in groups if group.root not in loose]
    field = _Pieces(objects, pieces, fps)

    def holding(items: Iterable[int]) -> Array:
        wanted = set(items)
        return np.flatnonzero([not wanted.isdisjoint(group.members) for group in pieces])

    singled = holding(named_items(objects, _singled_out(objects, settings, marks)))
    required = holding((*kept, *named_items(objects, settings.actors)))
    if len(singled) > MAX_PIECES:  # a whole wall was selected, so they are sampled in their turn
        required = np.r_[required, singled[even_rows(len(singled), MIN_DELEGATES)]]
        singled = singled[:0]
    loners = field.loners()
    heaps = field.heaps(np.setdiff1d(np.arange(len(pieces)), loners))
    counts = np.zeros(len(pieces))
    counts[np.r_[loners, singled, required, field.telling(loners, others)]] = 1
    for number, cluster in enumerate(field.clusters(heaps, loners), 1):
        if not len(rows := np.setdiff1d(cluster, singled)):  # those stand only for themselves
            continue
        if not len(chosen := np.intersect1d(rows, required)):
            chosen = rows[[int(number * GOLDEN % 1 * len(rows))]]
        counts[chosen] = 1
        counts[chosen] += np.count_nonzero(counts[rows] == 0) / len(chosen)
    chosen_groups = [
        replace(pieces[row], stands_for=float(counts[row]), heap=int(heaps[row]))
        for row in np.flatnonzero(counts)
    ]
    acting = sorted(others + chosen_groups, key=lambda group: group.root)
    rest = [member for row in np.flatnonzero(counts == 0) for member in pieces[row].members]
    return [*acting, ObjectGroup(rest[0], rest, is_filler=True)] if rest else acting


def _is_piece(objects: ObjectTree, group: ObjectGroup) -> bool:
    """Whether it is rigid, is there to be seen, and is no person of rigid parts."""
    items = [objects.items[member] for member in group.members]
    plain = not any(item.bones or item.skin or item.changing or item.role for item in items)
    if not (plain and objects.with_geometry(group.members)):
        return False
    members = set(group.members)  # what is only attached is left out, as bricks that fall as one
    return not is_person(objects, [each for each in objects.below(group.root) if each in members])


def _singled_out(objects: ObjectTree, settings: Settings, marks: Iterable[RawMark]) -> set[str]:
    """The names of the objects that the user wants filmed, has weighted or has marked."""
    names = {*settings.subjects, *settings.weights}
    names |= {read_timed_weight(entry)[0] for entry in settings.matters}
    markers = []
    for mark in marks:
        names |= {*mark.owners, *mark.others}
        markers += [] if mark.kind else split_words(mark.words)
    if markers:
        text = f" {' '.join(markers)} "
        spelled = ((item.name, " ".join(split_words(item.name))) for item in objects.items)
        names |= {name for name, words in spelled if f" {words} " in text}
    return names


class _Pieces:
    """The pieces as tables, in scene units. Methods take and return rows of them."""

    def __init__(self, objects: ObjectTree, groups: list[ObjectGroup], fps: float) -> None:
        self.objects, self.fps = objects, fps
        parts = [objects.with_geometry(group.members) for group in groups]
        self.leads = [objects.items[own[0]] for own in parts]
        self.tracks = np.empty((len(groups), objects.frames, 3), np.float32)  # of their middles
        sides = np.diff([objects.bounds(own) for own in parts], axis=2).max(axis=(2, 3))
        full = sides >= FULL_SCALE * sides.max(axis=1, keepdims=True)
        self.sizes = np.maximum(np.where(full, sides, np.inf).min(axis=1), 1e-9)
        self.onsets = np.empty(len(groups), int)
        self._flying = np.zeros(self.tracks.shape[:2], bool)  # [piece, frame]
        middles = objects.own_boxes([own[0] for own in parts]).mean(axis=1)
        for row, lead in enumerate(self.leads):
            self.tracks[row] = track = transform(lead.poses, middles[row])
            stirred = length(track - track[0]) > STIRRED_SIZES * self.sizes[row]
            steps = length(np.diff(self.tracks[row], axis=0))
            self._flying[row, 1:] = steps * fps > FLYING_SIZES_PER_S * self.sizes[row]
            if lead.shown is not None:
                stirred = stirred | (lead.shown != lead.shown[0])
            self.onsets[row] = stirred.argmax()  # 0 if it never goes anywhere
        self._ranges = np.array(min_max(self.tracks, 1))  # [low or high, piece, 3]
        self.octaves = np.floor(np.log2(self.sizes / np.median(self.sizes)) + 0.5).astype(int)

    def loners(self) -> Array:
        """Those unlike the rest, such as the ball or the walker: the rarest and largest first."""
        builds = list(zip((lead.simulated for lead in self.leads), self.octaves, strict=True))
        looks = list(zip(builds, (lead.shapes[0][0].materials for lead in self.leads), strict=True))
        by_build, by_look = Counter(builds), Counter(looks)
        order = np.lexsort((-self.sizes, np.array([by_build[build] for build in builds])))
        rare = np.array([by_look[look] < MIN_FELLOWS for look in looks])
        rows: Array = order[rare[order]][:MAX_LONERS]
        return rows

    def telling(self, loners: Array, others: list[ObjectGroup]) -> Array:
        """Those that an even sample would miss: the first to move, the one that goes furthest,
        and those that hit something else or are hit by it."""
        stirring = np.setdiff1d(np.flatnonzero(self.onsets), loners)
        stirring = stirring[np.argsort(self.onsets[stirring], kind="stable")]
        ways = length(flat(self.tracks[stirring, -1] - self.tracks[stirring, 0]))
        first, far = stirring[:FIRST_MOVERS], stirring[np.argsort(-ways)[:FAR_MOVERS]]
        causes = [self._track_of(group) for group in others]
        causes += [(self.tracks[row], self.sizes[row]) for row in loners]
        striking = [row for cause in causes for row in self._striking(stirring, *cause)]
        causes += [(self.tracks[row], self.sizes[row]) for row in first]
        resting = np.setdiff1d(stirring[self.onsets[stirring] > 1], first)
        struck = [row for cause in causes for row in self._struck(resting, *cause)]
        return np.array([*first, *far, *struck[:MAX_HITS], *striking[:MAX_HITS]], int)

    def _struck(self, rows: Array, track: Array, size: float) -> Array:
        """The first of them to stir just as a thing on this track [frame, 3] is beside them."""
        frames = self.onsets[rows]
        gaps = length(self.tracks[rows, frames - 1] - track[frames]) - size / 2
        order = np.lexsort((gaps, frames))
        near: Array = rows[order][gaps[order] < STRUCK_SIZES * self.sizes[rows[order]]]
        return near[:HITS_EACH]

    def _striking(self, rows: Array, track: Array, size: float) -> Array:
        """Those that fly nearest to the middle of a thing on this track, and within its reach."""
        low, high = self._ranges[:, rows]
        rows = rows[((low < track.max(0) + size) & (high > track.min(0) - size)).all(axis=1)]
        gaps = length(self.tracks[rows] - track)
        gaps = np.where(self._flying[rows], gaps, np.inf).min(axis=1)
        order = np.argsort(gaps, kind="stable")[:HITS_EACH]
        near: Array = rows[order][gaps[order] < (size + self.sizes[rows[order]]) / 2]
        return near

    def _track_of(self, group: ObjectGroup) -> tuple[Array, float]:
        """The rough middle [frame, 3] and the size of an actor that is no piece."""
        objects, frames = self.objects, np.arange(self.objects.frames)
        if not any(objects.items[m].has_geometry or objects.items[m].bones for m in group.members):
            return np.full((len(frames), 3), np.inf), 0
        middles = objects.bounds(group.members).mean(axis=1)
        track = [np.interp(frames, objects.sample_frames, axis) for axis in middles.T]
        return np.stack(track, axis=1), objects.size(group.members)

    def heaps(self, rows: Array) -> Array:
        """[piece]: a number shared by those that start or end together, or -1 if they are few."""
        links = [np.empty((0, 2), int)]
        for frame, octave in product((0, -1), np.unique(self.octaves[rows])):
            below = octave - self.octaves[rows]
            hosts, guests = rows[below == 0], rows[(below >= 0) & (below <= HEAP_OCTAVES)]
            cell = HEAP_CELL_SIZES * np.median(self.sizes[hosts])
            links.append(_neighbours(self.tracks[:, frame] / cell, hosts, guests))
        labels = connected_labels(len(self.sizes), np.concatenate(links))
        return np.where(np.bincount(labels)[labels] >= MIN_HEAP, labels, -1)

    def clusters(self, heaps: Array, loners: Array) -> list[Array]:
        """All but the loners, in lots that keep near each other. Each lot has one delegate."""
        onsets = self.onsets[self.onsets > 0]
        wave_s = np.ptp(np.percentile(onsets, WAVE_PERCENTILES)) / self.fps if len(onsets) else 0
        total = np.clip(DELEGATES_PER_S * wave_s, MIN_DELEGATES, MAX_DELEGATES)
        rows = np.setdiff1d(np.arange(len(heaps)), loners)
        largest = [heap for heap, _ in Counter(heaps[heaps >= 0].tolist()).most_common(MAX_HEAPS)]
        sets = [np.flatnonzero(heaps == heap) for heap in largest]
        sets.append(rows[~np.isin(heaps[rows], largest)])
        shares = np.sqrt([len(each) for each in sets])
        frames = np.linspace(0, self.objects.frames - 1, COMPARED_FRAMES).astype(int)
        places = self.tracks[:, frames].reshape(len(heaps), -1)
        clusters = []
        for number, (own, share) in enumerate(zip(sets, shares / shares.sum(), strict=True)):
            count = max(round(total * share), MIN_HEAP if number < len(largest) else 1)
            clusters += _split(places, own, min(count, len(own)))
        return clusters


def _neighbours(places: Array, hosts: Array, guests: Array) -> Array:
    """[link, 2]: each guest with one host from each unit cell round it. That is enough to connect
    them, and stays linear however tightly they are packed."""
    cells = np.floor(places).clip(-(2**19), 2**19).astype(np.int64) @ CELL_HASH
    taken, firsts = np.unique(cells[hosts], return_index=True)
    around = cells[guests, None] + NEIGHBOUR_CELLS @ CELL_HASH
    found = np.searchsorted(taken, around).clip(max=len(taken) - 1)
    rows, columns = np.nonzero(taken[found] == around)
    return np.stack([guests[rows], hosts[firsts[found[rows, columns]]]], axis=1)


def _split(places: Array, rows: Array, count: int) -> list[Array]:
    """Those rows of `places` as `count` equal lots, by halving them along their widest column."""
    if count <= 1:
        return [rows] * count
    widest = np.ptp(np.percentile(places[rows], (10, 90), axis=0), axis=0).argmax()
    rows, half = rows[np.argsort(places[rows, widest], kind="stable")], count // 2
    cut = len(rows) * half // count
    return _split(places, rows[:cut], half) + _split(places, rows[cut:], count - half)
