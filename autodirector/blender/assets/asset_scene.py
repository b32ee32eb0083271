"""Imports and builds assets in a scratch scene, and afterwards removes those that are unused."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ...core.atomic_write import protect_inputs, same_file
from ...core.errors import UserError
from ...formats.blend_file import saved_version
from ..paths import absolute_path
from ..silence_output import operator_error_cause, silence_output
from ..temp_scene import temp_scene
from ..timing import frame_rate
from . import importers

IMPORT_FPS = 30
ENDINGS = (".gltf", ".glb", ".fbx", ".blend")


@dataclass(frozen=True, eq=False)
class LoadedFile:
    objects: list[Any]
    actions: dict[str, Any]  # by the name that each has in its file
    fps: float


class AssetScene:
    """Owns the data-blocks that are made through it, until `clear`."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._owned: set[int] = set()  # by session_uid
        self._scratch = ExitStack()
        self._scene: Any = None
        self._sampling_scene: Any = None

    @property
    def scene(self) -> Any:
        """Holds whatever was imported or built."""
        if self._scene is None:
            self._scene = self._new_scene()
        return self._scene

    def owns(self, block: Any) -> bool:
        return block.session_uid in self._owned

    @contextmanager
    def making(self) -> Iterator[list[Any]]:
        """Run operators in our scene. Afterwards the list holds the data that they made."""
        scene = self.scene
        context: Any = bpy.context
        before = {block.session_uid for block in _all_data()}
        made: list[Any] = []
        window = context.window
        shown = (window.scene, window.view_layer) if window else None
        try:
            if window:  # importers and edit mode look past an override, at the window
                window.scene = scene
            with context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
                yield made
        finally:
            if shown:
                window.scene, window.view_layer = shown
            made += [block for block in _all_data() if block.session_uid not in before]
            self._owned |= {block.session_uid for block in made}

    @contextmanager
    def copy_of(self, obj: Any) -> Iterator[tuple[Any, Any]]:
        """A temporary copy, and a scene that holds nothing else and so evaluates quickly."""
        if self._sampling_scene is None:
            self._sampling_scene = self._new_scene()
        copy = obj.copy()
        try:
            self._sampling_scene.collection.objects.link(copy)
            copy.hide_viewport = False
            yield copy, self._sampling_scene
        finally:
            bpy.data.objects.remove(copy)

    def load(self, path: Path) -> LoadedFile:
        """Import or append a file, with its scripts disabled."""
        taken = {action.name for action in bpy.data.actions}
        with self.making() as made, silence_output(errors=True):
            render = self.scene.render
            render.fps, render.fps_base = IMPORT_FPS, 1.0
            if path.suffix.lower() == ".blend":
                fps = self._append(path)
            else:
                importers.import_file(path)
                fps = frame_rate(self.scene)
        linked = (absolute_path(b.filepath) for b in made if isinstance(b, bpy.types.Library))
        protect_inputs(file for file in linked if not same_file(file, path))
        objects = [block for block in made if isinstance(block, bpy.types.Object)]
        actions = {}
        for action in (block for block in made if isinstance(block, bpy.types.Action)):
            plain = re.sub(r"\.\d{3}$", "", action.name)
            name = (plain if plain in taken else action.name).split("|")[-1]
            actions[action.name if name in actions else name] = action
            action.use_fake_user = False
        return LoadedFile(objects, actions, fps)

    def clear(self) -> None:
        """Remove all that is ours, except what something of the user's has come to need."""
        with suppress(ReferenceError):  # another file has been opened since
            self._scratch.close()
        ours = {block for block in _all_data() if self.owns(block)}
        scenes = {block for block in ours if isinstance(block, bpy.types.Scene)}
        users = bpy.data.user_map(subset=list(ours)) if ours else {}
        # Shape keys go with their mesh, which they also count as a user of.
        while needed := {block for block in ours - scenes if users[block] - ours}:
            ours -= needed
        libraries = {block for block in ours if isinstance(block, bpy.types.Library)}
        bpy.data.batch_remove([b for b in ours - libraries if not isinstance(b, bpy.types.Key)])
        in_use = {block.library for block in _all_data()} if libraries else set()
        bpy.data.batch_remove(list(libraries - in_use))
        self._owned.clear()
        self._scene = self._sampling_scene = None

    def _new_scene(self) -> Any:
        scene = self._scratch.enter_context(temp_scene())
        self._owned.add(scene.session_uid)
        return scene

    def _append(self, path: Path) -> float:
        """Append all of a .blend's objects and actions. Returns its frame rate."""
        if bpy.data.filepath and path.resolve() == Path(bpy.data.filepath).resolve():
            raise UserError(f"'{path}' is the open file. Name the object or the action instead.")
        saved_version(path)
        libraries: Any = bpy.data.libraries
        before = {block.session_uid for block in _all_data()}
        try:
            with libraries.load(str(path.absolute())) as (inside, wanted):
                wanted.objects, wanted.actions = inside.objects, inside.actions
                wanted.scenes = inside.scenes[:1]  # for its frame rate
        except OSError as error:
            raise UserError(f"Cannot read '{path}': {operator_error_cause(error)}.") from error
        appended = [block for block in _all_data() if block.session_uid not in before]
        if muted := _disable_scripts(appended):
            self.warnings.append(
                f"'{path.name}' has drivers that need Python, on {', '.join(muted[:3])}"
                f"{' and more' * (len(muted) > 3)}. They are muted. If you trust the file, append "
                "from it yourself and name the object."
            )
        for obj in filter(None, wanted.objects):
            self.scene.collection.objects.link(obj)
        return frame_rate(next(filter(None, wanted.scenes), self.scene))


def _all_data() -> Iterator[Any]:
    for kind in bpy.data.bl_rna.properties:
        if kind.type == "COLLECTION" and kind.identifier != "all_ids":
            yield from getattr(bpy.data, kind.identifier)


def _disable_scripts(blocks: Iterable[Any]) -> list[str]:
    """Disable the Python in appended data, which Blender would trust as it does the open file.

    Call before any block is evaluated. Returns the names of those with muted drivers.
    """
    muted = []
    for block in blocks:
        if isinstance(block, bpy.types.Text):
            block.use_module = False  # or it would run when the result is next opened
        for owner in (block, getattr(block, "node_tree", None)):
            # A linked tree or a node group is a block in its own right, and may be the user's.
            if owner is not block and not (owner and owner.is_embedded_data):
                continue
            animation = getattr(owner, "animation_data", None)
            for curve in animation.drivers if animation else ():
                driver = curve.driver
                if driver.type == "SCRIPTED" and not (driver.is_simple_expression or curve.mute):
                    curve.mute = True
                    muted.append(block.name)
    return sorted(set(muted))
