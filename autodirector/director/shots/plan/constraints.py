"""What a fragment asks of a camera's place, as misses that a solver can bring to nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....maths.arrays import Array, bearing, flat, length, wrap_angle
from ....maths.projection import project, view_axes
from ....model.plan import BEARINGS_DEG, TILTS_DEG, Fragment, Point, Target
from ....model.shots import SIZE_LABELS, Setup
from ...actors.motion import ActorMotion
from ...camera.framing import AimRange, Framing, clamp_aim
from ...camera.shot_sizes import share_in_frame, size_seen, wanted_share

LOWEST_M = 0.25  # above the subject's feet; under that is the floor
EYE_LEVEL_M = 1.6
SHOULDER_WITHIN = (1.05, 1.2)  # of the frame, for the middle of that head
# The miss that is one unit: of size as a logarithm, of angles in radians, and of places in metres.
UNITS = {"size": 0.05, "direction": 0.035, "angle": 0.035, "heading": 0.035, "anchor": 0.02}
UNITS |= {"height": 0.02, "over": 0.1, "fit": 0.01, "floor": 0.005}


class PlanTargets:
    """Turns a plan's names and points into actors and places."""

    def __init__(self, motions: list[ActorMotion], places: Mapping[str, Point]) -> None:
        self.motions, self.places = motions, places
        self.actors = {name: motion for motion in motions for name in motion.actor.parts}
        self.actors |= {motion.actor.name: motion for motion in motions}

    def point(self, target: Target, frame: int, eye: bool = False) -> Array:
        """With no height, if a point is given with none."""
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
    """Of a camera on the frame `key`. Sizes are the median over the framing's frames."""

    fragment: Fragment
    props: PlanTargets
    setup: Setup
    cast: tuple[int, ...]
    key: int

    @property
    def sizes(self) -> list[tuple[Sequence[int], str]]:
        """Who is to be at each size. Of several, it is the one who is largest in the frame."""
        if self.fragment.framings:
            return [((self.props.actors[f.actor].index,), f.size) for f in self.fragment.framings]
        framed = self.cast[:1] if self.setup.cast == "over_shoulder" else self.cast
        return [(framed, self.fragment.size)] if self.fragment.size else []

    def framing(self, frames: Array) -> Framing:
        if len(self.sizes) < 2:
            return Framing(self.props.motions, self.setup, self.cast, frames)
        sizes = {actors[0]: size for actors, size in self.sizes}
        return MultiSizeFraming(self.props.motions, self.setup, sizes, frames)

    def about(self, name: str | None) -> ActorMotion:
        return self.props.actors[name] if name else self.props.motions[self.cast[0]]

    def misses(
        self, framing: Framing, positions: Array, angles: Array, views: Array
    ) -> dict[str, Array]:
        """[camera] for each demand, from [camera, frame, ...] on the framing's frames."""
        fragment, key = self.fragment, self.key
        row = int(np.abs(framing.frames - key).argmin())
        place, (yaw, pitch) = positions[:, row], angles[:, row].T
        misses = {}
        axes = view_axes(angles[..., 0], angles[..., 1])
        for number, (actors, size) in enumerate(self.sizes):
            overs = []
            for actor in (self.props.motions[index].actor for index in actors):
                shares = share_in_frame(actor, framing.frames, positions, axes, views)
                overs.append(np.median(shares, axis=1) / wanted_share(actor, size))
            misses[f"size {number}"] = np.log(np.clip(np.max(overs, axis=0), 1e-3, 1e3))
        if (direction := fragment.direction) is not None:
            actor = self.about(fragment.direction_of).actor
            wanted = np.radians(
                BEARINGS_DEG[direction] if isinstance(direction, str) else [direction]
            )
            off = wrap_angle(
                (bearing(place - actor.core[key]) - actor.facing[key])[:, None] - wanted
            )
            misses["direction"] = off[np.arange(len(off)), np.abs(off).argmin(axis=1)]
        if (angle := fragment.angle) is not None and not self.fragment.is_locked_off:
            motion, tilt = (
                self.about(fragment.angle_on),
                TILTS_DEG[angle] if isinstance(angle, str) else angle,
            )
            if tilt is None or motion not in framing.framed:
                above = place - motion.actor.eye[key]
                pitch = -np.arctan2(above[:, 2], length(flat(above)))
            misses["angle"] = -pitch - np.radians(tilt or 0)
        if fragment.heading is not None and fragment.anchor is None:
            misses["heading"] = wrap_angle(yaw - np.radians(fragment.heading - 90))
        if framing.over:
            shoulder = framing.over.actor.eye[key]
            screen = project(place, axes[:, row], shoulder[None])[0][:, 0] / views[:, 0]
            misses["over"] = np.log(np.maximum(np.abs(screen) / SHOULDER_WITHIN, 1)).sum(axis=1)
        for axis, value in self.pinned().items():
            misses["height" if axis == 2 else f"anchor {axis}"] = place[:, axis] - value
        return misses

    def pinned(self) -> dict[int, float]:
        """The coordinates that the anchor and the height give."""
        anchor, height = self.fragment.anchor, self.fragment.height
        point = [] if anchor is None else self.props.point(anchor, self.key, eye=True).tolist()
        if isinstance(anchor, str) and (motion := self.props.actors.get(anchor)):
            # Just before the face, for its point of view without being inside it.
            ahead = motion.actor.size * (0.3 if motion.actor.head else 0.7)
            point = (point + ahead * motion.forward[self.key]).tolist()
        elif isinstance(anchor, str) and point[2] < self.floor + LOWEST_M:
            point = point[:2]  # a place on the ground
        if self.fragment.is_locked_off:
            point = [*point, self.floor + EYE_LEVEL_M][:3]
        return dict(enumerate(point)) | ({} if height is None else {2: height})

    @property
    def floor(self) -> float:
        return float(self.props.motions[self.cast[0]].actor.low[self.key, 2])

    def other_size(self, number: int, got: str) -> str:
        actors, size = self.sizes[number]
        names = " and ".join(f"'{self.props.motions[actor].actor.name}'" for actor in actors)
        return f"the {SIZE_LABELS[size]} of {names} had to become: {SIZE_LABELS[got]}"

    def unmet(self, misses: Mapping[str, float]) -> dict[str, str]:
        """For each key of the fragment that is not met, what there is in its place."""
        found = {}
        for name, miss in misses.items():
            kind, _, number = name.partition(" ")
            if kind == "size":
                actors, size = self.sizes[int(number)]
                actor = self.props.motions[actors[0]].actor
                if (got := size_seen(actor, wanted_share(actor, size) * np.exp(miss))) != size:
                    key = "framings" if self.fragment.framings else "size"
                    found[key] = self.other_size(int(number), got)
            elif kind == "over":
                found |= {kind: "the shoulder is out of the frame"} if miss > 0.2 else {}
            elif abs(miss) > 1.5 * UNITS[kind]:
                amount = f"{abs(np.degrees(miss)):.0f} degrees"
                amount = f"{abs(miss):.2f} m" if kind in ("anchor", "height") else amount
                found[kind] = f"the {kind} is off by {amount}"
        return found
