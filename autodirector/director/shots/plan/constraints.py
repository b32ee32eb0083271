"""A plan fragment's constraints on a camera, as signed errors for the solver to minimise."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....maths.arrays import Array, bearing, flat, length, wrap_angle
from ....maths.projection import project
from ....model.plan import BEARINGS_DEG, TILTS_DEG, Fragment, Point, Target
from ....model.shots import SIZE_LABELS, Setup
from ...actors.motion import ActorMotion
from ...camera.framing import AimRange, Framing, clamp_aim
from ...camera.poses import CameraPoses
from ...camera.shot_sizes import nearest_size, share_in_frame, wanted_share

MIN_HEIGHT_M, EYE_LEVEL_M = 0.25, 1.6  # above the subject's feet
AHEAD_OF_FACE_SIZES, AHEAD_OF_CORE_SIZES = 0.3, 0.7
SHOULDER_WITHIN, MAX_SHOULDER_ERROR = (1.05, 1.2), 0.2  # half frames, and the ln of the excess
# The error that counts as one: of size as a logarithm, of angles in radians, of places in metres.
TOLERANCES = {"size": 0.05, "direction": 0.035, "angle": 0.035, "heading": 0.035, "anchor": 0.02}
TOLERANCES |= {"height": 0.02, "over": 0.1, "fit": 0.01, "floor": 0.005}
MAX_TOLERANCES = 1.5  # beyond this a constraint is reported as not met


def bearings_of(direction: str | float) -> Array:
    """Radians from where the actor faces: two if the plan leaves the side open."""
    result: Array = np.radians(
        BEARINGS_DEG[direction] if isinstance(direction, str) else [direction]
    )
    return result


class PlanTargets:
    """Resolves a plan's names and points to actors and positions."""

    def __init__(self, motions: list[ActorMotion], places: Mapping[str, Point]) -> None:
        self.motions, self.places = motions, places
        self.actors = {name: motion for motion in motions for name in motion.actor.parts}
        self.actors |= {motion.actor.name: motion for motion in motions}

    def point(self, target: Target, frame: int, eye: bool = False) -> Array:
        """Its position on a frame: [3], or [2] for a point that was given with no height."""
        if isinstance(target, str) and (motion := self.actors.get(target)):
            result: Array = (motion.actor.eye if eye else motion.actor.core)[frame]
            return result
        return np.array(self.places[target] if isinstance(target, str) else target, float)


class MultiSizeFraming(Framing):
    """Several actors, each at a size of its own. The first sets the height of the frame."""

    def __init__(
        self, motions: list[ActorMotion], setup: Setup, sizes: Mapping[int, str], frames: Array
    ):
        self.parts = [
            Framing(motions, replace(setup, size=s), (a,), frames) for a, s in sizes.items()
        ]
        super().__init__(motions, self.parts[0].setup, self.parts[0].cast, frames)
        self.cast, self.framed = tuple(sizes), [motions[actor] for actor in sizes]

    def aim(self, positions: Array, half_view: Array) -> AimRange:
        lead, *others = aims = [part.aim(positions, half_view) for part in self.parts]
        turns = [
            0 * lead.ideal,
            *(wrap_angle(a.ideal - lead.ideal) + lead.ideal - a.ideal for a in others),
        ]
        least = np.max([aim.least + turn for aim, turn in zip(aims, turns, strict=True)], axis=0)
        most = np.min([aim.most + turn for aim, turn in zip(aims, turns, strict=True)], axis=0)
        yaw, pitch = (least + most)[..., 0] / 2, clamp_aim(lead.ideal, least, most)[..., 1]
        return AimRange(np.stack([yaw, pitch], axis=-1), least, most, lead.fill, 0 * lead.spare)


