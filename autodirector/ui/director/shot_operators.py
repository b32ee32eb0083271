"""The operators that work on one shot. Each makes one call into the API."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bpy

from ... import api
from ...blender.read.current_film import as_shot, current_actor_names
from ...core.progress import Work
from ...formats.plans.fields import MAX_AMOUNT, MAX_ROLL_DEG
from ...formats.plans.shot_changes import SCREEN_NUDGES
from ...model.plan import ANGULAR_MOVES, DIRECTED_MOVES, PACE_WORDS, SIDES, TILTS_DEG
from ...model.shots import MOVES, SIZE_LABELS
from ..base_operators import InstantOperator, ModalOperator, poll_with_reason
from ..sidebar_properties import setting_of
from .direct_panel import stored_film_or_none
from .shots_panel import EASE_LABELS, as_label, notes_of, shot_at_playhead, timeline_edit

MAX_PAIRS_LISTED = 12
USUAL_TRAVEL_M, USUAL_TURN_DEG = 0.5, 15  # where the dialog starts
UNSET = "\n"  # takes a note back; no object can be mistaken for it
SIZE_CHOICES = {size: label.capitalize() for size, label in SIZE_LABELS.items()}
_items: dict[str, list[tuple[str, str, str]]] = {}  # Blender keeps no copy of a menu's text


class ShotOperator(ModalOperator):
    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return "" if shot_at_playhead(context)[1] else "There is no shot on this frame"

    def edit(self, scene: Any, frame: int) -> Work[api.Film]:
        raise NotImplementedError

    def work(self, context: Any) -> Work[None]:
        film = yield from self.edit(context.scene, context.scene.frame_current)
        self.report_result(film.warnings, "Done. Direct will keep it")


def _set_shot_operator(
    key: str, plan_key: str, choices: Callable[[Any], dict[str, str]], about: str = ""
) -> type[ShotOperator]:
    def items(self: Any, context: Any) -> list[tuple[str, str, str]]:
        fresh = [(value, label, "") for value, label in choices(context or bpy.context).items()]
        if fresh != _items.get(key):
            _items[key] = fresh
        return _items[key]

    def edit(self: Any, scene: Any, frame: int) -> Work[api.Film]:
        value = self.value.split("\n") if key == "subject" else self.value
        return api.changing_shot(scene, frame, {plan_key: None if value == UNSET else value})

    value = bpy.props.EnumProperty(name=key.title(), description=f"The new {key}", items=items)
    members = {
        "bl_idname": f"autodirector.set_shot_{key}",
        "bl_label": f"Change {key.title()}",
        "bl_description": about or f"Solve this shot again with another {key}",
        "__annotations__": {"value": value},
        "edit": edit,
    }
    return type(f"AUTODIRECTOR_OT_set_shot_{key}", (ShotOperator,), members)


def _subjects(context: Any) -> dict[str, str]:
    film, played = stored_film_or_none(context), shot_at_playhead(context)[1]
    present = current_actor_names(context.scene, film)
    names = list(present.values())
    if not film or len(names) < len(film.actors):  # one has been renamed, and can be selected
        names += [obj.name for obj in context.selected_objects if obj.name not in names]
    shown = played.planned.subjects[:1] if played and played.planned else ()
    lead = [present[name] for name in shown if name in present]
    pairs = {f"{a}\n{b}": f"{a} and {b}" for a in lead for b in names[:MAX_PAIRS_LISTED] if a != b}
    return {name: name for name in names} | pairs


def _lenses(context: Any) -> dict[str, str]:
    return {f"{mm:g}": f"{mm:g} mm" for mm in setting_of(context.scene, "lenses_mm")}


def _shoulders(context: Any) -> dict[str, str]:
    film = stored_film_or_none(context)
    names = current_actor_names(context.scene, film).values()
    return {UNSET: "Nobody"} | {name: name for name in names}


def _words(*words: str) -> Callable[[Any], dict[str, str]]:
    return lambda _: {word: as_label(word) for word in words}


CLASSES = (
    _set_shot_operator("subject", "subjects", _subjects),
    _set_shot_operator("size", "size", lambda _: SIZE_CHOICES),
    _set_shot_operator("angle", "angle", _words(*TILTS_DEG)),
    _set_shot_operator("lens", "lens_mm", _lenses),
    _set_shot_operator("move", "move", _words(*MOVES, *DIRECTED_MOVES)),
    _set_shot_operator("pace", "amount", _words(*PACE_WORDS)),
    _set_shot_operator("ease", "ease", lambda _: EASE_LABELS),
    _set_shot_operator("shoulder", "over", _shoulders, "Look over this actor's shoulder"),
    _set_shot_operator(
        "side",
        "side",
        lambda context: _words(*SIDES)(context) | {UNSET: "Either"},
        "Film from this side of the subject, or over this shoulder",
    ),
    _set_shot_operator(
        "nudge", "screen", _words(*SCREEN_NUDGES), "Move the subject a step on screen"
    ),
)


class ShotDialog(ShotOperator):
    """Asks for numbers, starting from the shot's own. Subclasses supply `fill` and `changes`."""

    def fill(self, shot: api.Shot, asked: api.Fragment) -> None:
        raise NotImplementedError

    def changes(self) -> dict[str, Any]:
        raise NotImplementedError

    def invoke(self, context: Any, event: Any) -> Any:
        if bpy.app.background:
            return self.execute(context)
        played = shot_at_playhead(context)[1]
        assert played
        self.fill(shot := as_shot(played), notes_of(context.scene, shot))
        return context.window_manager.invoke_props_dialog(self)

    def edit(self, scene: Any, frame: int) -> Work[api.Film]:
        return api.changing_shot(scene, frame, self.changes())


