"""Keeps the pictures of the shots and takes up to date, while the Film page is on show.

They are previews, which live in memory only. A timer finds what has changed, a slice at a time,
and a worker draws it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import bpy
import bpy.utils.previews
import numpy as np
from numpy.typing import NDArray

from ...api.shot_edits import played_at
from ...api.takes import Takes, switch_take, take_in_place
from ...api.thumbnails import ThumbnailJob
from ...blender.read.bare_scenes import ONLY_WATCHES
from ...blender.read.digests import camera_digest, digesting_scene
from ...blender.read.render_visibility import render_layer
from ...blender.read.timeline import marker_cameras, played_shots
from ...blender.records.sidebar_choices import sidebar_state
from ...core.errors import UserError
from ...core.progress import Progress, Work, finish
from ...model.played_shot import PlayedShot
from ...model.shots import Film
from ...model.view import View
from ..base_operators import ModalOperator
from ..handlers import add_handlers, remove_handlers
from ..pages import shown_page
from ..sidebar_properties import sidebar
from ..widgets import SidebarPanel

POLL_S, SLICE_S = 0.2, 0.02
SETTLE_S = 0.3  # without an edit, before the scene is read
MAX_COPYING_SHARE = 0.05  # of the time: a scene that is slow to copy is copied seldom
MAX_SPARE_PICTURES = 100  # kept for undo
DRAGS = ("TRANSFORM", "MARKER", "AUTODIRECTOR")  # how the names of such modal operators start
RESTING_MODES = ("OBJECT", "POSE")  # in the others, the edits are not yet in the data


@dataclass
class Grid:
    """The takes on show."""

    scene: int  # its `session_uid`
    takes: Takes
    views: list[View]  # of each take
    number: int | None  # as `take_in_place` gives it
    digest: str = ""  # of the scene, once that has been read
    is_checked: bool = False  # Blender has evaluated nothing since then


@dataclass
class _State:
    grid: Grid | None = None
    previews: Any = None  # by the hash of a picture's key
    wanted: dict[tuple[int, str], Hashable] = field(default_factory=dict)  # by scene and camera
    shown: dict[tuple[int, str], Hashable] = field(default_factory=dict)  # until those are drawn
    edit: Any = None  # the cuts and choices when last polled
    due: float | None = 0  # when to read the scene, if it may have changed
    reading: Work[None] | None = None
    job: ThumbnailJob | None = None
    job_keys: list[Hashable] = field(default_factory=list)
    next_copy: float = 0
    fault: str = ""
    failed: set[Hashable] = field(default_factory=set)


_state = _State()


def shot_picture(scene: Any, shot: PlayedShot) -> tuple[int, bool]:
    """The icon of a shot's latest picture, or 0; and whether it is up to date."""
    slot = scene.session_uid, _slot_name(shot)
    key = _state.shown.get(slot)
    return _icon(key), key == _state.wanted.get(slot)


def take_picture(grid: Grid, number: int) -> int:
    return _icon(_take_key(grid, number))


def fault() -> str:
    """Why pictures are missing, or ""."""
    return _state.fault


def open_grid(scene: Any) -> Grid | None:
    return _state.grid if _state.grid and _state.grid.scene == scene.session_uid else None


def show_grid(grid: Grid | None) -> None:
    _state.grid, _state.due = grid, 0


def choose_take(scene: Any, grid: Grid, number: int) -> Film:
    """Put a take in its shot's place. The scene is read again only if it may have changed."""
    render_layer(scene).update()  # so that the handlers hear of an edit that is waiting
    digest = grid.digest if grid.is_checked else finish(digesting_scene(scene))
    film = switch_take(scene, grid.takes, number, digest)
    render_layer(scene).update()
    grid.number, grid.digest, grid.is_checked = number, digest, True
    _adopt_picture(grid, played_at(scene, grid.takes.start), number)
    return film


def _adopt_picture(grid: Grid, shot: PlayedShot, number: int) -> None:
    """The shot has become this take, whose picture need not be drawn again."""
    key = _shot_key(grid.digest, shot)
    if drawn := _preview(_take_key(grid, number)):
        packed = np.empty(len(drawn.image_pixels), np.int32)
        drawn.image_pixels.foreach_get(packed)
        _store(key, packed.reshape(-1, drawn.image_size[0]))
        slot = grid.scene, _slot_name(shot)
        _state.wanted[slot] = _state.shown[slot] = key


def _slot_name(shot: PlayedShot) -> str:
    return f"{shot.camera.name} {shot.middle}"


def _shot_key(digest: str, shot: PlayedShot) -> Hashable:
    return digest, camera_digest(shot.camera), shot.middle


def _take_key(grid: Grid, number: int) -> Hashable:
    return grid.digest, grid.views[number - 1]


def _preview(key: Hashable) -> Any:
    return _state.previews.get(str(hash(key))) if _state.previews else None


def _icon(key: Hashable) -> int:
    return preview.icon_id if (preview := _preview(key)) else 0


def _store(key: Hashable, packed: NDArray[np.int32]) -> None:
    """`packed` is [row from the bottom, column], with RGBA in each number."""
    if _state.previews is None:
        _state.previews = bpy.utils.previews.new()
    if not _preview(key):
        preview = _state.previews.new(str(hash(key)))
        preview.image_size = packed.shape[::-1]
        preview.image_pixels.foreach_set(packed.ravel())


