"""A written shot's constraints: defaults for what it leaves unsaid, and errors for the solver."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....maths.arrays import Array, bearing, flat, length, wrap_angle
from ....maths.projection import project, view_axes
from ....model.plan import BEARINGS_DEG, SIDES, TILTS_DEG, Fragment, Point, Target, TimedShot
from ....model.shots import SIZE_LABELS, Setup
from ...actors.motion import ActorMotion
from ...camera.framing import AimRange, Ellipses, Framing, clamp_aim
from ...camera.poses import CameraPoses
from ...camera.screen_place import PlacedFraming
from ...camera.shot_sizes import nearest_size, share_in_frame, wanted_share
from ...events.idiom_facts import Situations
from ..idioms import ShotOffer

MIN_HEIGHT_M, EYE_LEVEL_M = 0.25, 1.6  # above the subject's feet
AHEAD_OF_FACE_SIZES, AHEAD_OF_CORE_SIZES = 0.3, 0.7
SHOULDER_WITHIN, MAX_SHOULDER_ERROR = (1.05, 1.2), 0.2  # half frames, and the ln of the excess
# The error that counts as one: of size as a logarithm, of angles in radians, of places in metres.
TOLERANCES = {"size": 0.05, "direction": 0.035, "angle": 0.035, "heading": 0.035, "anchor": 0.02}
TOLERANCES |= {"height": 0.02, "over": 0.1, "fit": 0.01, "floor": 0.005}
TOLERANCES |= {"side": 0.035, "screen": 0.03, "amount": 0.1}  # radians, half frames, a logarithm
NOTE_ERRORS = ("over", "side", "screen", "amount")  # `notes` judges these, on the finished camera
CLEAR_SIDE_RADIANS = 0.06  # off the line, for a camera to be plainly on one side
MAX_TOLERANCES = 1.5  # beyond this a constraint is reported as not met
MAX_OFFERS = 3
MIN_OFFER_SHARE = 0.4  # of the best offer, by weight and interest
DEFAULT_DIRECTIONS, DEFAULT_MOVES = ("front", "three_quarter", "profile"), ("hold", "pan", "track")
DEFAULT_SETUP = Setup("written", "full", directions=DEFAULT_DIRECTIONS, moves=DEFAULT_MOVES)


def bearings_of(fragment: Fragment) -> Array:
    """Its direction in radians from where the actor faces: two if it leaves the side open."""
    direction = fragment.direction
    assert direction is not None
    turns: Array = np.radians(
        BEARINGS_DEG[direction] if isinstance(direction, str) else [direction]
    )
    if fragment.side and not fragment.over:
        turns = SIDES[fragment.side] * np.abs(wrap_angle(turns[:1]))
    return turns


def side_line(
    fragment: Fragment, targets: PlanTargets, subject: ActorMotion, frame: int
) -> tuple[Array, float]:
    """A point on the line that has a left and a right, and its bearing: where the actor faces, or
    from the shoulder to the subject."""
    if fragment.over:
        shoulder = targets.actors[fragment.over].actor.eye[frame]
        return shoulder, float(bearing(subject.actor.eye[frame] - shoulder))
    actor = (targets.actors[fragment.direction_of] if fragment.direction_of else subject).actor
    return actor.core[frame], float(actor.facing[frame])


def side_angle(
    fragment: Fragment, targets: PlanTargets, subject: ActorMotion, places: Array, frame: int
) -> Array:
    """Radians by which cameras are off that line, on the side that was asked for."""
    point, along = side_line(fragment, targets, subject, frame)
    result: Array = SIDES[fragment.side or ""] * np.arcsin(np.sin(bearing(places - point) - along))
    return result


def shoulder_error(screen: Array) -> Array:
    """How far out of the frame a head is, from its place [..., 2] in half frames."""
    result: Array = np.log(np.maximum(np.abs(screen) / SHOULDER_WITHIN, 1)).sum(axis=-1)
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
        setups = {actor: replace(setup, size=size) for actor, size in sizes.items()}
        self.parts = [Framing(motions, own, (actor,), frames) for actor, own in setups.items()]
        super().__init__(motions, self.parts[0].setup, self.parts[0].cast, frames)
        self.cast, self.framed = tuple(sizes), [motions[actor] for actor in sizes]

    def essentials(self) -> list[Ellipses]:
        return [part.essential for part in self.parts]

    def aim(self, positions: Array, half_view: Array) -> AimRange:
        lead, *others = aims = [part.aim(positions, half_view) for part in self.parts]
        turns = [0 * lead.ideal]
        turns += [wrap_angle(aim.ideal - lead.ideal) + lead.ideal - aim.ideal for aim in others]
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
        screen, roll = self.fragment.screen, self.fragment.roll or 0
        if len(self.sizes) < 2:
            level = Framing(self.targets.motions, self.setup, self.cast, frames)
        else:
            sizes = {actors[0]: size for actors, size in self.sizes}
            level = MultiSizeFraming(self.targets.motions, self.setup, sizes, frames)
        return PlacedFraming(level, screen, roll) if screen or roll else level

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
        if fragment.direction is not None:
            actor = self.actor_or_subject(fragment.direction_of).actor
            actual = bearing(place - actor.core[key]) - actor.facing[key]
            off = wrap_angle(actual[:, None] - bearings_of(fragment))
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
            axes = view_axes(
                yaw, angles[:, row, 1], np.radians(fragment.roll) if fragment.roll else None
            )
            errors["over"] = shoulder_error(
                project(place, axes, shoulder[None])[0][:, 0] / views[:, 0]
            )
        if fragment.side:
            off_line = side_angle(fragment, self.targets, framing.subject, place, key)
            errors["side"] = np.maximum(CLEAR_SIDE_RADIANS - off_line, 0)
        if isinstance(framing, PlacedFraming) and framing.screen and len(framing.framed) > 1:
            # Only what the others cost: no wider shot would put the subject itself at the edge.
            off = framing.place_of_eyes(positions, angles, views)
            errors["screen"] = length(off - framing.within_reach(positions, views)).mean(axis=1)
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
            point = (point + motion.actor.size * ahead_sizes * motion.forward[self.key]).tolist()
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
            elif kind not in NOTE_ERRORS and abs(error) > MAX_TOLERANCES * TOLERANCES[kind]:
                amount = f"{abs(np.degrees(error)):.0f} degrees"
                amount = f"{abs(error):.2f} m" if kind in ("anchor", "height") else amount
                found[kind] = f"the {kind} is off by {amount}"
        return found


def is_scripted(timed: TimedShot) -> bool:
    """Whether the plan moves the camera itself, and does not leave that to the director."""
    first, *more = timed.shot.fragments
    moves = any(movement.axis != "focus" for movement in first.movements)
    return bool(more or moves or first.heading is not None)


def key_frame(timed: TimedShot) -> int:
    """The frame that the first fragment's direction and angle describe."""
    span, anchored = timed.spans[0], timed.shot.fragments[0].anchor is not None
    return span.start if is_scripted(timed) or anchored else span.start + len(span) // 2