@dataclass(frozen=True, eq=False)
class ShotConstraints:
    """They hold on the frame `key`, except sizes, which hold at the median frame."""

    fragment: Fragment
    targets: PlanTargets
    setup: Setup
    cast: tuple[int, ...]
    key: int

    @property
    def sizes(self) -> list[tuple[Sequence[int], str]]:
        """The actors who are to be at each size. A group is measured on its largest."""
        if self.fragment.framings:
            return [((self.targets.actors[f.actor].index,), f.size) for f in self.fragment.framings]
        framed = self.cast[:1] if self.setup.cast == "over_shoulder" else self.cast
        return [(framed, self.fragment.size)] if self.fragment.size else []

    def framing(self, frames: Array) -> Framing:
        if len(self.sizes) < 2:
            return Framing(self.targets.motions, self.setup, self.cast, frames)
        sizes = {actors[0]: size for actors, size in self.sizes}
        return MultiSizeFraming(self.targets.motions, self.setup, sizes, frames)

    def actor_or_subject(self, name: str | None) -> ActorMotion:
        return self.targets.actors[name] if name else self.targets.motions[self.cast[0]]

    def errors(
        self, framing: Framing, positions: Array, angles: Array, views: Array
    ) -> dict[str, Array]:
        """The error [camera] of each constraint, for cameras [camera, frame, ...]."""
        fragment, key = self.fragment, self.key
        row = int(np.abs(framing.frames - key).argmin())
        place, (yaw, pitch) = positions[:, row], angles[:, row].T
        errors = {}
        poses = CameraPoses.aimed(positions, angles, views)
        for number, (actors, size) in enumerate(self.sizes):
            ratios = []
            for actor in (self.targets.motions[index].actor for index in actors):
                shares = share_in_frame(actor, framing.frames, poses)
                ratios.append(np.median(shares, axis=1) / wanted_share(actor, size))
            errors[f"size {number}"] = np.log(np.clip(np.max(ratios, axis=0), 1e-3, 1e3))
        if (direction := fragment.direction) is not None:
            actor = self.actor_or_subject(fragment.direction_of).actor
            wanted = bearings_of(direction)
            actual = bearing(place - actor.core[key]) - actor.facing[key]
            off = wrap_angle((actual)[:, None] - wanted)
            errors["direction"] = off[np.arange(len(off)), np.abs(off).argmin(axis=1)]
        if (angle := fragment.angle) is not None and not self.fragment.is_locked_off:
            motion = self.actor_or_subject(fragment.angle_on)
            tilt = TILTS_DEG[angle] if isinstance(angle, str) else angle
            if tilt is None or motion not in framing.framed:
                above = place - motion.actor.eye[key]
                pitch = -np.arctan2(above[:, 2], length(flat(above)))
            errors["angle"] = -pitch - np.radians(tilt or 0)
        if fragment.heading is not None and fragment.anchor is None:
            errors["heading"] = wrap_angle(yaw - np.radians(fragment.heading - 90))
        if framing.over:
            shoulder = framing.over.actor.eye[key]
            screen = project(place, poses.axes[:, row], shoulder[None])[0][:, 0] / views[:, 0]
            errors["over"] = np.log(np.maximum(np.abs(screen) / SHOULDER_WITHIN, 1)).sum(axis=1)
        for axis, value in self.pinned().items():
            errors["height" if axis == 2 else f"anchor {axis}"] = place[:, axis] - value
        return errors

    def pinned(self) -> dict[int, float]:
        """The coordinates that 'anchor' and 'height' fix, by axis."""
        anchor, height = self.fragment.anchor, self.fragment.height
        point = [] if anchor is None else self.targets.point(anchor, self.key, eye=True).tolist()
        if isinstance(anchor, str) and (motion := self.targets.actors.get(anchor)):
            # Just before the face, for its point of view without being inside it.
            ahead_sizes = AHEAD_OF_FACE_SIZES if motion.actor.head else AHEAD_OF_CORE_SIZES
            ahead = motion.actor.size * (ahead_sizes)
            point = (point + ahead * motion.forward[self.key]).tolist()
        elif isinstance(anchor, str) and point[2] < self.floor + MIN_HEIGHT_M:
            point = point[:2]  # a place on the ground
        if self.fragment.is_locked_off:
            point = [*point, self.floor + EYE_LEVEL_M][:3]
        return dict(enumerate(point)) | ({} if height is None else {2: height})

    @property
    def floor(self) -> float:
        return float(self.targets.motions[self.cast[0]].actor.low[self.key, 2])

    def size_message(self, number: int, got: str) -> str:
        actors, size = self.sizes[number]
        names = " and ".join(f"'{self.targets.motions[actor].actor.name}'" for actor in actors)
        return f"the {SIZE_LABELS[size]} of {names} had to become: {SIZE_LABELS[got]}"

    def unmet(self, errors: Mapping[str, float]) -> dict[str, str]:
        """A message for each key of the fragment that is not met."""
        found = {}
        for name, error in errors.items():
            kind, _, number = name.partition(" ")
            if kind == "size":
                actors, size = self.sizes[int(number)]
                actor = self.targets.motions[actors[0]].actor
                if (got := nearest_size(actor, wanted_share(actor, size) * np.exp(error))) != size:
                    key = "framings" if self.fragment.framings else "size"
                    found[key] = self.size_message(int(number), got)
            elif kind == "over":
                is_out = error > MAX_SHOULDER_ERROR
                found |= {kind: "the shoulder is out of the frame"} if is_out else {}
            elif abs(error) > MAX_TOLERANCES * TOLERANCES[kind]:
                amount = f"{abs(np.degrees(error)):.0f} degrees"
                amount = f"{abs(error):.2f} m" if kind in ("anchor", "height") else amount
                found[kind] = f"the {kind} is off by {amount}"
        return found
