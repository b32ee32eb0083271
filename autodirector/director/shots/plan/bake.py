"""Bakes the camera of a written shot to keys, from the mount that the solver placed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ....maths.arrays import Array, length
from ....maths.keyframes import BezierKeys, fit_keys
from ....maths.projection import half_view, yaw_and_pitch
from ....model.plan import DIRECTED_MOVES, TILTS_DEG, Fragment, TimedShot
from ....model.settings import Settings
from ....model.shots import CameraPath
from ...camera.aim import smooth_aim
from ...camera.bake import clip_end_m, shake_radians, with_roll
from ...camera.directed_moves import DirectedMove, eased
from ...camera.framing import Framing, clamp_aim
from ...camera.poses import CameraPoses
from ...camera.shot_sizes import fstop_of
from ...camera.stepping import step_with
from ...camera.subject_tracks import ActorTracks
from ...scoring.evaluator import CameraEvaluator
from ...scoring.review import Footage, review_shot
from ...scoring.visibility import SightLines
from ..candidates import ShotCandidate, shoot_framing
from ..reasons import explain_shot
from .constraints import ShotConstraints, cast_of, constraints_of
from .movements import SETTLE_S, CameraState, MovementPlayer, join_states
from .solver import PlacementSolver

# The error that fitting keys may add. The first two are in half frames; focus is of its distance.
LOCATION_ERROR, AIM_ERROR, FOCUS_ERROR, OPTICS_ERROR = 0.005, 0.005, 0.01, 0.05
MAX_LOCATION_ERROR_M, MIN_SUBJECT_DISTANCE_M = 0.02, 0.5

LaterErrors = list[tuple[ShotConstraints, dict[str, float]]]  # of the fragments after the first


def aim_as_noted(
    path: CameraPath, timed: TimedShot, framing: Framing, move: str, settings: Settings
) -> CameraPath:
    """The path, aimed afresh for its shot's place on screen, its roll, and any pan or tilt."""
    (fragment,), world = timed.shot.fragments, framing.subject.world
    view = half_view(path.lens_mm, settings.sensor_mm, world.aspect)
    shown = framing.frames + world.frames.start
    positions, actor = path.location.at(shown), framing.subject.actor
    aim, directed = (
        framing.aim(positions, view),
        DirectedMove.of(fragment, timed.frames, world.rate),
    )
    # The turn that the camera's own travel calls for is smooth already, and must not lag.
    own = np.zeros(aim.ideal.shape)
    if directed and actor.carrier is None:
        toward = actor.eye[framing.frames].mean(axis=0) - positions
        own = np.unwrap(np.stack(yaw_and_pitch(toward), axis=-1), axis=0)
    rest = replace(aim, ideal=aim.ideal - own, least=aim.least - own, most=aim.most - own)
    angles = own + smooth_aim(rest, view, move, world.rate, path.shake)
    if fragment.screen:  # a camera that follows lags, and would leave its subject to one side
        angles += np.median(aim.ideal - angles, axis=0)
    if directed and directed.turns:
        angles = directed.turned(angles, view)
    keys = fit_keys(int(shown[0]), angles, AIM_ERROR * view.min(), settings.handle_frames)
    return with_roll(replace(path, aim=keys), fragment.roll)


def _with_notes_of(before: Fragment, fragment: Fragment, same_cast: bool) -> Fragment:
    """A later fragment keeps the roll, and its subject's place, unless it gives its own."""
    roll = before.roll if fragment.roll is None else fragment.roll
    screen = fragment.screen or (before.screen if same_cast else None)
    return replace(fragment, roll=roll, screen=screen)


