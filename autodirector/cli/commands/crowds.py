"""The commands for crowds and their clips."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

from ... import api
from ...api.crowd_exports import check_recipe_export
from ...blender.crowd_export.formats import check_format
from ...blender.crowd_export.writing import writing_crowd
from ...blender.files.open_save import save_scene
from ...core.atomic_write import atomic_outputs, write_text
from ...core.errors import UserError
from ...crowd.export_size import check_export_size
from ...formats.report import write_crowd_report
from ...formats.tracks_csv import write_tracks
from ..progress import run_with_progress
from .common import input_path, open_input_scene, print_written, warn


def crowd(options: Namespace) -> None:
    if options.export:
        check_format(options.export)
    if not options.recipe:
        _export_saved_crowd(options)
    elif options.estimate:
        input_path(options)
        print(api.estimate_crowd(scene := open_input_scene(options), options.recipe))
        if options.export:
            print(api.estimate_crowd_export(scene, options.export, options.recipe))
    elif options.out:
        _populate(options)
    else:
        raise UserError("--recipe needs --out OUT.blend, for the scene with its crowd.")


def _populate(options: Namespace) -> None:
    outputs = (options.out, options.tracks, options.report, options.export)
    with atomic_outputs(input_path(options), *outputs) as drafts:
        scene = open_input_scene(options)
        if options.export:
            check_recipe_export(scene, options.export, options.recipe, options.groups)
        made = run_with_progress(api.populating(scene, options.recipe, options.groups))
        warn(save_scene(drafts[options.out]))
        if options.tracks:
            write_tracks(drafts[options.tracks], made.groups, made.frames, made.units_per_metre)
        if options.report:
            write_text(drafts[options.report], write_crowd_report(made))
        if options.export:
            _export(scene, options.export, drafts[options.export])
    for tracks in made.groups:
        print(f"{tracks.group}: {len(tracks)} agents, {made.levels.get(tracks.group, 'kept')}")
    warn(made.warnings)
    print_written(*outputs)


def _export_saved_crowd(options: Namespace) -> None:
    if not options.export or any((options.out, options.tracks, options.report, options.groups)):
        raise UserError(
            "Give --recipe R.toml and --out OUT.blend to make a crowd, or --export FILE alone to "
            "export the one that the scene has."
        )
    if options.estimate:
        input_path(options)
        print(api.estimate_crowd_export(open_input_scene(options), options.export))
        return
    with atomic_outputs(input_path(options), options.export) as drafts:
        _export(open_input_scene(options), options.export, drafts[options.export])
    print_written(options.export)


def _export(scene: Any, file: Path, draft: Path) -> None:
    check_export_size(size := api.estimate_crowd_export(scene, file))
    print(f"Exporting {size}", flush=True)
    warn(run_with_progress(writing_crowd(scene, draft, size.ending)))


def transitions(options: Namespace) -> None:
    if bool(options.show) != bool(options.out):
        raise UserError("--show FROM TO and --out OUT.blend go together.")
    with atomic_outputs(input_path(options), options.out) as drafts:
        scene, clips = open_input_scene(options), _clip_set(options)
        if options.show:
            frames = run_with_progress(api.previewing_transition(scene, clips, *options.show))
            warn(save_scene(drafts[options.out]))
            print(f"It plays on frames {frames[0]}-{frames[-1]}.")
            print_written(options.out)
            return
    print("from\tto\tleave\tenter\tframes\tgap_cm")
    for each in run_with_progress(api.listing_transitions(scene, clips)):
        numbers = (each.leave, each.enter, each.frames, f"{100 * each.gap:.1f}")
        print(each.source, each.target, *(("banned",) if each.ban else numbers), sep="\t")


def join(options: Namespace) -> None:
    with atomic_outputs(input_path(options), options.out) as drafts:
        scene = open_input_scene(options)
        joining = api.joining(scene, _clip_set(options), options.play, options.path)
        joined = run_with_progress(joining)
        warn(save_scene(drafts[options.out]))
    print(f"Baked '{joined.action}' on frames {joined.frames[0]}-{joined.frames[-1]}.")
    warn(joined.warnings)
    print_written(options.out)


def _clip_set(options: Namespace) -> api.ClipSet:
    edits = [dict(pairs) for pairs in options.transition]
    bones, labels = dict(options.bone), dict(options.label)
    return api.ClipSet(options.character, options.clips, bones, labels, edits)