def _reading(scene: Any) -> Work[None]:
    """Find whether the grid still holds and which pictures are wanted, and order the missing."""
    digest, views = (yield from digesting_scene(scene)), dict[Hashable, View]()
    if grid := open_grid(scene):
        grid.number = take_in_place(scene, grid.takes, digest)
    if grid and grid.number is not None:
        grid.digest, grid.is_checked = digest, True
        views = {(digest, view): view for view in grid.views}
    shots, wanted = played_shots(scene) if sidebar(scene).show_pictures else [], {}
    for shot in sorted(shots, key=lambda each: abs(each.middle - scene.frame_current)):
        yield Progress("Reading the cameras", 1)
        wanted[scene.session_uid, _slot_name(shot)] = key = _shot_key(digest, shot)
        views[key] = View(shot.middle, shot.camera.name)
    _state.wanted = wanted
    _show_drawn()
    _drop_spares({*views, *_state.shown.values()})
    _order(scene, {key: view for key, view in views.items() if not _preview(key)})


def _order(scene: Any, missing: dict[Hashable, View]) -> None:
    coming = {_state.job_keys[number] for number in _state.job.waiting} if _state.job else set()
    if missing and (missing.keys() <= coming or missing.keys() <= _state.failed):
        return
    _end_job()
    _state.fault, _state.failed, began = "", set(), monotonic()
    if missing and began < _state.next_copy:
        _state.due = _state.next_copy
    elif missing:
        _state.job_keys = list(missing)
        _state.job = ThumbnailJob(scene, list(missing.values()))
        _state.next_copy = began + (monotonic() - began) / MAX_COPYING_SHARE


def _collect(job: ThumbnailJob) -> None:
    for number, pixels in job.drawn():
        opaque = np.dstack([pixels[::-1], np.full(pixels.shape[:2], 255, np.uint8)])
        _store(_state.job_keys[number], np.ascontiguousarray(opaque).view(np.int32)[..., 0])
        _show_drawn()
    if not job.waiting:
        _end_job()


def _show_drawn() -> None:
    _state.shown = {
        slot: key if _preview(key) else _state.shown.get(slot)
        for slot, key in _state.wanted.items()
    }
    _redraw()


def _drop_spares(used: set[Hashable]) -> None:
    names = {str(hash(key)) for key in used}
    for name in [name for name in _state.previews or () if name not in names][:-MAX_SPARE_PICTURES]:
        del _state.previews[name]


def _end_job() -> None:
    if job := _state.job:
        _state.job = None
        job.close()


def _tabs() -> Iterator[tuple[Any, Any]]:
    """Each sidebar that shows our tab, after its window."""
    managers: Any = bpy.data.window_managers
    for window in (window for manager in managers for window in manager.windows):
        for area in window.screen.areas:
            if area.type == "VIEW_3D" and area.spaces.active.show_region_ui:
                region = next(each for each in area.regions if each.type == "UI")
                if region.active_panel_category == SidebarPanel.bl_category:
                    yield window, region


def _redraw() -> None:
    for _, region in _tabs():
        region.tag_redraw()


def _resting_scene() -> Any:
    """The scene whose shots are on show, unless it is being played, rendered or worked on."""
    context: Any = bpy.context
    window = next((window for window, _ in _tabs()), None)
    if not window or shown_page(context) != "FILM" or context.mode not in RESTING_MODES:
        return None
    busy = ModalOperator.progress or bpy.app.is_job_running("RENDER")
    dragging = any(each.bl_idname.startswith(DRAGS) for each in window.modal_operators)
    if busy or dragging or window.screen.is_animation_playing:
        return None
    return window.scene if marker_cameras(window.scene.timeline_markers) else None


def _read_a_slice() -> None:
    if not (scene := _resting_scene()):
        _note_change()
        return
    # Dragging a marker calls no handler.
    cuts = [(frame, each.name) for frame, each in marker_cameras(scene.timeline_markers).items()]
    edit = scene.session_uid, cuts, sidebar_state(scene), sidebar(scene).show_pictures
    if edit != _state.edit:
        _state.edit = edit
        _note_change()
    if _state.due is not None and monotonic() >= _state.due:
        _state.due, _state.reading = None, _reading(scene)
    until = monotonic() + SLICE_S
    while (reading := _state.reading) and monotonic() < until:
        if next(reading, None) is None:
            _state.reading = None


def _poll() -> float:
    """Timer."""
    try:
        if _state.job:
            _collect(_state.job)
        _read_a_slice()
    except ReferenceError:  # a script has removed something between two slices
        _note_change()
    except UserError as error:
        _end_job()
        if _state.fault != str(error):
            _redraw()
        _state.reading, _state.fault, _state.failed = None, str(error), set(_state.job_keys)
    return SLICE_S if _state.reading else POLL_S


def _note_change(*_: Any) -> None:
    _state.reading, _state.due = None, monotonic() + SETTLE_S
    if _state.grid:
        _state.grid.is_checked = False


def _note_new_frame(*_: Any) -> None:
    """An edit that is evaluated along with a new frame calls no other handler."""
    if _state.grid:
        _note_change()


setattr(_note_new_frame, ONLY_WATCHES, True)


def _forget(*_: Any) -> None:
    _end_job()
    if _state.previews is not None:
        bpy.utils.previews.remove(_state.previews)
    vars(_state).update(vars(_State()))


HANDLERS = (
    ("depsgraph_update_post", _note_change),
    ("frame_change_post", _note_new_frame),
    ("undo_pre", _note_change),
    ("redo_pre", _note_change),
    ("load_pre", _forget),
)


def register() -> None:
    add_handlers(HANDLERS, _poll)


def unregister() -> None:
    remove_handlers(HANDLERS, _poll)
    _forget()
