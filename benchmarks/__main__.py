"""Prints each figure beside its yardstick and its target, and exits with 1 if one is missed."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

from . import crowds, debris, demo, directing, instances, markers, scaling, transitions, window
from .measuring import Benchmark

PARTS: dict[str, Benchmark] = {
    "epic": directing.epic,
    "again": directing.again,
    "redo": directing.redo,
    "subdivided": directing.subdivided,
    "demo": demo.whole,
    "forest": instances.forest,
    "markers": markers.tenfold,
    "scaling": scaling.tenfold,
    "rubble": debris.rubble,
    "window": window.stalls,
    "takes": window.takes,
    "battle": crowds.battle,
    "hundreds": crowds.hundreds,
    "crowds": crowds.ten_thousand,
    "steering": crowds.steering,
    "multitude": crowds.hundred_thousand,
    "transitions": transitions.search,
}


def main() -> int:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; else all")
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"no part is called {', '.join(unknown)}. Choose from: {', '.join(PARTS)}")
    missed = False
    print(f"{'':44}{'measured':>12}{'yardstick':>12}{'ratio':>9}")
    with tempfile.TemporaryDirectory() as folder:
        for name in chosen:
            for figure in PARTS[name](Path(folder)):
                print(figure, flush=True)
                missed |= figure.missed
    return int(missed)


sys.exit(main())
