"""The live director: films from the past alone, then reviews the shots with hindsight."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.progress import Work, scale_progress
from ...model.settings import Settings
from ...model.shots import Film, KeptCamera
from ...model.style import Style
from ..edit.replays import add_screen_order
from ..events.analysis import analyse_scene, film_without_shots
from ..hiding.breaches import hiding_warnings
from ..scoring.review import review_shot
from ..shots.candidates import kept_candidate
from ..shots.plan.takes import PlanShooter
from ..shots.shot_offers import prepare_production
from .incremental_scene import SceneMonitor
from .switcher import LiveSwitcher


def direct_live(
    monitor: SceneMonitor, style: Style, settings: Settings, kept: Sequence[KeptCamera] = ()
) -> Work[Film]:
    """Only the report's events, each shot's measured size and faults, and replays use hindsight."""
    whole = monitor.whole
    aired = yield from scale_progress(LiveSwitcher(monitor, style, settings).film(kept), 0, 0.9)
    tree, occlusion = yield from scale_progress(analyse_scene(whole, style, settings.seed), 0.9, 1)
    every_frame, warnings = np.arange(len(whole.frames) + 1), list[str]()
    shots = [kept_candidate(camera, every_frame, tree, occlusion)[1] for camera in kept]
    for on_air, stop in aired:
        # In slowed time, a cut that could not be put off waits for a frame that a marker can have.
        start, stop = whole.next_cut(on_air.start), whole.next_cut(stop)
        if start == stop:
            continue
        first, end = whole.frames[start], whole.frames[stop - 1]
        shot = replace(on_air.shot, start=first, end=end, path=on_air.operator.path())
        if framing := on_air.operator.framing(tree.motions, np.arange(start, stop)):
            footage = review_shot(shot, framing, occlusion, settings)
            shots.append(footage.shot)
            warnings += footage.warnings()
        else:  # it turned out to be a part of another actor, or of the set
            shots.append(replace(shot, subjects=()))
    film = film_without_shots(tree, settings)
    shots.sort(key=lambda shot: shot.start)
    film = replace(film, shots=tuple(shots), warnings=(*film.warnings, *warnings))
    if settings.replays or settings.highlights_s:
        production = yield from scale_progress(prepare_production(tree, occlusion, settings), 1, 1)
        ordering = add_screen_order(film, PlanShooter(production, {}), planned=(), inserts=())
        film = yield from scale_progress(ordering, 1, 1)
    unmet = hiding_warnings(occlusion, settings, film.shots, kept, film.replays)
    return replace(film, warnings=(*film.warnings, *unmet))
