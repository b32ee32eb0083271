"""Tracks for a group that stays where it is put. Its brain runs, and nothing is steered."""

from __future__ import annotations

import numpy as np

from ...core.behaviour_tree import TreeRunner
from ...core.progress import Progress, Work
from ...maths.arrays import Array, wrap_angle
from ...maths.random_streams import random_stream
from ...maths.raster import to_complex
from ...model.brain import FACTS, Brain
from ...model.site import Site
from ...model.tracks import ACTIONS, Tracks
from ...navigation.flow_field import UNREACHABLE
from ..cues import Cueing
from ..spawn.groups import Muster
from .locomotion import LOOK_AGAIN, TURN_RATE, TURN_S, TURNED

THINK_S = 0.25
SWIVEL = np.radians(40)  # as far as one can turn in a seat
IN_FRONT_M = 0.3  # of its seat, for one who never sits


def stand(site: Site, muster: Muster, brain: Brain) -> Work[Tracks]:
    group, discs, fps = muster.group, muster.layout.discs, float(site.fps)
    count, frames = len(discs), len(site.frames)
    traits = random_stream(group.seed, group.name, "traits").random((count, 6)).T
    moods, runner = random_stream(group.seed, group.name, "moods"), TreeRunner(brain.tree, count)
    facts = dict.fromkeys(FACTS, np.zeros(count)) | {"temper": traits[0], "mood": traits[1]}
    facts["goal_distance"] = facts["threat_distance"] = np.full(count, UNREACHABLE)
    mood_ends, facing = 5 * traits[2], muster.layout.facing
    quirks = (2 * traits[3] - 1) * (0.2 if group.layout == "scatter" and not group.seats else 0.05)
    home = np.where(facing == 0, 2 * np.pi * traits[5], np.angle(facing))
    threat = site.places.get(group.threat)
    face = site.places.get(group.face) or threat
    headings = np.empty((frames, count), np.float32)
    actions, doing = np.empty((frames, count), np.uint8), np.zeros(count, np.uint8)
    wanted, heading, turning, thought = home, home, np.zeros(count, bool), -1
    cueing = Cueing(site, group, count)
    for frame in range(frames):
        seconds = frame / fps
        if thought < (thought := int(seconds / THINK_S)):
            yield Progress("Placing the crowd", frame / frames)
            changed = mood_ends < seconds
            facts["mood"][changed] = moods.random(changed.sum())
            mood_ends[changed] = seconds + moods.uniform(2, 7, changed.sum())
            facts["time"] = np.full(count, seconds)
            if threat:
                facts["threat_distance"] = np.abs(to_complex(threat.centre(frame)) - discs.places)
            doing[:] = 0
            for act in runner.step(facts, THINK_S):
                if act.name in ACTIONS:
                    doing[act.agents] = ACTIONS.index(act.name)
            if face and (frame == 0 or len(face.centres) > 1):
                wanted = np.angle(to_complex(face.centre(frame)) - discs.places) + quirks
        actions[frame], aim = doing, wanted
        if cueing.calls:
            orders = cueing.orders(seconds, discs.places, discs.z)
            # One can look round without getting up.
            looking = np.array([call.cue.do == "look" for call in cueing.calls] + [True])
            actions[frame] = np.where(looking[orders.calls], doing, orders.actions)
            aim = np.where(orders.looks != 0, np.angle(orders.looks), aim)
        if group.seats:
            aim = home + np.clip(wrap_angle(aim - home), -SWIVEL, SWIVEL)
        heading, turning = (aim, turning) if frame == 0 else _turn(heading, aim, turning, fps)
        headings[frame] = heading
    return muster.tracks(
        _places(site, muster, headings, bool((actions == ACTIONS.index("sit")).any())),
        headings,
        actions,
    )


def _turn(heading: Array, aim: Array, turning: Array, fps: float) -> tuple[Array, Array]:
    turn = wrap_angle(aim - heading)
    turning = np.abs(turn) > np.where(turning, TURNED / 3, LOOK_AGAIN / 2)
    return heading + turning * np.clip(turn / TURN_S, -TURN_RATE, TURN_RATE) / fps, turning


def _places(site: Site, muster: Muster, headings: Array, sits: bool) -> Array:
    discs = muster.layout.discs
    flat, z = discs.places[None], discs.z
    if muster.group.seats:  # the root is under the feet, and the hips must be over the seat
        laps = np.array([build.lap if sits else IN_FRONT_M for build in muster.builds])
        turns = headings[:1] if (headings == headings[0]).all() else headings
        flat = flat + laps[muster.characters] * muster.scales * np.exp(1j * turns)
    else:
        z = site.floor(muster.group).under(np.c_[discs.places.real, discs.places.imag, z])
    places = np.stack([flat.real, flat.imag, np.broadcast_to(z, flat.shape)], -1, dtype=np.float32)
    return np.broadcast_to(places, (*headings.shape, 3))