class AUTODIRECTOR_OT_place_subject(ShotDialog):
    """Put the subject's eyes at a place on screen"""

    bl_idname = "autodirector.place_subject"
    bl_label = "Place on Screen"

    x: bpy.props.FloatProperty(
        name="Across", description="From the left", min=0, max=1, default=0.5, subtype="FACTOR"
    )
    y: bpy.props.FloatProperty(
        name="Up", description="From the bottom", min=0, max=1, default=0.6, subtype="FACTOR"
    )
    free: bpy.props.BoolProperty(
        name="Leave to the Director", description="Take the note back", options={"SKIP_SAVE"}
    )

    def fill(self, shot: api.Shot, asked: api.Fragment) -> None:
        self.x, self.y = asked.screen or shot.screen or (self.x, self.y)

    def changes(self) -> dict[str, Any]:
        return {"screen": None if self.free else (round(self.x, 3), round(self.y, 3))}


class AUTODIRECTOR_OT_roll_shot(ShotDialog):
    """Tilt the horizon"""

    bl_idname = "autodirector.roll_shot"
    bl_label = "Roll"

    degrees: bpy.props.FloatProperty(
        name="Degrees",
        description="Clockwise, as seen from behind the camera",
        min=-MAX_ROLL_DEG,
        max=MAX_ROLL_DEG,
        step=100,
        precision=1,
    )

    def fill(self, shot: api.Shot, asked: api.Fragment) -> None:
        self.degrees = asked.roll or 0

    def changes(self) -> dict[str, Any]:
        return {"roll": round(self.degrees, 2) or None}


class AUTODIRECTOR_OT_measure_move(ShotDialog):
    """Say how far the camera moves"""

    bl_idname = "autodirector.measure_move"
    bl_label = "Amount"

    amount: bpy.props.FloatProperty(
        name="Amount",
        description="Metres; or degrees, for an orbit, a pan or a tilt",
        min=0.001,
        max=MAX_AMOUNT,
        default=1,
    )

    def fill(self, shot: api.Shot, asked: api.Fragment) -> None:
        usual = USUAL_TURN_DEG if asked.move_kind in ANGULAR_MOVES else USUAL_TRAVEL_M
        self.amount = asked.amount if isinstance(asked.amount, float) else usual

    def changes(self) -> dict[str, Any]:
        return {"amount": round(self.amount, 3)}


class AUTODIRECTOR_OT_refit_shot(ShotOperator):
    """The cut is past the camera's last key. Solve the shot again for the frames that it has now"""

    bl_idname = "autodirector.refit_shot"
    bl_label = "Fit to Its New Length"

    def edit(self, scene: Any, frame: int) -> Work[api.Film]:
        return api.changing_shot(scene, frame, {})


