"""The screen order, where it is not the timeline's: a plan's order, replays, and highlights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.progress import Work
from ...maths.arrays import Array, degrees_between, ramp
from ...model.plan import Fragment, PlannedShot, TimedShot
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import Film, Screening, Shot
from ..events.crowd_cutaways import without_crowd_proxies
from ..events.situations import Situations
from ..shots.plan.takes import PlanShooter, PlanTake
from ..shots.plan.timeline import overlap
from .highlights import select_highlights

BEFORE_S, AFTER_S = 1.2, 0.9  # of a moment, in its replay
TOGETHER_SIZES = 4  # within which a replay frames the other actor too
SAME_ANGLE_COST, SAME_ANGLE_DEG = 6, (60, 20)
UNSEEN_TAIL_FRAMES = 3  # of a replay, which need not have been shown before it


def add_screen_order(
    film: Film,
    situations: Situations,
    settings: Settings,
    shooter: PlanShooter,
    timed_shots: Sequence[TimedShot] = (),
    inserts: Sequence[TimedShot] = (),
) -> Work[Film]:
    """Shoot the replays, and fill in `film.screen`.

    `timed_shots` are the plan's, as it lists them. `inserts` are those that have no marker.
    """
    world = situations.world
    first, warnings = world.frames.start, list[str]()
    automatic = _instant_replays(situations, settings, inserts)
    if len(automatic) < settings.replays:
        warnings.append(
            f"Only {len(automatic)} of {settings.replays} replays: there are no more key moments."
        )
    replays: list[Shot] = []
    numbers = {
        id(timed): n
        for timed in timed_shots
        for n, s in enumerate(film.shots)
        if s.start == first + timed.frames.start
    }
    for timed in (*inserts, *automatic):
        takes = yield from shooter.takes(timed)
        middle = timed.frames[len(timed.frames) // 2]
        shown = [
            s.path for s in (*film.shots, *replays) if s.path and s.start <= first + middle <= s.end
        ]
        seen_from = np.array([path.location.at(np.array([first + middle]))[0] for path in shown])
        take = _from_new_angle(takes, seen_from.reshape(-1, 3), middle, world)
        numbers[id(timed)] = len(film.shots) + len(replays)
        replays.append(without_crowd_proxies(take.shot, world))
        warnings += take.warnings()
    shots = (*film.shots, *replays)

    def whole(number: int, speed: float = 1) -> Screening:
        return Screening(number, shots[number].start, shots[number].end, speed)

    listed = [whole(numbers[id(s)], s.shot.speed) for s in timed_shots]
    order = _running_order(listed, [*map(whole, range(len(film.shots)))])
    for timed in automatic:
        replay = whole(numbers[id(timed)], timed.shot.speed)
        order.insert(_replay_position(order, replay, len(film.shots), 0), replay)
    if settings.highlights_s:
        order = select_highlights(order, len(film.shots), situations.tree, settings, warnings)
    as_it_is = order == [whole(number) for number in range(len(film.shots))]
    return replace(
        film,
        replays=tuple(replays),
        screen=() if as_it_is else tuple(order),
        warnings=(*film.warnings, *warnings),
    )


def with_kept_replays(film: Film, kept: Sequence[tuple[Shot, float]]) -> Film:
    """Put back replays that the artist edited, each in place of the new one it overlaps most."""
    if not kept:
        return film
    timeline, replays = len(film.shots), list(film.replays)
    order = list(film.screen) or [Screening(n, s.start, s.end) for n, s in enumerate(film.shots)]
    for shot, speed in kept:
        shared = {
            number: min(shot.end, each.end) - max(shot.start, each.start) + 1
            for number, each in enumerate(replays)
            if not each.kept
        }
        if shared and shared[like := max(shared, key=shared.__getitem__)] > 0:
            replays[like] = shot
            order = [
                replace(each, story_start=shot.start, story_end=shot.end)
                if each.shot == timeline + like
                else each
                for each in order
            ]
        elif shot.start <= film.shots[-1].end and film.shots[0].start <= shot.end:
            replay = Screening(timeline + len(replays), shot.start, shot.end, speed)
            replays.append(shot)
            order.insert(_replay_position(order, replay, timeline, 0) or len(order), replay)
    return replace(film, replays=tuple(replays), screen=tuple(order) if replays else film.screen)


def _from_new_angle(
    takes: list[PlanTake], seen_from: Array, frame: int, world: SceneModel
) -> PlanTake:
    """The best take that is not from one of the positions `seen_from` [camera, 3]."""
    tracks = [each.candidate.screen.positions for each in takes]
    centre = world.actors[(*takes[0].candidate.cast, 0)[0]].core[frame]
    middles = np.array([each[len(each) // 2] for each in tracks]) - centre
    apart = degrees_between(middles[:, None], seen_from - centre).min(axis=1, initial=180)
    repeats = SAME_ANGLE_COST * ramp(apart, *SAME_ANGLE_DEG)
    return takes[int(np.argmin([t.cost for t in takes] + repeats))]


def _running_order(listed: list[Screening], timeline: list[Screening]) -> list[Screening]:
    """The plan's shots as it lists them, with the director's own wherever they belong."""
    order = [each for each in listed if each.shot < len(timeline)]
    planned = {each.shot for each in order}
    last = max(planned, default=-1)
    for fill in (each for each in timeline if each.shot not in planned):
        numbers = [each.shot for each in order]
        if fill.shot > last:
            order.append(fill)
        elif fill.shot:
            order.insert(numbers.index(fill.shot - 1) + 1, fill)
        else:
            order.insert(numbers.index(min(planned)), fill)
    for row, insert in enumerate(listed):
        if insert.shot >= len(timeline):
            earliest = order.index(listed[row - 1]) + 1 if row else 0
            following = next((e for e in listed[row + 1 :] if e.shot < len(timeline)), None)
            latest = order.index(following) if following else len(order)
            position = _replay_position(order, insert, len(timeline), earliest)
            order.insert(min(position, max(latest, earliest)), insert)
    return order


def _replay_position(
    order: list[Screening], replay: Screening, timeline: int, earliest: int
) -> int:
    """The index in `order`, from `earliest` on, by which the replayed action has been shown."""
    middle = (replay.story_start + replay.story_end) // 2
    for row, each in enumerate(order):
        if (
            row >= earliest
            and each.shot < timeline
            and each.story_start <= middle <= each.story_end
        ):
            while row + 1 < len(order) and (
                order[row + 1].shot >= timeline
                or order[row].story_end < replay.story_end - UNSEEN_TAIL_FRAMES
            ):
                row += 1
            return row + 1
    return earliest


def _instant_replays(
    situations: Situations, settings: Settings, inserts: Sequence[TimedShot]
) -> list[TimedShot]:
    """Planned shots for the highest-scoring key moments that no insert shows already."""
    world, motions, timed_shots = situations.world, situations.tree.motions, list[TimedShot]()
    for leaf in sorted(situations.tree.moments, key=lambda leaf: -leaf.score):
        event = leaf.event
        start = max(min(event.start, event.peak - world.count(BEFORE_S)), 0)
        span = range(start, min(event.peak + world.count(AFTER_S), len(world.frames)))
        doer = motions[event.actors[0]]
        done = any(overlap(span, timed.frames) for timed in (*inserts, *timed_shots))
        if len(timed_shots) < settings.replays and not done and event.kind != "meet":
            others = [
                a for a in event.actors[1:2] if doer.near(motions[a], event.peak, TOGETHER_SIZES)
            ]
            company = situations.piles.get(others[0], others) if others else ()
            subjects = tuple(world.actors[a].name for a in dict.fromkeys((doer.index, *company)))
            note = f"Replay: {event.describe(situations.tree.names)}"
            shot = PlannedShot(
                (Fragment(subjects=subjects),),
                speed=settings.replay_speed,
                replay=True,
                note=note,
                where={"": note},
            )
            timed_shots.append(TimedShot(shot, (span,)))
    return sorted(timed_shots, key=lambda timed: timed.frames.start)
