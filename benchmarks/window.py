"""The longest that each job keeps the window waiting: its longest step, after a full slice."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, cast

from .measuring import CHECKOUT, Measurement, call_in_subprocess, reference_scene

MAX_S, MAX_SWITCH_S = 0.5, 0.2


def stalls(folder: Path) -> Iterator[Measurement]:
    for jobs, scene in ((_filming, "epic"), (_live, "match"), (_crowd, "field"), (_story, "")):
        for job, seconds in call_in_subprocess(
            jobs, scene and reference_scene(scene), folder
        ).answer.items():
            what = f"window: {job} {scene}".strip()
            yield Measurement(f"{what}, over {MAX_S} s", seconds, MAX_S, "s", 1)


def takes(folder: Path) -> Iterator[Measurement]:
    for scene in ("dialogue", "epic"):
        seconds = call_in_subprocess(_switching, reference_scene(scene)).answer
        yield Measurement(
            f"switch take {scene}, over {MAX_SWITCH_S} s", seconds, MAX_SWITCH_S, "s", 1
        )


def _switching(file: str) -> float:
    """The median time of a click on a take in the grid."""
    import bpy

    import autodirector

    api, times, operators = _opened(file), [], cast(Any, bpy.ops).autodirector
    autodirector.register()
    cast(Any, bpy.context.scene).frame_set(api.direct().shots[3].start)
    operators.find_takes()
    for number in (2, 1) * 4:
        start = perf_counter()
        operators.choose_take(number=number)
        times.append(perf_counter() - start)
    autodirector.unregister()
    return median(times)


def _stall(work: Any) -> float:
    from autodirector.core.progress import finish
    from autodirector.ui.base_operators import SLICE_S

    times = [perf_counter()]
    finish(work, lambda _: times.append(perf_counter()))
    times.append(perf_counter())
    return SLICE_S + max(later - earlier for earlier, later in pairwise(times))


def _opened(file: str) -> Any:
    import bpy

    from autodirector import api

    if file:
        bpy.ops.wm.open_mainfile(filepath=file)
    else:
        bpy.ops.wm.read_homefile(use_empty=True)
    return api


def _filming(file: str, folder: str) -> dict[str, float]:
    api = _opened(file)
    return {
        "direct": _stall(api.directing()),
        "takes": _stall(api.finding_takes(None, api.shots()[3].start)),
        "check": _stall(api.checking()),
    }


def _live(file: str, folder: str) -> dict[str, float]:
    return {"direct live": _stall(_opened(file).directing(settings={"live": True}))}


def _crowd(file: str, folder: str) -> dict[str, float]:
    import bpy

    api = _opened(file)
    stalls = {"populate": _stall(api.populating(None, Path(file).with_suffix(".toml")))}
    start = perf_counter()
    bpy.context.view_layer.update()  # as the next redraw does: Blender skins the shared poses
    stalls["first frame of"] = perf_counter() - start
    return stalls | {"direct": _stall(api.directing())}


def _story(file: str, folder: str) -> dict[str, float]:
    api, examples = _opened(file), CHECKOUT / "examples"
    stalls = {
        "stage a story": _stall(api.staging_story(None, examples / "duel.story.toml")),
        "realise its plan": _stall(api.directing(plan=examples / "duel.plan.toml")),
    }
    api.preview(sheet=(sheet := Path(folder, "sheet.png")))  # a window has compiled its shaders
    return stalls | {"contact sheet": _stall(api.previewing(sheet=sheet))}
