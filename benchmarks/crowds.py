"""Crowds, against pyrvo's steering and a frame of `epic`."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from .measuring import (
    CHECKOUT,
    Measurement,
    Run,
    call_in_subprocess,
    reference_scene,
    run,
    yardstick,
)

AGENTS, FRAMES, ROUNDS = 10_000, 240, 5


def ten_thousand(folder: Path) -> Iterator[Measurement]:
    files = {"epic": reference_scene("epic")}
    for name in ("field", "stadium"):
        built, files[name] = _built(name, folder), folder / f"{name}.blend"
        yield Measurement(f"{name}: build, over orca", built.cpu_s, _orca(), "s", 4)
        yield Measurement(f"{name}: peak memory, over 6 GB", built.peak_gb, 6, "GB", 1)
        yield Measurement(
            f"{name}: file, over 100 MB", files[name].stat().st_size / 1e6, 100, "MB", 1
        )
    rounds = [[yardstick("frame", file).answer for file in files.values()] for _ in range(ROUNDS)]
    best = {name: 1000 * min(times) for name, *times in zip(files, *rounds, strict=True)}
    for name in ("field", "stadium"):
        yield Measurement(f"{name}: a frame, over epic's", best[name], best["epic"], "ms", 3)


def battle(folder: Path) -> Iterator[Measurement]:
    """The reference battle's two sides, grown to 5,000 each on a wider field."""
    small, scene, recipe = (
        reference_scene("battle", "scenes_life.py"),
        folder / "wide.blend",
        folder / "wide.toml",
    )
    call_in_subprocess(_widen, small, scene)
    text = small.with_suffix(".toml").read_text()
    recipe.write_text(text.replace("count = 150", f"count = {AGENTS // 2}"))
    built = _build(scene, recipe, folder / "battle.blend")
    yield Measurement("battle of 10,000: build, over orca", built.cpu_s, _orca(), "s", 6)
    yield Measurement("battle of 10,000: peak memory, over 2 GB", built.peak_gb, 2, "GB", 1)


def hundreds(folder: Path) -> Iterator[Measurement]:
    """Crowds in which each agent has poses of its own."""
    epic = 1000 * yardstick("frame", reference_scene("epic")).answer
    for name in ("plaza", "gate"):
        built, file = _built(name, folder), folder / f"{name}.blend"
        yield Measurement(f"{name}: build, over orca", built.cpu_s, _orca(), "s")
        yield Measurement(f"{name}: file, over 100 MB", file.stat().st_size / 1e6, 100, "MB")
        frame = 1000 * yardstick("frame", file).answer
        yield Measurement(f"{name}: a frame, over epic's", frame, epic, "ms")


def steering(folder: Path) -> Iterator[Measurement]:
    yield Measurement(
        "steering 10,000, over orca", call_in_subprocess(_steer).answer, _orca(), "s", 0.5
    )


def hundred_thousand(folder: Path) -> Iterator[Measurement]:
    scene, recipe, out = folder / "plain.blend", folder / "large.toml", folder / "large.blend"
    field, small = reference_scene("field"), _built("field", folder)
    call_in_subprocess(_enlarge, field, scene)
    recipe.write_text(field.with_suffix(".toml").read_text().replace("5000", "50000"))
    built = _build(scene, recipe, out)
    sizes = (file.stat().st_size / 1e6 for file in (out, folder / "field.blend"))
    yield Measurement("100,000: build, over field's", built.cpu_s, small.cpu_s, "s", 12)
    yield Measurement("100,000: peak memory, over 6 GB", built.peak_gb, 6, "GB", 1)
    yield Measurement("100,000: file, over field's", next(sizes), next(sizes), "MB")
    rendered = call_in_subprocess(_render, out, CHECKOUT / "build/crowd_100000.png")
    yield Measurement("100,000: a Cycles frame, over the build", rendered.cpu_s, built.cpu_s, "s")
    yield Measurement("100,000: its peak memory, over 6 GB", rendered.peak_gb, 6, "GB")


@cache
def _orca() -> float:
    """Less the cost of starting Blender, which the yardstick's own clock leaves out too."""
    return yardstick("orca", AGENTS, FRAMES).cpu_s - yardstick("orca", AGENTS, 0).cpu_s


@cache
def _built(name: str, folder: Path) -> Run:
    scene = reference_scene(name)
    return _build(scene, scene.with_suffix(".toml"), folder / f"{name}.blend")


def _build(scene: Path, recipe: Path, out: Path) -> Run:
    done = run("-m", "autodirector", "crowd", scene, "--recipe", recipe, "--out", out)
    if any(": placed " in line for line in done.output_lines):  # a smaller crowd would flatter it
        sys.exit("\n".join(done.output_lines))
    return done


def _steer() -> float:
    """Two streams as dense as the yardstick's, with brains, routes and 100 pillars."""
    from yards import box, group, sheet, walk, yard

    pillars = [box((x, x + 2), (y, y + 2)) for x in range(-65, 70, 14) for y in range(-65, 70, 14)]
    sides = {"West": (-70, 0), "East": (0, 70), "FarWest": (-98, -75), "FarEast": (75, 98)}
    zones = {name: sheet(xs, (-70, 70)) for name, xs in sides.items()}
    site = yard(FRAMES / 24, pillars, Ground=sheet((-100, 100), (-100, 100)), **zones)
    streams = [
        group("cross", AGENTS // 2, name=start, area=start, goal=goal)
        for start, goal in (("West", "FarEast"), ("East", "FarWest"))
    ]
    start = time.process_time()
    tracks, _ = walk(site, *streams)
    assert sum(map(len, tracks)) == AGENTS
    return time.process_time() - start


def _enlarge(field: str, out: str) -> None:
    """The field with ten times the area."""
    import bpy

    bpy.ops.wm.open_mainfile(filepath=field)
    for obj in bpy.context.scene.objects:
        obj.scale.xy *= 10**0.5
        obj.location.xy *= 10**0.5
    bpy.ops.wm.save_as_mainfile(filepath=out)


def _widen(battle: str, out: str) -> None:
    """The battle on a front of 300 m, with hosts 36 m deep that meet within three seconds."""
    import bpy

    bpy.ops.wm.open_mainfile(filepath=battle)
    scene = bpy.context.scene
    for obj in scene.objects:
        for vertex in obj.data.vertices if obj.type == "MESH" else ():
            x, y, z = obj.matrix_world @ vertex.co
            x, y = (2 * x, 5 * y) if obj.name == "Ground" else (x * (3 - 40 / abs(x)), 10 * y)
            vertex.co = obj.matrix_world.inverted() @ type(vertex.co)((x, y, z))
    scene.frame_end = FRAMES
    bpy.ops.wm.save_as_mainfile(filepath=out)


def _render(file: str, picture: str) -> None:
    import bpy

    bpy.ops.wm.open_mainfile(filepath=file)
    scene = bpy.context.scene
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    scene.camera.location, scene.camera.rotation_euler = (0, -200, 9), (1.4, 0, 0.3)
    scene.camera.data.clip_end = 2000
    scene.render.engine, scene.render.use_motion_blur = "CYCLES", True
    scene.render.resolution_x, scene.render.resolution_y = 640, 360
    scene.render.resolution_percentage, scene.render.filepath = 100, picture
    scene.cycles.samples, scene.cycles.use_denoising = 4, False
    scene.frame_set(FRAMES // 2)
    bpy.ops.render.render(write_still=True)
