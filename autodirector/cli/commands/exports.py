"""The commands that preview, check and export an edit."""

from __future__ import annotations

from argparse import Namespace

from ... import api
from ...api.exports import EXPORT_ENDINGS, exported_text
from ...blender.files.open_save import save_scene
from ...blender.read.drivers import driver_warnings
from ...core.atomic_write import atomic_outputs, write_text
from ...core.errors import UserError
from .common import input_path, open_input_scene, print_written, run_with_progress, warn

FAULTS_FOUND = 1


def export(options: Namespace) -> None:
    endings = (*EXPORT_ENDINGS, ".blend")
    if (ending := options.to.suffix.lower()) not in endings:
        raise UserError(f"'{options.to}' must end in one of: {', '.join(endings)}.")
    with atomic_outputs(input_path(options), options.to) as drafts:
        scene = open_input_scene(options)
        warn(driver_warnings(scene))
        if ending == ".blend":
            screen, warnings = api.sequence(scene)
            warn(save_scene(drafts[options.to]))
            print(f"The cut is in the sequencer of the scene '{screen.name}'.")
            warn(warnings)
        else:
            write_text(drafts[options.to], exported_text(scene, ending))
    print_written(options.to)


def preview(options: Namespace) -> None:
    paths = options.video, options.sheet, options.floor_plan
    if not any(paths):
        raise UserError(
            "Nothing to make. Give --video V.mp4, --sheet S.png, --floor-plan F.svg, or several."
        )
    with atomic_outputs(input_path(options), *paths) as drafts:
        video, sheet, plan = map(drafts.get, paths)
        scene = open_input_scene(options)
        warn(driver_warnings(scene))
        run_with_progress(
            api.previewing(scene, video, sheet, options.strip, plan, options.burn_ins)
        )
    print_written(*paths)


def check(options: Namespace) -> int:
    with atomic_outputs(input_path(options), options.report) as drafts:
        found = run_with_progress(api.checking(open_input_scene(options)))
        if options.report:
            write_text(drafts[options.report], found.as_report())
    for fault in found.faults:
        print(f"{fault.frames:>11}  {fault.kind:<14}{fault.words} {fault.remedy}")
    print(f"Shots checked: {found.shots}. Faults: {len(found.faults) or 'none'}.")
    warn(found.warnings)
    if options.report:
        print_written(options.report)
    return FAULTS_FOUND if found.faults else 0
