"""Tracks for a group that stands or sits throughout, and so needs no steering."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...core.behaviour_tree import TreeRunner
from ...core.progress import Progress, Work
from ...maths.arrays import Array, wrap_angle
from ...maths.raster import to_complex
from ...model.brain import FACTS
from ...model.site import Site
from ...model.tracks import ACTIONS, SEAT_CM, Tracks, in_centimetres
from ...navigation.flow_field import UNREACHABLE
from ..cues import CueScheduler
from ..spawn.groups import SpawnedGroup
from .animal_steering import pivot_rates
from .locomotion import LOOK_AGAIN_RAD, TURN_RAD_PER_S, TURN_S, TURNED_RAD
from .personalities import FACING_ERROR_RAD, Personalities

THINK_S = 0.25
MAX_SEAT_TURN_RAD = np.radians(40)  # as far as one can turn in a seat
IN_FRONT_M = 0.3  # of its seat, for one who never sits
ORDERLY_FACING_ERROR_RAD = 0.05  # in seats and formations


def stand(site: Site, spawned: SpawnedGroup) -> Work[Tracks]:
    """Tracks for a stationary group: the brain and cues run, and there is no steering."""
    group, discs, fps = spawned.group, spawned.layout.discs, float(site.fps)
    count, frames = len(discs), len(site.frames)
    traits, runner = Personalities(spawned), TreeRunner(spawned.brain.tree, count)
    facts = dict.fromkeys(FACTS, np.zeros(count)) | {"temper": traits.temper, "mood": traits.mood}
    for far in ("goal_distance", "threat_distance", "since_errand"):
        facts[far] = np.full(count, UNREACHABLE)
    facing, scattered = spawned.layout.facing, group.layout == "scatter" and not group.seats
    errors = traits.bias * (FACING_ERROR_RAD if scattered else ORDERLY_FACING_ERROR_RAD)
    home = np.where(facing == 0, traits.heading, np.angle(facing))
    threat = site.places.get(group.threat)
    face = site.places.get(group.face) or threat
    headings = np.empty((frames, count), np.float32)
    actions, doing = np.empty((frames, count), np.uint8), np.zeros(count, np.uint8)
    wanted, heading, turning, thought = home, home, np.zeros(count, bool), -1
    cues = CueScheduler(site, group, count)
    lengths = np.array([spec.length for spec in spawned.specs])[spawned.characters]
    fastest = np.minimum(pivot_rates(lengths), TURN_RAD_PER_S)
    for frame in range(frames):
        seconds = frame / fps
        if thought < (thought := int(seconds / THINK_S)):
            yield Progress("Placing the crowd", frame / frames)
            traits.update_moods(seconds)
            facts["time"] = np.full(count, seconds)
            if threat:
                facts["threat_distance"] = np.abs(to_complex(threat.centre(frame)) - discs.places)
            doing[:] = 0
            for act in runner.step(facts, THINK_S):
                if act.name in ACTIONS:
                    doing[act.agents] = ACTIONS.index(act.name)
            if face and (frame == 0 or len(face.centres) > 1):
                wanted = np.angle(to_complex(face.centre(frame)) - discs.places) + errors
        actions[frame], aim = doing, wanted
        if cues.firings:
            orders = cues.orders(seconds, discs.places, discs.z)
            # One can look round without getting up.
            looking = np.array([firing.cue.do == "look" for firing in cues.firings] + [True])
            actions[frame] = np.where(looking[orders.firings], doing, orders.actions)
            aim = np.where(orders.looks != 0, np.angle(orders.looks), aim)
        if group.seats:
            aim = home + np.clip(wrap_angle(aim - home), -MAX_SEAT_TURN_RAD, MAX_SEAT_TURN_RAD)
        if frame:
            turn = wrap_angle(aim - heading)
            turning = np.abs(turn) > np.where(turning, TURNED_RAD / 3, LOOK_AGAIN_RAD / 2)
            aim = heading + turning * np.clip(turn / TURN_S, -fastest, fastest) / fps
        headings[frame] = heading = aim
    sits = bool((actions == ACTIONS.index("sit")).any())
    tracks = spawned.tracks(_standing_places(site, spawned, headings, sits), headings, actions)
    if sits and (heights := spawned.layout.seat_heights) is not None:
        return replace(
            tracks, channels={SEAT_CM: np.broadcast_to(in_centimetres(heights), actions.shape)}
        )
    return tracks


def _standing_places(site: Site, spawned: SpawnedGroup, headings: Array, sits: bool) -> Array:
    discs = spawned.layout.discs
    flat, z = discs.places[None], discs.z
    if spawned.group.seats:  # the root is under the feet, and the hips must be over the seat
        offsets = np.array([spec.seat_offset if sits else IN_FRONT_M for spec in spawned.specs])
        turns = headings[:1] if (headings == headings[0]).all() else headings
        flat = flat + offsets[spawned.characters] * spawned.scales * np.exp(1j * turns)
    else:
        z = site.floor(spawned.group).under(np.c_[discs.places.real, discs.places.imag, z])
    places = np.stack([flat.real, flat.imag, np.broadcast_to(z, flat.shape)], -1, dtype=np.float32)
    return np.broadcast_to(places, (*headings.shape, 3))
