"""Cuts, shoots what was chosen, and cuts again round the faults that show."""

from __future__ import annotations

import numpy as np

from ...core.progress import Progress, Work, scale_progress
from ...maths.arrays import Array, runs
from ...model.shots import Setup
from ..shots.candidate_search import Scout
from ..shots.candidates import IN_GEOMETRY, UNSEEN, ShotCandidate
from ..shots.footage import Footage, shoot
from ..shots.idioms import ShotOffer
from .cut_search import EditSegment, search_cuts

MAX_RECUTS = 14
JOLT = 12.0
BLINK_FRAMES = 2
# For when nothing that the idioms offer can see the subject.
LAST_RESORTS = (
    Setup("any_full", "full", directions=("any",), moves=("pan", "track")),
    Setup("any_medium", "medium", directions=("any",), moves=("pan", "track")),
    Setup("any_close", "medium_close", directions=("any",), moves=("pan", "track")),
    Setup("any_high", "long", angle="high", directions=("any",), moves=("pan", "track")),
)
EMPTY_SET = Setup("any_set", "extreme_long", "set", directions=("any",))


class EditRepair:
    """Rushes are scored only at beats. This shoots the chosen ones in full, marks the faults
    that show between beats, scouts again where all are bad, and cuts again."""

    def __init__(
        self, scout: Scout, rushes: list[ShotCandidate], beats: Array, span: range
    ) -> None:
        self.scout, self.rushes, self.beats, self.span = scout, rushes, beats, span
        self.shot: dict[EditSegment, Footage] = {}
        self.rescued = ~np.isin(np.arange(len(beats) - 1), span)

    def cut(self) -> Work[list[tuple[EditSegment, Footage | None]]]:
        best = np.full(len(self.rescued), np.inf)
        for rush in self.rushes:
            costs = rush.costs * (not rush.fixed)
            np.minimum(best[rush.first : rush.last], costs, out=best[rush.first : rush.last])
        yield from self._rescue(best >= UNSEEN, 0)
        cuts = []
        for attempt in range(MAX_RECUTS):
            done = 1 - 0.6**attempt
            edit = search_cuts(
                self.rushes, self.beats, self.scout.situations, self.scout.settings, self.span
            )
            clips = yield from scale_progress(edit, done, done)
            changed, trouble = False, np.zeros(len(self.rescued), bool)
            for clip in clips:
                if not clip.rush.fixed and clip not in self.shot:
                    yield Progress("Operating the cameras", done)
                    changed |= self._shoot(clip)
                elif not clip.rush.fixed:  # chosen again, faults and all
                    used = slice(clip.start - clip.rush.first, clip.stop - clip.rush.first)
                    trouble[clip.start : clip.stop] = clip.rush.costs[used] >= JOLT
            cuts.append([(clip, self.shot.get(clip)) for clip in clips])
            changed |= yield from self._rescue(trouble, done)
            if not changed:
                break
        return min(reversed(cuts), key=lambda cut: sum(harm_of(f).sum() for _, f in cut if f))

    def _shoot(self, clip: EditSegment) -> bool:
        """Whether the shot has faults, which are then charged to its rush."""
        start, stop = int(self.beats[clip.start]), int(self.beats[clip.stop])
        footage = self.shot[clip] = shoot(self.scout, clip.rush, start, stop)
        harm = np.maximum.reduceat(harm_of(footage), self.beats[clip.start : clip.stop] - start)
        costs = clip.rush.costs[clip.start - clip.rush.first : clip.stop - clip.rush.first]
        np.maximum(costs, np.where(harm > 0, harm, -np.inf), out=costs)
        return bool(harm.any())

    def _rescue(self, trouble: Array, done: float) -> Work[bool]:
        situations, fresh = self.scout.situations, trouble & ~self.rescued
        anyone = int(np.argmax([a.weight * a.present.any() for a in self.scout.take.actors]))
        for spell in runs(fresh):
            self.rescued[spell.start : spell.stop] = True
            for key in spell[min(3, len(spell) // 2) :: 6]:
                interest = situations.interest[key]
                actors = [
                    a for a in np.argsort(-interest, kind="stable")[:2].tolist() if interest[a] > 0
                ]
                wishes = [(setup, actor) for actor in actors for setup in LAST_RESORTS]
                for setup, actor in wishes or [(EMPTY_SET, anyone)]:
                    yield Progress("Looking for a clear view", done)
                    offer = ShotOffer(setup, (actor,), trouble, np.zeros(len(self.beats)))
                    self.rushes += self.scout.scout(offer, key, desperate=True)
        return bool(fresh.any())


def harm_of(footage: Footage) -> Array:
    result: Array = IN_GEOMETRY * footage.struck + UNSEEN * footage.unseen + JOLT * footage.jolted
    return result


def faults(footage: Footage) -> list[str]:
    shot, subject, warnings = footage.shot, footage.missing, []
    # A leg that passes in front of a ball is no fault to speak of.
    unseen = footage.unseen.copy()
    for blink in runs(unseen):
        unseen[blink.start : blink.stop] = len(blink) >= min(BLINK_FRAMES + 1, len(unseen))
    for flags, trouble in (
        (footage.struck, f"there is no room for a camera near '{subject}'"),
        (unseen & ~footage.struck, f"no camera has a clear view of '{subject}'"),
    ):
        for span in runs(flags, bridge=len(flags)):
            frames = f"Frames {shot.start + span[0]}-{shot.start + span[-1]}"
            cause = (
                f"'{footage.blocker}' is in the way" if footage.blocker else "it leaves the frame"
            )
            warnings.append(f"{frames}: {trouble}; {cause}.")
    return warnings
