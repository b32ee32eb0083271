"""Makes a crowd something to film: a few of its agents, and the mass of it, stand in as actors."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...core.progress import Work
from ...maths.arrays import UP, Array, dot, from_bearing, length, ramp
from ...maths.filters import smooth
from ...maths.random_streams import random_stream
from ...model.actor import Actor
from ...model.scene_model import CrowdExtras, SceneModel
from ...model.settings import Settings
from ...model.shots import Shot
from ...model.style import Style
from ...spatial.occlusion import CrowdOccluders, OcclusionQuery
from ..actors.crowd_proxies import as_face, as_mass
from ..actors.motion import measure_motions
from .analysis import analyse_scene
from .event_tree import EventTree

NEIGHBOURHOOD, AUDITIONS, MAX_FACES = 400, 40, 16
OPENING_S, CUTAWAY_S, REACTS_AFTER_S, WORTH_A_REACTION = 3.0, 2.0, 0.9, 2.2
AWAY_FROM_ACTORS = 0.15  # the most of a film with actors that goes to the crowd


@dataclass(frozen=True)
class Cutaway:
    """A stretch in which the crowd has the camera."""

    frames: range
    whole: bool = False  # the mass, and not a face
    reacts: bool = False


def _with_crowd(
    take: SceneModel, tree: EventTree | None, settings: Settings
) -> tuple[SceneModel, Array]:
    """The take with its stand-ins last, and [frame, stand-in] how each is called for: 0 not at
    all, 1 in its turn, and 2 as a reaction. `tree` is None if the take has no actors."""
    extras, frames = take.extras, len(take.frames)
    assert extras
    random = random_stream(settings.seed, "faces")
    stand_ins: dict[tuple[bool, int], Actor] = {}
    calls: dict[tuple[bool, int], Array] = {}
    for turn in _cutaways(tree, settings) if tree else _rounds(take, settings):
        middle = turn.frames[len(turn.frames) // 2]
        near = _neighbourhood(
            extras, middle, _centre(extras, None if turn.whole else tree, middle, random)
        )
        faces = [agent for whole, agent in stand_ins if not whole]
        if turn.whole:
            key = next(
                (key for key in stand_ins if key[0] and key[1] in near[:80]), (True, near[0])
            )
        else:
            tried = np.array(faces) if len(faces) >= MAX_FACES else near
            key = False, _audition(take, turn, tried, faces, random)
        if key not in stand_ins:
            stand_ins[key] = as_mass(take, near, middle) if turn.whole else as_face(take, key[1])
            calls[key] = np.zeros(frames, int)
        calls[key][turn.frames.start : turn.frames.stop] = 1 + turn.reacts
    radii = extras.radii.copy()
    radii[[agent for whole, agent in stand_ins if not whole]] = 0  # their boxes block instead
    take = replace(
        take, actors=(*take.actors, *stand_ins.values()), extras=replace(extras, radii=radii)
    )
    return take, np.array(list(calls.values()), int).reshape(-1, frames).T


def _give_turns(tree: EventTree, calls: Array) -> None:
    """Each stand-in outdoes the actors in its turn, and is nobody otherwise."""
    first = len(tree.motions) - calls.shape[1]
    best = tree.interest[:, :first].max(axis=1, initial=0.4, keepdims=True)
    tree.interest[:, first:] = 2.2 * best * (calls > 0)
    tree.reacting[:, first:] = calls == 2


def without_crowd_proxies(shot: Shot, take: SceneModel) -> Shot:
    """They are no objects of the scene, so a shot has them as its agents and not its subjects."""
    extra = {actor.name for actor in take.actors if actor.extra}
    agents = tuple(name for name in shot.subjects if name in extra)
    actors = tuple(name for name in shot.subjects if name not in extra)
    about_them = bool(agents) and shot.subjects[0] in extra and not shot.kept
    if any(actor.extra == "mass" and actor.name in agents for actor in take.actors):
        shot, agents = replace(shot, size="extreme_long"), ()
    return replace(shot, subjects=() if about_them else actors, agents=agents)


def _cutaways(tree: EventTree, settings: Settings) -> list[Cutaway]:
    """The mass to open on, a reaction to each big moment, and a face now and again."""
    take, frames = tree.take, np.arange(len(tree.take.frames))
    long = take.count(max(CUTAWAY_S, settings.min_shot_s))
    busy = np.zeros(len(frames), bool)
    for leaf in tree.moments:
        busy |= (frames > leaf.event.peak - take.count(1.5)) & (
            frames < leaf.event.peak + take.count(REACTS_AFTER_S)
        )
    big = sorted(
        (leaf for leaf in tree.moments if leaf.score >= WORTH_A_REACTION),
        key=lambda leaf: -leaf.score,
    )
    wishes = [
        (leaf.event.peak + take.count(REACTS_AFTER_S + wait), True)
        for leaf in big
        for wait in (0, 1, 2)
    ]
    opening = range(take.count(max(OPENING_S, settings.min_shot_s)))
    lulls = smooth(tree.interest.max(axis=1), long / 2)[long // 2 :: take.count(0.5)]
    wishes += [(int(row) * take.count(0.5), False) for row in np.argsort(lulls, kind="stable")]
    turns: list[Cutaway] = []
    if len(opening) <= AWAY_FROM_ACTORS * len(frames) and not busy[: len(opening)].any():
        turns.append(Cutaway(opening, whole=True))
    busy[: 2 * len(opening)] = True
    for start, reacts in wishes:
        allowed = (len(turns) + 1) * long <= AWAY_FROM_ACTORS * len(frames) * (1.4 if reacts else 1)
        if allowed and start + long <= len(frames) and not busy[start : start + long].any():
            turns.append(Cutaway(range(start, start + long), reacts=reacts))
            busy[max(start - 2 * long, 0) : start + 3 * long] = True
    return turns


def _rounds(take: SceneModel, settings: Settings) -> list[Cutaway]:
    """With nobody else to film: the mass, two faces, and the mass again."""
    count = max(round(len(take.frames) / take.count(settings.typical_shot_s)), 1)
    edges = np.linspace(0, len(take.frames), count + 1).astype(int).tolist()
    return [Cutaway(range(edges[n], edges[n + 1]), whole=n % 3 == 0) for n in range(count)]


def _centre(
    extras: CrowdExtras, tree: EventTree | None, frame: int, random: np.random.Generator
) -> Array:
    """Where the action is, or else a place where the crowd is thick."""
    if tree:
        result: Array = tree.take.actors[int(tree.interest[frame].argmax())].core[frame]
        return result
    some = extras.places[frame, random.permutation(len(extras.radii))[:NEIGHBOURHOOD]]
    gaps = np.sort(length(some[:12, None] - some), axis=1)[:, : max(len(some) // 4, 2)]
    thickest: Array = some[gaps.mean(axis=1).argmin()]
    return thickest


def _neighbourhood(extras: CrowdExtras, frame: int, centre: Array) -> Array:
    return np.argsort(length(extras.places[frame] - centre), kind="stable")[:NEIGHBOURHOOD]


def _audition(
    take: SceneModel, turn: Cutaway, agents: Array, used: list[int], random: np.random.Generator
) -> int:
    """One who can be seen from the front all through the turn, with others behind."""
    extras = take.extras
    assert extras
    frames = np.linspace(turn.frames[0], turn.frames[-1], 4).astype(int)
    about = replace(
        extras,
        places=extras.places[frames][:, agents],
        radii=extras.radii[agents],
        heights=extras.heights[agents],
    )
    rows = np.unique(np.linspace(0, min(len(agents), 3 * AUDITIONS) - 1, AUDITIONS).astype(int))
    heights, places = about.heights[rows, None], about.places[:, rows]
    headings = extras.headings[frames][:, agents[rows]]
    heads, clear = places + UP * 0.9 * heights, []
    for swing in (-0.7, -0.25, 0.25, 0.7):
        way = from_bearing(headings + swing)
        starts, ends = (heads + way * reach * heights for reach in (0.35, 1.9))
        starts, ends = (starts - UP * 0.15 * heights).reshape(-1, 3), ends.reshape(-1, 3)
        blocked = CrowdOccluders(about).blocks(np.repeat(np.arange(4), len(rows)), starts, ends)
        clear.append(~(blocked | np.isfinite(take.solid.hits(starts, ends))).reshape(4, -1))
    offsets = about.places[2, None] - places[2, :, None]
    behind = (dot(offsets, from_bearing(headings[2])[:, None]) < 0) & (
        length(offsets) < 5 * heights
    )
    acts = extras.actions[frames][:, agents[rows]]
    scores = np.sort(np.mean(clear, axis=1), axis=0)[-2:].sum(axis=0) + 0.5 * ramp(
        behind.sum(axis=1), 0, 8
    )
    scores += (
        0.3 * acts.any(axis=0) - 0.4 * np.ptp(headings, axis=0) - 0.6 * np.isin(agents[rows], used)
    )
    scores += 0.3 * ramp(length(places[-1] - places[0]), 0, 1.5) + random.uniform(
        0, 0.15, len(rows)
    )
    return int(agents[rows[scores.argmax()]])


def analyse_with_crowd(
    take: SceneModel, style: Style, settings: Settings
) -> Work[tuple[EventTree, OcclusionQuery]]:
    """As `read_take`, with the stand-ins. Nothing that they do counts as an event."""
    tree = None
    if take.actors:
        tree, sight = yield from analyse_scene(take, style, settings.seed)
        if not (take.extras and settings.film_crowd):
            return tree, sight
    starring = any(actor.weight > 0 for actor in take.actors)
    take, calls = _with_crowd(take, tree if starring else None, settings)
    motions = measure_motions(take)
    tree = EventTree(motions, tree.events if tree else [], style, settings.seed)
    _give_turns(tree, calls)
    return tree, OcclusionQuery(take)
