"""The flags of `batch` and `render`."""

from __future__ import annotations

import argparse
import os
import shlex
from collections.abc import Callable
from pathlib import Path

from ..formats.jobs import EXPORTS, PREVIEWS, STEPS


def add_batch(sub: argparse.ArgumentParser, names: Callable[[str], list[str]]) -> None:
    add = sub.add_argument
    add("source", type=Path, metavar="FOLDER_OR_JOB", help="scenes at any depth, or a job file")
    add("--out", type=Path, required=True, metavar="DIR", help="for the results and the page")
    add("--presets", type=names, metavar="A,B", help="names or files; else each scene's own")
    add("--seeds", metavar="1,2,5-8", help="a film is made for each preset and seed")
    for flag, choices in (("--steps", STEPS), ("--previews", PREVIEWS), ("--exports", EXPORTS)):
        add(flag, metavar="A,B", help=f"some of: {', '.join(choices)}")
    add("--recipe", metavar="R.toml", help="a crowd for every scene, or none")
    add("--plan", metavar="PLAN.toml", help="shots for every scene, or none")
    about = "for each crowd and each film, or none; 3600 if not given"
    add("--time-limit", dest="time_limit_s", metavar="SECONDS", help=about)
    add("--max-faults", metavar="N", help="a film with more check faults fails the run")
    add("--workers", type=int, metavar="N", help="Blender processes; else one a core, up to 4")
    add("--blender", metavar="EXECUTABLE", help="for the workers; else the Blender that is running")
    add("--again", action="store_true", help="redo even the results that are up to date")
    add_trust(sub)
    mode = sub.add_mutually_exclusive_group()
    mode.add_argument("--task", metavar="NAME", help="run only this one, and write no summary")
    mode.add_argument("--gather", action="store_true", help="write only the summary and the page")
    _add_farm(sub, mode)


def add_render(sub: argparse.ArgumentParser) -> None:
    sub.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="for frames/ and film.mp4"
    )
    mode = sub.add_mutually_exclusive_group()
    mode.add_argument(
        "--frames", type=int, nargs=2, metavar=("FIRST", "LAST"), help="only these, and no movie"
    )
    mode.add_argument("--assemble", action="store_true", help="only join the frames into the movie")
    _add_farm(sub, mode)
    sub.add_argument("--chunk", type=int, metavar="N", help="the most frames in a farm's task")


def add_trust(sub: argparse.ArgumentParser) -> None:
    about = "let a .blend run its scripts and Python drivers, which can do anything that you can"
    sub.add_argument("--trust", action="store_true", help=about)


def _add_farm(sub: argparse.ArgumentParser, mode: argparse._MutuallyExclusiveGroup) -> None:
    about = "run nothing, and write an Open Job Description template and a Slurm array in DIR/farm"
    mode.add_argument("--farm", action="store_true", help=about)
    about = "what starts AutoDirector on the farm, as in 'blender -c autodirector'"
    sub.add_argument("--program", type=_words, metavar="COMMAND", help=about)


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text.replace("\\", "/") if os.name == "nt" else text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text} has a quote that is not closed") from None
