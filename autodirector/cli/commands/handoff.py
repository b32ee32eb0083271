"""The commands that hand an edit on."""

from __future__ import annotations

from argparse import Namespace

from ... import api
from ...formats.outputs import all_or_nothing
from ...model.errors import UserError
from .shell import scene_of, source_of, watch, wrote


def export(options: Namespace) -> None:
    if options.to.suffix.lower() not in (".toml", ".json"):
        raise UserError(f"'{options.to}' must end in .toml or .json.")
    with all_or_nothing(source_of(options), options.to) as drafts:
        api.write_plan(api.stored_plan(scene_of(options)), drafts[options.to])
    wrote(options.to)


def preview(options: Namespace) -> None:
    if not (options.video or options.sheet):
        raise UserError("Nothing to make. Give --video V.mp4, --sheet S.png, or both.")
    source_of(options)
    watch(api.previewing(scene_of(options), options.video, options.sheet, options.strip))
    wrote(options.video, options.sheet)
