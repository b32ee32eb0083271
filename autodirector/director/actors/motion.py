"""Measures of an actor's motion over the frames, shared by detectors and cameras.

Thresholds are relative, so that they suit a body of any size. Constants that end in `_SIZES` are
multiples of `Actor.size`, and those in `_GAIT` are multiples of `ActorMotion.natural_speed`.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...maths.arrays import Array, flat, from_bearing, length, runs, transform, unit
from ...maths.boxes import to_box_space
from ...maths.filters import derivative, smooth
from ...model.actor import Actor
from ...model.scene_model import SceneModel
from .teleports import find_discontinuities


class Debounce(NamedTuple):
    """Finds the runs of a flag [frame], joined across short gaps and without the brief ones."""

    bridge_s: float = 0
    min_s: float = 0

    def spans(self, flags: Array, world: SceneModel) -> list[range]:
        bridge = world.count(self.bridge_s) if self.bridge_s else 0
        return runs(flags, bridge, world.count(self.min_s))

    def mask(self, flags: Array, world: SceneModel) -> Array:
        return mask_of(self.spans(flags, world), len(flags))


GRAVITY = 9.81
PERSON_M = 1.75
MOVING_GAIT, FAST_GAIT = 0.09, 0.58  # a person walks at about 0.3 and runs at 0.9
JOURNEY, MIN_JOURNEY_SIZES = Debounce(bridge_s=0.4, min_s=0.4), 0.5
# Sigmas of Gaussian blurs: over the sway of a step, over a capture's noise, and so on.
SWAY_BLUR_S, NOISE_BLUR_S, LIVELINESS_BLUR_S, TREAD_BLUR_S = 0.2, 0.04, 0.3, 0.25
EYE_SIZES, HIPS_SIZES = 0.92, 0.5  # their usual heights in a standing figure
ANKLE_SIZES = 0.065  # no joint is higher than this when it rests on the ground
LIVELINESS_POINTS = 8  # of the surface, for an actor with no hands


def mask_of(spans: list[range], frames: int) -> Array:
    """[frame]: whether it is in any of the spans."""
    flags = np.zeros(frames, bool)
    for span in spans:
        flags[span.start : span.stop] = True
    return flags


class ActorMotion:
    """One actor's smoothed track, speed and posture, each computed when first asked for."""

    def __init__(self, world: SceneModel, index: int) -> None:
        self.world, self.index = world, index
        self.actor: Actor = world.actors[index]
        # Bodies of different sizes move alike at speeds that go with the root of their size.
        self.natural_speed = float(np.sqrt(GRAVITY * self.actor.size))
        self.continuous_spans = [slice(None)]  # `derivative` and `place` filter each by itself

    def blur(self, values: Array, seconds: float) -> Array:
        """A Gaussian blur of values [frame, ...], with a sigma of `seconds`."""
        return smooth(values, seconds * self.world.rate)

    def derivative(self, values: Array) -> Array:
        """The change per second of values [frame, ...]."""
        fps = self.world.rate
        return np.concatenate([derivative(values[span], fps) for span in self.continuous_spans])

    @cached_property
    def place(self) -> Array:
        """[frame, 3]: its track without the sway of each step."""
        tracks = [self.actor.core[span] for span in self.continuous_spans]
        sigma = SWAY_BLUR_S * self.world.rate
        return np.concatenate([smooth(track, sigma, keep_slope=True) for track in tracks])

    @cached_property
    def velocity(self) -> Array:
        """[frame, 3], in metres a second over whatever carries it; zero while it is hidden."""
        result: Array = self.derivative(self.place) * self.actor.present[:, None]
        if (carrier := self.actor.carrier) is not None:  # to be carried is not to walk
            local = smooth(
                to_box_space(carrier, self.actor.core),
                SWAY_BLUR_S * self.world.rate,
                keep_slope=True,
            )
            result = transform(carrier, self.derivative(local)) - carrier[..., 3]
        return result

    @cached_property
    def speed(self) -> Array:
        """[frame]: along the ground, or for a prop in any direction."""
        return length(self.velocity if self.actor.is_prop else flat(self.velocity))

    @cached_property
    def gait(self) -> Array:
        """[frame]: its speed over its natural speed, which is a Froude number."""
        return self.speed / self.natural_speed

    @cached_property
    def journeys(self) -> list[range]:
        """The spans of frames in which it travels, and does not just shift on the spot."""
        spans = JOURNEY.spans(self.gait > MOVING_GAIT, self.world)
        least, carrier = MIN_JOURNEY_SIZES * self.actor.size, self.actor.carrier
        track = self.place if carrier is None else to_box_space(carrier, self.place)
        return [s for s in spans if length(np.ptp(track[s.start : s.stop], axis=0)) > least]

    @cached_property
    def moving(self) -> Array:
        """[frame]: whether it is on a journey."""
        return mask_of(self.journeys, len(self.gait))

    @cached_property
    def forward(self) -> Array:
        """[frame, 3]: the unit vector that it faces along."""
        return from_bearing(self.actor.facing)

    @cached_property
    def stature(self) -> Array:
        """[frame]: how high it holds its head, where 1 is standing."""
        actor = self.actor
        result: Array = (actor.eye[:, 2] - actor.low[:, 2]) / (EYE_SIZES * actor.size)
        return result

    @cached_property
    def extremity_speed(self) -> Array:
        """[frame]: the speed of its hands, or else its surface, about its core, in sizes/s."""
        actor = self.actor
        limbs = actor.limbs
        points = limbs.hands if limbs else actor.hull.points(slice(None), LIVELINESS_POINTS)
        own = self.blur((points - actor.core[:, None]) / actor.size, NOISE_BLUR_S)
        speeds = length(derivative(own, self.world.rate)).max(axis=1)
        return self.blur(speeds, LIVELINESS_BLUR_S) * actor.present

    @cached_property
    def hand_speed(self) -> Array:
        """[frame]: its liveliness, less what comes of turning round."""
        if not (limbs := self.actor.limbs):
            return self.extremity_speed
        hands = self.blur(self.in_body_space(limbs.hands, self.actor.core), NOISE_BLUR_S)
        speeds = self.blur(length(self.derivative(hands)).max(axis=1), LIVELINESS_BLUR_S)
        return np.minimum(speeds, self.extremity_speed)

    def near(self, other: ActorMotion, frame: int, sizes: float) -> bool:
        """Whether the two actors' centres are closer than `sizes` times the other's size."""
        gap = length(self.actor.core[frame] - other.actor.core[frame])
        return bool(gap < sizes * other.actor.size)

    def in_body_space(self, points: Array, origin: Array) -> Array:
        """Points [frame, point, 3] as ahead, left and up of an origin [frame, 3], in sizes."""
        offsets = (points - origin[:, None]) / self.actor.size
        ahead, left = self.forward[:, None], from_bearing(self.actor.facing + np.pi / 2)[:, None]
        parts = [(offsets * ahead).sum(axis=2), (offsets * left).sum(axis=2), offsets[..., 2]]
        return np.stack(parts, axis=2)


