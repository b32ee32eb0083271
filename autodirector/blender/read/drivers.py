"""Finds the drivers that Blender will not run because the open file is not trusted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import bpy

from ..records.ownership import invert_user_map
from ..silence_output import silence_output
from ..temp_scene import temp_scene

MAX_NAMED = 10
HOW_TO_TRUST = (
    "If you trust the file, add --trust; in Blender, reload it with Trusted Source on. "
    "Otherwise bake or mute them."
)
RESTRICTED_EXPRESSION = "bpy.app.version[0]"  # harmless, yet it runs only in a trusted file


def python_drivers(scene: Any) -> list[tuple[Any, Any]]:
    """(data-block, F-curve) for each live driver in the scene's data that goes through Python."""
    users = bpy.data.user_map()
    found = [(block, curve) for block in users for curve in _python_curves(block)]
    if not found:
        return []
    uses, used, fresh = invert_user_map(users), {scene}, {scene}
    while fresh := {block for user in fresh for block in uses[user]} - used:
        used |= fresh
    return [(block, curve) for block, curve in found if block in used]


def blocked_drivers(scene: Any) -> list[str]:
    """A description of each driver that is blocked because scripts are off."""
    drivers = python_drivers(scene)
    kinds = {_signature(curve): curve for _, curve in drivers}
    # With scripts off, Blender still runs Python that only does arithmetic, such as frame**2.
    works = dict(zip(kinds, _evaluates(list(kinds.values()), scene.frame_current), strict=True))
    if not bpy.app.autoexec_fail:  # any that failed is simply broken, as in Blender's own render
        return []
    return sorted(_describe(b, curve) for b, curve in drivers if not works[_signature(curve)])


def driver_warnings(scene: Any) -> tuple[str, ...]:
    """One warning that names the blocked drivers, or none."""
    if not (blocked := blocked_drivers(scene)):
        return ()
    more = f", and {len(blocked) - MAX_NAMED} more" * (len(blocked) > MAX_NAMED)
    return (
        "Scripts are off, so these Python drivers do not run, and what they move stands still: "
        f"{', '.join(blocked[:MAX_NAMED])}{more}. {HOW_TO_TRUST}",
    )


def has_blocked_texts() -> bool:
    """Whether the file has registered texts that did not run when it was opened."""
    return bool(bpy.app.autoexec_fail) and any(text.use_module for text in bpy.data.texts)


def runs_scripts(scene: Any) -> bool:
    """Whether the file has drivers or registered texts, and this Blender trusts it to run them."""
    has_code = any(text.use_module for text in bpy.data.texts) or python_drivers(scene)
    return bool(has_code) and is_trusted()


def is_trusted() -> bool:
    """Whether the open file may run scripts. Python cannot read Blender's own flag for this."""
    return _evaluates([RESTRICTED_EXPRESSION], 1)[0]


def _python_curves(block: Any) -> Iterator[Any]:
    tree = getattr(block, "node_tree", None)
    for owner in (block, tree) if tree and tree.is_embedded_data else (block,):
        animation = getattr(owner, "animation_data", None)
        for curve in animation.drivers if animation else ():
            driver = curve.driver
            needs_python = driver.type == "SCRIPTED" and not driver.is_simple_expression
            if needs_python and driver.expression and not curve.mute and _has_target(curve):
                yield curve


def _has_target(curve: Any) -> bool:
    try:
        curve.id_data.path_resolve(curve.data_path)
    except ValueError:
        return False
    return True


def _signature(curve: Any) -> tuple[Any, ...]:
    """All that decides whether Blender allows a driver."""
    driver = curve.driver
    return driver.expression, driver.use_self, *(each.name for each in driver.variables)


def _evaluates(drivers: Sequence[Any], frame: int) -> list[bool]:
    """Whether each F-curve or expression evaluates.

    Copies are tried in an empty scene, since the viewport skips the drivers of hidden objects.
    """
    if not drivers:
        return []
    with temp_scene() as scene:
        for number, source in enumerate(drivers):
            scene[f"{number}"], path = 0.0, f'["{number}"]'
            if isinstance(source, str):
                scene.driver_add(path).driver.expression = source
            else:
                copy = scene.animation_data_create().drivers.from_existing(src_driver=source)
                copy.data_path, copy.array_index = path, 0
                copy.is_valid = copy.driver.is_valid = True
        with silence_output(errors=True):
            scene.frame_set(frame)
        tried = scene.evaluated_get(scene.view_layers[0].depsgraph)
        return [curve.driver.is_valid for curve in tried.animation_data.drivers]


def _describe(block: Any, curve: Any) -> str:
    # Shape keys are known by the name of their mesh.
    owner = block.user if isinstance(block, bpy.types.Key) else block
    is_array = hasattr(curve.id_data.path_resolve(curve.data_path), "__len__")
    index = f"[{curve.array_index}]" * is_array
    return f"{owner.id_type.lower()} '{owner.name_full}' {curve.data_path}{index}"
