"""From a take to a film: recognise, offer shots, scout cameras, cut, and check the result."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..maths.arrays import Array, runs
from ..model.progress import Progress, Work, stage
from ..model.settings import Settings
from ..model.shots import Film, Happening, KeptCamera, Setup
from ..model.style import Style
from ..model.take import Take
from .action.motion import Motion
from .action.recognition import recognise
from .editing import Clip, search
from .event_tree import EventTree
from .idioms import Offer, gather_offers
from .kept_shots import keep
from .rushes import IN_GEOMETRY, UNSEEN, Rush
from .scouting import Scout
from .shooting import Footage, shoot
from .sight import Sight
from .situations import Situations

BEAT_S = 0.25  # cuts fall on beats
MOST_RECUTS = 14
JOLT = 12.0
# For when nothing that the idioms offer can see the subject.
LAST_RESORTS = (
    Setup("any_full", "full", directions=("any",), moves=("pan", "track")),
    Setup("any_medium", "medium", directions=("any",), moves=("pan", "track")),
    Setup("any_close", "medium_close", directions=("any",), moves=("pan", "track")),
    Setup("any_high", "long", angle="high", directions=("any",), moves=("pan", "track")),
)
EMPTY_SET = Setup("any_set", "extreme_long", "set", directions=("any",))


def direct_take(
    take: Take, style: Style, settings: Settings, kept: Sequence[KeptCamera] = ()
) -> Work[Film]:
    motions = [Motion(take, index) for index in range(len(take.actors))]
    sight = Sight(take)
    events = yield from stage(recognise(motions, sight), 0, 0.05)
    tree = EventTree(motions, events, style.interest, settings.seed)
    beats = _beats(take, kept)
    scout = Scout(Situations(tree, events, beats), sight, settings)
    kept_shots = dict(keep(scout, camera, beats) for camera in kept)
    free = np.ones(len(beats), bool)
    for rush in kept_shots:
        free[rush.first + (rush.first > 0) : rush.last + (rush.last == len(beats) - 1)] = False
    offers = gather_offers(scout.situations, style, settings)
    jobs = [(offer, key) for offer in offers for key in scout.key_beats(offer) if free[key]]
    rushes = list(kept_shots)
    for number, job in enumerate(jobs):
        yield Progress("Trying cameras", 0.05 + 0.7 * number / len(jobs))
        rushes += scout.scout(*job)
    cut = yield from stage(_Recutter(scout, rushes, beats).cut(), 0.75, 1)

    warnings = list(take.warnings)
    for _, footage in cut:
        warnings += _faults(footage) if footage else []
    if not free.any():
        warnings.append(
            "Kept shots cover every frame, so nothing was directed. "
            "To film over your own markers, set 'own_markers' to set_aside."
        )
    happenings = tuple(
        Happening(
            event.kind,
            take.frames[event.start],
            take.frames[event.end],
            tuple(tree.names[actor] for actor in event.actors),
            event.source,
            take.frames[event.peak],
        )
        for event in events
    )
    shots = tuple(footage.shot if footage else kept_shots[clip.rush] for clip, footage in cut)
    names = tuple(actor.name for actor in take.actors if actor.weight > 0)
    return Film(names, happenings, shots, tuple(warnings), style.name, settings.as_values())


def _beats(take: Take, kept: Sequence[KeptCamera]) -> Array:
    """The frames before which a cut may fall, and the frame after the last."""
    ends = [
        end - take.frames.start for each in kept for end in (each.frames.start, each.frames.stop)
    ]
    result: Array = np.unique(
        [*range(0, len(take.frames), take.count(BEAT_S)), len(take.frames), *ends]
    )
    return result


class _Recutter:
    """Rushes are scored only at beats. This shoots the chosen ones in full, marks the faults
    that show between beats, scouts again where all are bad, and cuts again."""

    def __init__(self, scout: Scout, rushes: list[Rush], beats: Array) -> None:
        self.scout, self.rushes, self.beats = scout, rushes, beats
        self.shot: dict[Clip, Footage] = {}
        self.rescued = np.zeros(len(beats) - 1, bool)

    def cut(self) -> Work[list[tuple[Clip, Footage | None]]]:
        best = np.full(len(self.rescued), np.inf)
        for rush in self.rushes:
            np.minimum(best[rush.first : rush.last], rush.costs, out=best[rush.first : rush.last])
        yield from self._rescue(best >= UNSEEN, 0)
        cuts = []
        for attempt in range(MOST_RECUTS):
            done = 1 - 0.6**attempt
            edit = search(self.rushes, self.beats, self.scout.situations, self.scout.settings)
            clips = yield from stage(edit, done, done)
            changed, trouble = False, np.zeros(len(self.rescued), bool)
            for clip in clips:
                if clip.rush.kept is None and clip not in self.shot:
                    yield Progress("Operating the cameras", done)
                    changed |= self._shoot(clip)
                elif clip.rush.kept is None:  # chosen again, faults and all
                    used = slice(clip.start - clip.rush.first, clip.stop - clip.rush.first)
                    trouble[clip.start : clip.stop] = clip.rush.costs[used] >= JOLT
            cuts.append([(clip, self.shot.get(clip)) for clip in clips])
            changed |= yield from self._rescue(trouble, done)
            if not changed:
                break
        return min(reversed(cuts), key=lambda cut: sum(_harm(f).sum() for _, f in cut if f))

    def _shoot(self, clip: Clip) -> bool:
        """Whether the shot has faults, which are then charged to its rush."""
        start, stop = int(self.beats[clip.start]), int(self.beats[clip.stop])
        footage = self.shot[clip] = shoot(self.scout, clip.rush, start, stop)
        harm = np.maximum.reduceat(_harm(footage), self.beats[clip.start : clip.stop] - start)
        costs = clip.rush.costs[clip.start - clip.rush.first : clip.stop - clip.rush.first]
        np.maximum(costs, np.where(harm > 0, harm, -np.inf), out=costs)
        return bool(harm.any())

    def _rescue(self, trouble: Array, done: float) -> Work[bool]:
        situations, fresh = self.scout.situations, trouble & ~self.rescued
        anyone = int(np.argmax([a.weight * a.present.any() for a in self.scout.take.actors]))
        for spell in runs(fresh):
            self.rescued[spell.start : spell.stop] = True
            for key in spell[min(3, len(spell) // 2) :: 6]:
                yield Progress("Looking for a clear view", done)
                interest = situations.interest[key]
                actors = [
                    a for a in np.argsort(-interest, kind="stable")[:2].tolist() if interest[a] > 0
                ]
                wishes = [(setup, actor) for actor in actors for setup in LAST_RESORTS]
                for setup, actor in wishes or [(EMPTY_SET, anyone)]:
                    offer = Offer(setup, (actor,), trouble, np.zeros(len(self.beats)))
                    self.rushes += self.scout.scout(offer, key, desperate=True)
        return bool(fresh.any())


def _harm(footage: Footage) -> Array:
    result: Array = IN_GEOMETRY * footage.struck + UNSEEN * footage.unseen + JOLT * footage.jolted
    return result


def _faults(footage: Footage) -> list[str]:
    shot, warnings = footage.shot, []
    subject = (*shot.subjects, "the set")[0]
    for flags, trouble in (
        (footage.struck, f"there is no room for a camera near '{subject}'"),
        (footage.unseen & ~footage.struck, f"no camera has a clear view of '{subject}'"),
    ):
        for span in runs(flags, bridge=len(flags)):
            frames = f"Frames {shot.start + span[0]}-{shot.start + span[-1]}"
            warnings.append(f"{frames}: {trouble}; '{footage.blocker}' is in the way.")
    return warnings
