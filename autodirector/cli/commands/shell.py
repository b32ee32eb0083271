"""What the commands share: the scene, progress, and what they print."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import bpy

from ...blender.files import open_scene
from ...model.errors import UserError
from ...model.progress import Progress, Work, finish

T = TypeVar("T")


def source_of(options: Namespace) -> Path:
    if options.scene is None and not bpy.data.filepath:
        raise UserError("No scene is open. Name a file, as in: direct shot.blend --out film.blend")
    return Path(options.scene or bpy.data.filepath)


def scene_of(options: Namespace) -> Any:
    return open_scene(options.scene) if options.scene else bpy.context.scene


def watch(work: Work[T]) -> T:
    """Run the work, with a progress line if someone is looking."""
    if not sys.stderr.isatty():
        return finish(work)

    def show(step: Progress) -> None:
        print(f"\r{step.done:4.0%} {step.doing:<40}", end="", file=sys.stderr, flush=True)

    try:
        return finish(work, show)
    finally:
        print("\r" + " " * 46 + "\r", end="", file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"autodirector: warning: {warning}", file=sys.stderr)


def wrote(*paths: Path | None) -> None:
    print("Wrote " + ", ".join(str(path) for path in paths if path))
