"""The cost terms of whom a shot shows: interest, dialogue and key moments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ...maths.arrays import Array, degrees_between, flat, from_bearing, ramp
from ..actors.motion import ActorMotion
from ..camera.framing import EXTENT_POINTS
from ..events.event_tree import EventTree
from ..events.idiom_facts import MAX_IN_GROUP, Situations
from .camera_views import CameraViews
from .terms import Costs, cost

TALKING_BACK, TALKING_BACK_DEG = 0.7, (85, 120)  # of a speaker's interest, lost from behind
MOMENT_REACH_S = 0.4  # either side of its peak
# The shares of a moment that are lost if the shot is loose, or lacks the other actor.
LOOSE_MOMENT, LOOSE_FILL, PARTNERLESS_MOMENT, TINY_EXTENT = 0.3, (0.75, 0.3), 0.25, (0.12, 0.09)
DISTANT_MOMENT, DISTANT_EXTENT = 0.2, (0.4, 0.2)  # likewise, for a character who is far off


def attention(
    views: CameraViews, situations: Situations, cuts: Array, shown: Sequence[ActorMotion]
) -> Costs:
    """The interest of the actors who are `shown`, against the most that anyone has."""
    interest, framing = situations.interest[cuts], views.framing
    if not shown:
        yield cost("nobody_shown", interest.max(axis=1) > 0)
        return
    sampled, values = np.searchsorted(situations.frames, framing.frames), []
    for motion in shown:
        talking = situations.facts["gesturing"][sampled, motion.index]
        back = ramp(framing.degrees_off_facing(views.positions, motion), *TALKING_BACK_DEG)
        values.append(interest[:, motion.index] * (1 - TALKING_BACK * talking * back))
    yield _wrong_subject(values, interest)


def _wrong_subject(values: list[Array], interest: Array) -> tuple[str, Array]:
    # Half for the cast as a whole, and a quarter each for the best of them and for the subject.
    value = np.mean(values, axis=0) / 2 + np.max(values, axis=0) / 4 + values[0] / 4
    return cost("wrong_subject", 1 - value / np.maximum(interest.max(axis=1), 1e-6))


def least_costs(situations: Situations, shown: Sequence[int]) -> Array:
    """[cut point]: what a shot of these actors costs in the story, wherever its camera is."""
    interest, fps = situations.interest, situations.world.rate
    if shown:
        costs = _wrong_subject([interest[:, actor] for actor in shown], interest)[1]
    else:
        costs = cost("nobody_shown", interest.max(axis=1) > 0)[1]
    for moment in situations.tree.moments:
        if moment.event.actors[0] not in shown:
            near = moment.event.peak + fps * MOMENT_REACH_S * np.array((-1, 1))
            costs[slice(*situations.frames.searchsorted(near))] += cost(
                "moment_elsewhere", moment.score
            )[1]
    return costs


def dialogue(views: CameraViews, situations: Situations, cuts: Array) -> Costs:
    """A face that acts is seen from the front, and a wide holds all who take part."""
    framing, facts = views.framing, situations.facts
    subject = framing.subject
    wide = facts["dialogue.wide"][cuts, subject.index]
    on, reacts = (facts[f"dialogue.{name}"][cuts, subject.index] for name in ("on", "reaction"))
    acts = (on & ~wide & ~facts["moment"][cuts, subject.index]) | reacts
    if subject.actor.head and acts.any():
        frames, partners = framing.frames, situations.partner[cuts, subject.index]
        toward, gazes = (
            flat(views.positions - subject.place[frames]),
            from_bearing(subject.actor.gaze[frames]),
        )
        off = degrees_between(toward, gazes)
        yield cost("eyes_lost", off, acts)
        yield cost("into_lens", off, acts * (partners >= 0))
        lines = situations.places[cuts, partners] - subject.place[frames]
        sides = [np.cross(toward, each)[..., 2] > 0 for each in (gazes, lines)]
        yield cost("wrong_eyeline", sides[0] != sides[1], acts * (partners >= 0))
    if wide.any():
        for each in framing.framed:
            talks = wide & facts["gesturing"][cuts, each.index]
            yield cost("line_from_behind", framing.degrees_off_facing(views.positions, each), talks)
        others = np.minimum(facts["cast"][cuts, subject.index], MAX_IN_GROUP) - 1
        yield cost(
            "unestablished",
            np.maximum(others - len(framing.framed) + 1, 0) / np.maximum(others, 1),
            wide,
        )


def key_moments(views: CameraViews, tree: EventTree, visible: Mapping[int, Array]) -> Costs:
    """A key moment must be seen, at a good size, and with the actor that it happens to.

    `visible` is [camera, sample] for each actor in the shot.
    """
    frames, fps = views.framing.frames, tree.world.rate
    for moment in tree.moments:
        (doer, *others), peak = moment.event.actors, moment.event.peak
        if not frames[0] - fps < peak < frames[-1] + fps:
            continue
        near = np.abs(frames / fps - peak / fps) <= MOMENT_REACH_S
        if doer not in visible:
            yield cost("moment_elsewhere", near, moment.score)
        elif near.any():
            actor, lost = tree.world.actors[doer], LOOSE_MOMENT * ramp(views.aim.fill, *LOOSE_FILL)
            if others:
                lost += PARTNERLESS_MOMENT * np.logical_not(visible.get(others[0], False))
            extent = views.extent(actor, frames, EXTENT_POINTS) / min(1, actor.size)
            lost += DISTANT_MOMENT * ramp(extent, *DISTANT_EXTENT) * bool(actor.head)
            lost = np.where(visible[doer], np.maximum(lost, ramp(extent, *TINY_EXTENT)), 1)
            yield cost("moment_unclear", near * lost, moment.score)
