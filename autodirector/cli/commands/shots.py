"""The commands that work on one shot of an edit: change, lock, split and merge."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ... import api
from ...blender.files.open_save import save_scene
from ...blender.read.objects import known_names
from ...core.atomic_write import atomic_outputs, write_text
from ...core.errors import UserError, suggestion
from ...core.names import NameMatcher
from ...core.schema import canonical_key, read_list
from ...formats.report import write_report
from ..progress import run_with_progress
from .common import input_path, open_input_scene, print_shots, warn

POINT_KEYS = ("screen", "anchor")  # their numbers have commas between them


def change(options: Namespace) -> None:
    def edit(scene: Any, frame: int) -> api.Film:
        names = NameMatcher(known_names(scene.objects))
        typed = {canonical_key(key): text for key, text in options.set}
        changes = {key: _typed_value(key, text, names) for key, text in typed.items()}
        return run_with_progress(api.changing_shot(scene, frame, changes))

    _edit_shot(options, edit)


def lock(options: Namespace) -> None:
    def edit(scene: Any, frame: int) -> api.Film:
        api.lock_shot(scene, frame, not options.unlock)
        film = api.stored_film(scene)
        assert film
        shot = next(each for each in film.shots if each.start <= frame <= each.end)
        print(f"{'Unlocked' if options.unlock else 'Locked'} '{shot.camera}'.")
        return replace(film, warnings=())  # those are of an earlier run

    _edit_shot(options, edit)


def split(options: Namespace) -> None:
    _edit_shot(options, lambda scene, frame: run_with_progress(api.splitting_shot(scene, frame)))


def merge(options: Namespace) -> None:
    _edit_shot(options, lambda scene, frame: run_with_progress(api.merging_shots(scene, frame)))


def _edit_shot(options: Namespace, edit: Callable[[Any, int], api.Film]) -> None:
    with atomic_outputs(input_path(options), options.out, options.report) as drafts:
        scene = open_input_scene(options)
        frame = _first_frame(scene, options.shot) if options.frame is None else options.frame
        film = edit(scene, frame)
        warn(save_scene(drafts[options.out]))
        if options.report:
            write_text(drafts[options.report], write_report(film))
    print_shots(film, options.out, options.report)


def _first_frame(scene: Any, name: str) -> int:
    shots = api.shots(scene)
    cameras = [shot.camera for shot in shots]
    name = NameMatcher(cameras).find(name)
    starts = [shot.start for shot in shots if shot.camera == name]
    if not starts:
        hint = suggestion(name, cameras) or "Direct the scene first."
        raise UserError(f"--shot: no shot is named '{name}'. {hint}")
    if len(starts) > 1:
        frames = " and ".join(map(str, starts))
        raise UserError(f"--shot: '{name}' is cut to on frames {frames}. Say which with --frame.")
    return starts[0]


def _typed_value(key: str, text: str, names: NameMatcher) -> Any:
    """A value as a plan would have it. Numbers may stay text, since their parsers take that."""
    if text in names and key in ("over", "anchor", "angle_on", "direction_of"):
        return text
    if text.strip().lower() in ("", "none"):
        return None
    if key == "subjects":
        return names.split(text)
    if key in POINT_KEYS:
        try:
            return [float(part) for part in read_list(text.strip("[]()"))]
        except ValueError:
            pass  # words, or an object's name
    return text