def measure_motions(world: SceneModel) -> list[ActorMotion]:
    return [ActorMotion(world, index) for index in range(len(world.actors))]


class BodyMotion(ActorMotion):
    """Adds measures of the limbs, for detectors. No filter here reaches across a teleport."""

    def __init__(self, world: SceneModel, index: int, core: Array | None = None) -> None:
        """`core` [frame, 3] is a point of it to measure by, in place of its own."""
        super().__init__(world, index)
        if core is not None:
            self.actor = replace(self.actor, core=core)
        edges = [0, *find_discontinuities(self.actor, world.rate), len(self.actor.core)]
        self.continuous_spans = [slice(*ends) for ends in pairwise(edges)]

    def is_continuous(self, start: int, end: int) -> bool:
        """Whether it is present, with no teleport, from one frame to another."""
        whole = not any(start < span.start <= end for span in self.continuous_spans[1:])
        return whole and bool(self.actor.present[max(start, 0)])

    @cached_property
    def heading(self) -> Array:
        """[frame, 3]: the unit vector that it travels along."""
        return unit(self.velocity)

    @cached_property
    def sole(self) -> Array:
        """[frame]: the height of its lowest point, ignoring a sword or a hem that dips lower."""
        actor, ankle = self.actor, ANKLE_SIZES * self.actor.size
        if not actor.limbs:
            return actor.low[:, 2]
        ends = np.c_[actor.limbs.feet[..., 2], actor.limbs.hands[..., 2], actor.core[:, 2]]
        lowest = np.minimum(ends.min(axis=1), actor.eye[:, 2] - ankle)
        return np.maximum(actor.low[:, 2], lowest - ankle)

    @cached_property
    def hips(self) -> Array:
        """[frame]: how high a figure holds its hips, where 1 is standing."""
        result: Array = (self.actor.core[:, 2] - self.sole) / max(self.actor.hip_height, 1e-6)
        return result

    @cached_property
    def erect(self) -> Array:
        """[frame]: 1 with its head above its hips, and 0 with its back level."""
        return unit(self.actor.eye - self.actor.core)[:, 2]

    @cached_property
    def hands(self) -> Array:
        """[frame, side, 3]: ahead, left and up of the chest, in sizes."""
        assert self.actor.limbs
        return self.in_body_space(self.actor.limbs.hands, self.actor.limbs.chest)

    @cached_property
    def feet(self) -> Array:
        """[frame, side, 3]: ahead, left and up of the hips, in sizes."""
        assert self.actor.limbs
        return self.in_body_space(self.actor.limbs.feet, self.actor.core)

    @cached_property
    def leg_gait(self) -> Array:
        """[frame]: like `gait`, but from the lower foot's speed relative to the hips."""
        assert self.actor.limbs
        offsets = self.actor.limbs.feet - self.actor.core[:, None]
        lower = offsets[..., 2].argmin(axis=1)
        passing = flat(self.derivative(offsets))[np.arange(len(lower)), lower]
        # Legs swing as pendulums do, so short ones make the same gait at a lower speed.
        legs = np.sqrt(min(self.actor.hip_height / (HIPS_SIZES * self.actor.size), 1))
        result: Array = length(self.blur(passing, TREAD_BLUR_S)) / (legs * self.natural_speed)
        return result

    def floor_below(self, points: Array, reach: float) -> Array:
        """[point]: the height of the set within `reach` under each, or minus infinity."""
        drops = self.world.solid.cast(points, points - (0, 0, reach)).distances
        result: Array = points[:, 2] - drops
        return result
