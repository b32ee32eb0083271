"""Coverage: what each camera of the crew shot while the film was on another."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...core.progress import Work
from ...maths.arrays import runs
from ...model.shots import Shot
from ..shots.camera_crew import CameraCrew, camera_letter
from ..shots.candidates import ShotCandidate
from ..shots.footage import shoot
from ..shots.preparation import Production
from .cut_search import EditSegment, search_cuts

OFF_DUTY_COST = 20  # per second, for filming an actor that this camera is not on


def unit_of(crew: CameraCrew, segment: EditSegment) -> int:
    """The camera that was longest on the segment's subject."""
    units = crew.units[segment.start : segment.stop, segment.candidate.cast[0]]
    return int(np.bincount(units[units >= 0], minlength=1).argmax())


def shoot_coverage(
    production: Production, unit: int, candidates: list[ShotCandidate], edit: list[EditSegment]
) -> Work[list[Shot]]:
    """One camera's own edit of the stretches in which `edit` does not use it."""
    evaluator, crew = production.evaluator, production.crew
    situations, settings = evaluator.situations, evaluator.settings
    mine, own, shots = crew.units[:-1] == unit, [], []
    wanted = np.zeros(len(mine), bool)
    for each in candidates:
        if not each.fixed and (on := mine[each.first : each.last, each.cast[0]]).any():
            # The moments that it misses are other cameras' business.
            own.append(replace(each, costs=each.costs - each.elsewhere + OFF_DUTY_COST * ~on))
            wanted[each.first : each.last] |= own[-1].costs < OFF_DUTY_COST
    for segment in edit:
        if not segment.candidate.fixed and unit_of(crew, segment) == unit:
            wanted[segment.start : segment.stop] = False
    for span in runs(wanted):
        frames = situations.cut_frames[span.stop] - situations.cut_frames[span.start]
        if frames >= situations.world.count(settings.min_shot_s):
            for segment in (yield from search_cuts(own, situations, settings, span)):
                footage = shoot(evaluator, production.tracks, segment.candidate, segment.steps)
                if not footage.fault_costs().any():
                    shots.append(replace(footage.shot, unit=camera_letter(unit)))
    return shots
