"""The worker's side of a batch: opens one task's scene and runs its steps."""

from __future__ import annotations

import faulthandler
import json
import shutil
import time
import traceback
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import bpy

from .. import __version__
from ..batch.dependencies import signatures
from ..batch.results import CROWD_FILE, FILM_FILE, input_conflict
from ..batch.shared_tasks import serve
from ..batch.workers import ANSWER_FILE, ORDER_FILE, PROGRESS_FILE
from ..blender.files.dependencies import scene_files
from ..blender.files.open_save import open_scene, save_scene
from ..blender.read.drivers import driver_warnings
from ..blender.records.sidebar_choices import read_choices
from ..blender.render.thumbnails import draw_thumbnails
from ..blender.write.sequencer.scene import source_scene_of
from ..core.errors import UserError
from ..core.progress import Progress, Work, finish
from ..formats.dependencies import with_gltf_parts
from ..formats.jobs import DELIVERY
from ..formats.report import write_crowd_report, write_report
from ..model.view import View
from .checks import checking
from .crowds import populating
from .deliveries import delivering
from .exports import exporting, previewing
from .films import directing
from .presets import chosen_preset

T = TypeVar("T")
PROGRESS_INTERVAL_S = 0.2


def run_task(scratch: Path) -> None:
    """Read the order file in this folder, run it, and write the answer file beside it."""
    faulthandler.enable()  # so that the log of a crash says where it was
    order = json.loads((scratch / ORDER_FILE).read_text(encoding="utf-8"))
    print(f"AutoDirector {__version__} on Blender {bpy.app.version_string}: {order['name']}")
    if "calls" in order:
        serve(order)
        return
    runner = _TaskRunner(order, scratch / PROGRESS_FILE)
    try:
        runner.run()
    except UserError as fault:
        print(fault)
        runner.fail("input", str(fault))
    except OSError as fault:
        traceback.print_exc()
        runner.fail("output", f"{fault}. Check the permissions and the disk's room.")
    except Exception as fault:
        traceback.print_exc()
        runner.fail("internal", f"An internal fault: {fault!r}. The log has its traceback.")
    (scratch / ANSWER_FILE).write_text(json.dumps(runner.answer), encoding="utf-8")


class _TaskRunner:
    """Has one method for each step of a job: crowd, direct, check, preview and export."""

    def __init__(self, order: Mapping[str, Any], progress: Path) -> None:
        self.order, self.progress, self.folder = order, progress, Path(order["folder"])
        self.answer: dict[str, Any] = {"warnings": [], "linked": {}}
        self.steps_done, self.doing, self.reported, self.started = 0, "", 0.0, time.monotonic()

    def run(self) -> None:
        source = Path(self.order["scene"])
        self.report_progress(Progress("Opening the scene", 0))
        scene = source_scene_of(open_scene(source, run_scripts=self.order["trust"]))
        self.record_inputs(self.dependencies(scene, source))
        self.add_to_answer(driver_warnings(scene))
        for step in self.order["steps"]:
            getattr(self, step)(scene)
            self.steps_done += 1
        self.record_inputs(scene_files())  # a crowd's characters bring their textures

    def record_inputs(self, paths: Iterable[Path]) -> None:
        inputs = list(paths)
        known = self.answer["linked"]
        self.answer["linked"] = signatures(inputs, Path(self.order["home"])) | known
        if cause := input_conflict(Path(self.order["result"]), inputs):
            raise UserError(cause)

    def fail(self, failure: str, error: str) -> None:
        kept = {key: self.answer[key] for key in ("warnings", "linked")}
        self.answer = {"failure": failure, "error": error, **kept}

    def crowd(self, scene: Any) -> None:
        made = self.watch(populating(scene, self.order["recipe"]))
        self.save(CROWD_FILE, write_crowd_report(made))
        self.add_to_answer(made.warnings, agents=sum(map(len, made.groups)))

    def direct(self, scene: Any) -> None:
        preset, settings, plan = (self.order[key] for key in ("preset", "settings", "plan"))
        work = directing(
            scene,
            preset,
            settings,
            plan=plan and Path(plan),
            source="Batch",
            subtitles=self.order["subtitles"],
        )
        film = self.watch(work)
        self.save(FILM_FILE, write_report(film))
        self.add_to_answer(film.warnings, shots=len(film.shots) + len(film.replays))

    def check(self, scene: Any) -> None:
        found = self.watch(checking(scene))
        (self.folder / "check.json").write_text(found.as_report(), encoding="utf-8")
        faults = list(map(asdict, found.faults))
        self.add_to_answer(found.warnings, shots=found.shots, faults=faults)

    def preview(self, scene: Any) -> None:
        paths = {kind: self.folder / name for kind, name in self.order["previews"].items()}
        self.watch(previewing(scene, **paths))

    def export(self, scene: Any) -> None:
        self.report_progress(Progress("Exporting", 0))
        for name in self.order["exports"]:
            if name == DELIVERY:
                self.add_to_answer(self.watch(delivering(scene, self.folder / name)).warnings)
            else:
                self.add_to_answer(self.watch(exporting(scene, self.folder / name)))

    def thumbnails(self, _: Any) -> None:
        """The sidebar's only step. Its file holds the scene, and any others that it points to."""
        scene = bpy.data.scenes[self.order["scene_name"]]
        if window := bpy.context.window:
            window.scene = scene
        for copy, bake in self.order["bakes"]:
            Path(copy).parent.mkdir(exist_ok=True)
            shutil.copyfile(bake, copy)
        views = list(map(View.from_dict, self.order["views"]))
        self.watch(draw_thumbnails(scene, views, self.folder))

    def save(self, name: str, report: str) -> None:
        self.report_progress(Progress("Saving", 1))
        save_scene(self.folder / name)
        (self.folder / "report.json").write_text(report, encoding="utf-8")

    def add_to_answer(self, warnings: tuple[str, ...], **facts: Any) -> None:
        for warning in warnings:
            if warning not in self.answer["warnings"]:
                print(f"Warning: {warning}")
                self.answer["warnings"].append(warning)
        self.answer |= facts

    def watch(self, work: Work[T]) -> T:
        return finish(work, self.report_progress)

    def report_progress(self, step: Progress) -> None:
        now = time.monotonic()
        if step.doing != self.doing:
            print(f"{now - self.started:7.1f} s  {step.doing}", flush=True)
        elif now - self.reported < PROGRESS_INTERVAL_S:
            return
        self.doing, self.reported = step.doing, now
        done = (self.steps_done + step.done) / len(self.order["steps"])
        self.progress.write_text(f"{done:.3f} {step.doing}", "utf-8", errors="replace")

    def dependencies(self, scene: Any, source: Path) -> Iterator[Path]:
        """What the result depends on, beyond the files that the job names."""
        yield from scene_files()
        yield from list(with_gltf_parts([source]))[1:]  # which its importer packs
        if "direct" in self.order["steps"]:
            choices = read_choices(scene)
            if self.order["preset"] is None:
                yield from (each.file for each in chosen_preset(scene, choices).saved if each.file)
            for kind in ("plan", "subtitles"):
                if self.order[kind] is None and isinstance(own := choices.source_of(kind), Path):
                    yield own