@dataclass(frozen=True, eq=False)
class PlanBaker:
    evaluator: CameraEvaluator
    tracks: ActorTracks
    timed: TimedShot
    candidate: ShotCandidate

    def bake_directed(self, constraints: ShotConstraints) -> tuple[Footage, LaterErrors]:
        """For a shot with no camera movements: it is aimed and moved as the director's own are."""
        fragment, evaluator = constraints.fragment, self.evaluator
        frames = np.array(self.timed.frames)
        if fragment.handheld is not None:
            settings = replace(evaluator.settings, handheld=fragment.handheld)
            evaluator = replace(evaluator, settings=settings)
        framing = constraints.framing(frames)
        track = self.tracks.whole[framing.subject.index]
        footage = shoot_framing(evaluator, self.candidate, framing, track, framing)
        if fragment.screen or fragment.roll or fragment.move in DIRECTED_MOVES:
            footage = self._aimed_as_noted(footage, framing)
        shot, path = footage.shot, footage.shot.path
        assert path
        if fragment.focus is not None or fragment.movements:
            shown = frames + evaluator.situations.world.frames.start
            player = MovementPlayer(constraints.targets, self.tracks.whole, evaluator.settings)
            held = shot.subjects[0] if fragment.focus is None else fragment.focus
            places, angles = path.location.at(shown), path.aim.at(shown)
            depths = player.focus(fragment, held, frames, places, angles)
            path = replace(path, focus=self._focus_keys(shot.start, depths))
        return replace(footage, shot=replace(shot, path=replace(path, soft=self._wants_blur()))), []

    def _aimed_as_noted(self, footage: Footage, framing: Framing) -> Footage:
        situations, settings = self.evaluator.situations, self.evaluator.settings
        assert footage.shot.path
        path = aim_as_noted(footage.shot.path, self.timed, framing, self.candidate.move, settings)
        shot = replace(footage.shot, path=path, move=self.candidate.move)
        moments, occlusion = situations.tree.moments, self.evaluator.occlusion
        footage = review_shot(shot, framing, occlusion, settings, moments)
        stepped = step_with(path, framing.subject.actor, situations.world)
        return replace(footage, shot=replace(footage.shot, path=stepped))

    def bake_scripted(self, constraints: ShotConstraints) -> tuple[Footage, LaterErrors]:
        """Play the fragments in turn, each from where the last one left the camera."""
        targets, world, timed = constraints.targets, self.evaluator.situations.world, self.timed
        player = MovementPlayer(targets, self.tracks.whole, self.evaluator.settings)
        state, following = self._first_state(constraints), not constraints.fragment.is_locked_off
        parts, errors, focus = list[CameraState](), LaterErrors(), None
        checks: list[tuple[Framing, int]] = []  # who must be visible, and from which of its frames
        for number, fragment in enumerate(timed.shot.fragments):
            span = timed.spans[number]
            frames, goal = np.arange(span.start - (number > 0), span.stop), None
            before = constraints.cast
            if number:
                cast = cast_of(fragment, targets)
                setup = replace(constraints.setup, cast="subject") if cast else constraints.setup
                noted = _with_notes_of(constraints.fragment, fragment, (cast or before) == before)
                constraints = constraints_of(noted, targets, setup, cast or before, span[-1])
                following, focus = following or bool(cast), None if cast else focus
                goal = self._goal(constraints, state)
            framing = constraints.framing(frames)
            focus = fragment.focus if fragment.focus is not None else focus
            held = framing.subject.actor.name if focus is None and following else focus
            followed = framing if following else None
            parts.append(player.play(fragment, frames, state, followed, goal, held))
            state = parts[-1].last()
            if goal:
                errors.append((constraints, self._errors(constraints, state)))
            turns = [m for m in fragment.movements if m.axis in ("pan", "tilt")]
            away = [m.target for m in turns if m.directive == "to" or m.target not in fragment.cast]
            if following and not away:
                checks.append((framing, world.count(SETTLE_S) * (constraints.cast != before)))
            for target in away:  # it has left its subject, for another or for none
                motion = targets.actors.get(target) if isinstance(target, str) else None
                following = motion is not None
                if motion:
                    setup = replace(constraints.setup, cast="subject")
                    key, cast = constraints.key, (motion.index,)
                    left = Fragment(roll=constraints.fragment.roll)
                    constraints = ShotConstraints(left, targets, setup, cast, key)
            if pull := fragment.movement("focus"):
                focus = pull.target
        return self._review(join_states(parts, world.rate), checks), errors

    def _view(self, lens_mm: Array | float) -> Array:
        aspect = self.evaluator.situations.world.aspect
        return half_view(lens_mm, self.evaluator.settings.sensor_mm, aspect)

    def _first_state(self, constraints: ShotConstraints) -> CameraState:
        assert self.candidate.mount
        fragment, lens_mm = constraints.fragment, self.candidate.lens_mm
        place = self.candidate.mount.origins[0]
        aim = constraints.framing(np.array([constraints.key])).aim(place[None], self._view(lens_mm))
        angles = clamp_aim(aim.ideal, aim.least, aim.most)[0]
        if fragment.heading is not None:
            angles[0] = np.radians(fragment.heading - 90)
        if fragment.is_locked_off:
            tilt = TILTS_DEG[fragment.angle] if isinstance(fragment.angle, str) else fragment.angle
            angles[1] = -np.radians(tilt or 0)
        return CameraState(place, angles, np.array((lens_mm, fstop_of(constraints.setup), 0.0)))

    def _goal(self, constraints: ShotConstraints, state: CameraState) -> CameraState | None:
        """Where a later fragment's constraints put the camera by its end, if it has any."""
        fragment, key = constraints.fragment, np.array([constraints.key])
        unaimed = (fragment.angle, fragment.direction, fragment.side) == (None, None, None)
        if unaimed and not constraints.sizes and not constraints.pinned():
            return None
        assert self.candidate.mount
        lens = np.array([fragment.lens_mm or state.optics[0]])
        mount = replace(self.candidate.mount, origins=state.place[None], key_frames=key)
        track, settings = self.tracks.whole[constraints.cast[0]], self.evaluator.settings
        solver = PlacementSolver(constraints, constraints.framing(key), track, settings, True)
        mount = solver.solve(replace(mount, lenses_mm=lens), slack={})
        return CameraState(mount.origins[0], state.angles, np.r_[mount.lenses_mm, state.optics[1:]])

    def _errors(self, constraints: ShotConstraints, state: CameraState) -> dict[str, float]:
        view = self._view(state.optics[0])
        camera = (each[None, None] for each in (state.place, state.angles, view))
        errors = constraints.errors(constraints.framing(np.array([constraints.key])), *camera)
        return {name: float(error[0]) for name, error in errors.items()}

    def _wants_blur(self) -> bool:
        fragments = self.timed.shot.fragments
        return any(f.fstop or f.focus is not None or f.movement("focus") for f in fragments)

    def _focus_keys(self, first: int, depths: Array) -> BezierKeys:
        handle = self.evaluator.settings.handle_frames
        return fit_keys(first, depths[:, None], FOCUS_ERROR * float(depths.min()), handle)

    def _rolls(self) -> Array:
        """[frame, 1], in radians: each fragment eases to its own. [frame, 0] if it stays level."""
        fragments, parts = self.timed.shot.fragments, []
        before = fragments[0].roll or 0
        for fragment, span in zip(fragments, self.timed.spans, strict=True):
            after = before if fragment.roll is None else fragment.roll
            progress = eased(np.arange(1, len(span) + 1) / len(span), fragment.ease)
            parts.append(before + (after - before) * progress)
            before = after
        rolls: Array = np.radians(np.concatenate(parts))[:, None]
        return rolls[:, : int(rolls.any())]

    def _keys(self, states: CameraState) -> CameraPath:
        world, settings = self.evaluator.situations.world, self.evaluator.settings
        span = self.timed.frames
        first, handle = world.frames[span.start], settings.handle_frames
        optics, views = states.optics[:, :2], self._view(states.optics[:, 0])
        core = world.actors[self.candidate.cast[0]].core[span.start : span.stop]
        nearest = max(float(length(core - states.place).min()), MIN_SUBJECT_DISTANCE_M)
        error = min(LOCATION_ERROR * nearest * views.min(), MAX_LOCATION_ERROR_M)
        handheld = [f.handheld for f in self.timed.shot.fragments if f.handheld is not None]
        zooms = np.ptp(optics, axis=0).max() > 1e-6
        return CameraPath(
            fit_keys(first, states.place, error, handle),
            fit_keys(first, np.c_[states.angles, self._rolls()], AIM_ERROR * views.min(), handle),
            self._focus_keys(first, states.optics[:, 2]),
            self.candidate.lens_mm,
            float(optics[0, 1]),
            shake_radians(max(handheld, default=settings.handheld), views),
            clip_end_m(world, states.optics[:, 2].max()),
            fit_keys(first, optics, OPTICS_ERROR, handle) if zooms else None,
            self._wants_blur(),
        )

    def _review(self, states: CameraState, checks: list[tuple[Framing, int]]) -> Footage:
        """Key the states, and test each fragment's subject on that fragment's frames."""
        situations, occlusion = self.evaluator.situations, self.evaluator.occlusion
        settings, world, candidate = self.evaluator.settings, situations.world, self.candidate
        span, fragments = self.timed.frames, self.timed.shot.fragments
        frames = np.array(self.timed.frames)
        movements = (movement for fragment in fragments for movement in fragment.movements)
        travel = next((each for each in movements if each.axis in ("dolly", "crane")), None)
        move: str = travel.axis if travel else "dolly"
        move = "track" if travel and (move, travel.directive) == ("dolly", "with") else move
        shot = replace(candidate.as_shot(world, span, self._keys(states)), subjects=(), move=move)
        opening = Framing(self.tracks.motions, candidate.setup, candidate.cast, frames)
        footage = review_shot(shot, opening, occlusion, settings)  # no subjects: only collisions
        angles = np.c_[states.angles, self._rolls()]
        poses = CameraPoses.aimed(states.place, angles, self._view(states.optics[:, 0]))
        hidden = np.zeros(len(frames), bool)
        for framing, settled in checks:
            rows = framing.frames[min(settled, len(framing.frames) - 1) :] - span.start
            lines = SightLines(occlusion, framing.subject, frames[rows], poses[rows])
            lost = np.flatnonzero(~lines.visible())
            if len(lost) and not footage.blocker:
                blocker = lines.occluder(lost[len(lost) // 2])
                footage = replace(footage, missing=framing.subject.actor.name, blocker=blocker)
            hidden[rows[lost]] = True
        cast = [] if fragments[0].is_locked_off else [*candidate.cast]
        cast += [motion.index for framing, _ in checks for motion in framing.framed]
        names = tuple(world.actors[a].name for a in dict.fromkeys(cast))
        shot = replace(footage.shot, subjects=names)
        if cast:  # its size and angle are those of its first frame
            start = Framing(self.tracks.motions, candidate.setup, candidate.cast, frames[:1])
            shot = replace(review_shot(shot, start, occlusion, settings).shot, move=shot.move)
        shot = explain_shot(shot, situations, opening, span)
        return replace(footage, shot=shot, hidden=hidden, jolts=0 * hidden)
