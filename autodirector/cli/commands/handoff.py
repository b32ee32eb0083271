"""The commands that hand an edit to other programs."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from ... import api
from ...api.exports import EXPORT_ENDINGS, checked_ending
from ...blender.files.open_save import save_scene
from ...blender.read.drivers import driver_warnings
from ...core.atomic_write import atomic_outputs
from ...core.errors import UserError
from ..progress import run_with_progress
from .common import input_path, open_input_scene, print_written, warn


def export(options: Namespace) -> None:
    media, render, look = options.media, options.render, _look(options)
    ending = checked_ending(options.to, (*EXPORT_ENDINGS, ".blend"), media, render)
    if look and not media:
        raise UserError(
            "--handles, --lit and --no-burn-ins are for the media. Give --media DIR too."
        )
    with atomic_outputs(input_path(options), options.to) as drafts:
        scene, draft = open_input_scene(options), drafts[options.to]
        warn(driver_warnings(scene))
        if ending == ".blend":
            screen, warnings = api.sequence(scene)
            warn(save_scene(draft))
            print(f"The cut is in the sequencer of the scene '{screen.name}'.")
            warn(warnings)
        else:
            warn(run_with_progress(api.exporting(scene, draft, media=media, render=render, **look)))
    print_written(options.to, media)


def deliver(options: Namespace) -> None:
    input_path(options)  # which refuses if there is none
    scene, chosen = open_input_scene(options), {"formats": options.formats, **_look(options)}
    delivered = run_with_progress(
        api.delivering(scene, options.out, crowds=options.crowds, **chosen)
    )
    warn(delivered.warnings)
    print_written(options.out)


def _look(options: Namespace) -> dict[str, Any]:
    """Those of the media's options that were given."""
    given = {key: getattr(options, key) for key in ("handles", "burn_ins", "lit")}
    return {key: value for key, value in given.items() if value is not None}