def interpretations(
    timed: TimedShot, targets: PlanTargets, situations: Situations, offers: Sequence[ShotOffer]
) -> list[ShotConstraints]:
    """A few complete sets of constraints for the first fragment, the likeliest first."""
    fragment, span = timed.shot.fragments[0], timed.spans[0]
    named = cast_of(fragment, targets)
    first, last = np.searchsorted(situations.frames, (span.start, span.stop))
    during = slice(min(first, len(situations.frames) - 1), last + 1)
    interest = situations.interest[during].mean(axis=0)
    suitable = [each for each in offers if each.wanted[during].any() and each.setup.cast != "set"]
    if named and (fragment.size or fragment.framings or fragment.over):
        suitable = []
    elif named:
        suitable = [o for o in suitable if o.cast == named and o.setup.cast != "over_shoulder"]
    worths = [offer.weights[during].mean() * interest[offer.cast[0]] for offer in suitable]
    ranked = np.argsort(np.negative(worths), kind="stable")
    suitable = [suitable[i] for i in ranked if worths[i] >= MIN_OFFER_SHARE * max(worths)]
    choices = [(offer.setup, offer.cast) for offer in suitable[:MAX_OFFERS]]
    if named or not choices:
        choices.append((DEFAULT_SETUP, named or (int(interest.argmax()),)))
    key = key_frame(timed)
    found = [constraints_of(fragment, targets, *choice, key) for choice in dict.fromkeys(choices)]
    return found[:1] if found[0].fragment.is_locked_off else found


def cast_of(fragment: Fragment, targets: PlanTargets) -> tuple[int, ...]:
    return tuple(dict.fromkeys(targets.actors[name].index for name in fragment.cast))


def constraints_of(
    fragment: Fragment, targets: PlanTargets, setup: Setup, cast: tuple[int, ...], key: int
) -> ShotConstraints:
    """The fragment's constraints, with `setup` for whatever it does not say."""
    size = fragment.framings[0].size if fragment.framings else fragment.size or setup.size
    by_count = ("subject", "pair", "group")[min(len(cast), 3) - 1]
    kind = setup.cast if setup.cast == "over_shoulder" else by_count
    if fragment.over:
        kind, cast = "over_shoulder", (cast[0], targets.actors[fragment.over].index)
        size = size if fragment.size or fragment.framings else "medium_close"
    elif fragment.framings:
        kind = "subject"
    moves = (fragment.move_kind,) if fragment.move_kind else setup.moves
    if fragment.anchor is not None and not fragment.move:
        moves = ("hold", "pan")
    angle = fragment.angle if fragment.angle in ("raised", "high", "low") else setup.angle
    setup = replace(
        setup,
        size=size,
        cast=kind,
        angle=str(angle),
        directions=setup.directions if fragment.direction is None else ("any",),
        moves=moves,
        lens_mm=fragment.lens_mm or setup.lens_mm,
        fstop=fragment.fstop or setup.fstop,
        waits=False,
    )
    return ShotConstraints(fragment, targets, setup, cast, key)