class AUTODIRECTOR_OT_step_take(ShotOperator):
    """Try another camera on the same subject"""

    bl_idname = "autodirector.step_take"
    bl_label = "Step Take"

    step: bpy.props.IntProperty(
        name="Step", description="1 for the next, -1 for the last", default=1
    )

    def edit(self, scene: Any, frame: int) -> Work[api.Film]:
        return api.stepping_take(scene, frame, self.step)


class AUTODIRECTOR_OT_split_shot(ShotOperator):
    """Cut to a new shot on this frame"""

    bl_idname = "autodirector.split_shot"
    bl_label = "Split"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        played = shot_at_playhead(context)[1]
        within = played and played.start < context.scene.frame_current
        return "" if within else "Go to a frame within a shot, after its first"

    def edit(self, scene: Any, frame: int) -> Work[api.Film]:
        return api.splitting_shot(scene, frame)


class AUTODIRECTOR_OT_merge_shots(ShotOperator):
    """Run this shot on over the next one"""

    bl_idname = "autodirector.merge_shots"
    bl_label = "Merge"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        played = shot_at_playhead(context)[1]
        has_next = played and played.end < context.scene.frame_end
        return "" if has_next else "No shot comes after this frame"

    def edit(self, scene: Any, frame: int) -> Work[api.Film]:
        return api.merging_shots(scene, frame)


class FrameRangeMixin:
    first: bpy.props.IntProperty(name="First", description="The first frame to direct again")
    last: bpy.props.IntProperty(name="Last", description="The last frame to direct again")


class AUTODIRECTOR_OT_reshoot(FrameRangeMixin, ModalOperator):
    """Direct these frames afresh, and leave the rest of the edit as it is"""

    bl_idname = "autodirector.reshoot"
    bl_label = "Redo"

    keep_locked: bpy.props.BoolProperty(
        name="Keep Locked", description="Cut round the locked shots", options={"SKIP_SAVE"}
    )

    def work(self, context: Any) -> Work[None]:
        film = yield from api.reshooting(context.scene, (self.first, self.last), self.keep_locked)
        self.report_result(film.warnings, f"Directed frames {self.first}-{self.last} again")


class AUTODIRECTOR_OT_redo_range(FrameRangeMixin, bpy.types.Operator):
    """Direct a range of frames afresh, cutting round its locked shots"""

    bl_idname = "autodirector.redo_range"
    bl_label = "Redo Range..."
    bl_options = {"INTERNAL"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Any) -> bool:
        reason = "" if timeline_edit(context)[1] else "This scene has no edit yet"
        return poll_with_reason(cls, context, reason)

    def invoke(self, context: Any, event: Any) -> Any:
        scene, played = context.scene, shot_at_playhead(context)[1]
        self.first, self.last = played.start if played else scene.frame_start, scene.frame_end
        if scene.use_preview_range:
            self.first, self.last = scene.frame_preview_start, scene.frame_preview_end
        return context.window_manager.invoke_props_dialog(self)

    def execute(self, context: Any) -> Any:
        operators: Any = bpy.ops
        operators.autodirector.reshoot(
            "INVOKE_DEFAULT", True, first=self.first, last=self.last, keep_locked=True
        )
        return {"FINISHED"}


class AUTODIRECTOR_OT_lock_shot(InstantOperator):
    """Have Direct keep this shot, or let it replace it"""

    bl_idname = "autodirector.lock_shot"
    bl_label = "Lock Shot"

    frame: bpy.props.IntProperty(name="Frame", description="Any frame of the shot")
    locked: bpy.props.BoolProperty(
        name="Locked", description="Whether Direct keeps it", default=True
    )

    def act(self, context: Any) -> None:
        api.lock_shot(context.scene, self.frame, self.locked)


class AUTODIRECTOR_OT_reframe(ModalOperator):
    """Compose the same cuts anew for another shape of screen, in a linked copy of this scene"""

    bl_idname = "autodirector.reframe"
    bl_label = "Make Version"

    aspect: bpy.props.StringProperty(name="Aspect", description="Width and height", default="9:16")

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return "" if stored_film_or_none(context) else "This scene has not been directed"

    def work(self, context: Any) -> Work[None]:
        version = yield from api.reframing(context.scene, self.aspect)
        film = api.stored_film(version)
        warnings = film.warnings if film else ()
        self.report_result(warnings, f"The version is in the scene '{version.name}'")
