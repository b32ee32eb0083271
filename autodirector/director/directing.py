"""From a take to a film: understand it, offer shots, scout cameras, cut, and check the result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..maths.arrays import Array, runs
from ..model.plan import CallSheet
from ..model.progress import Progress, Work, stage
from ..model.settings import Settings
from ..model.shots import Film, KeptCamera, Shot
from ..model.style import Style
from ..model.take import Take
from .crew import Crew, letter
from .editing import Clip, search
from .event_tree import EventTree
from .faces import read_with_crowd, without_stand_ins
from .kept_shots import keep
from .production import set_up
from .reading import as_film
from .recutting import Recutter, faults, harm_of
from .rushes import Rush
from .scouting import Scout
from .screening import screen
from .shooting import shoot
from .sight import Sight
from .written.desk import as_shot, broken_cuts, sort_slates, without_flashes
from .written.realising import Reel


def direct_take(
    take: Take,
    style: Style,
    settings: Settings,
    kept: Sequence[KeptCamera] = (),
    call_sheet: CallSheet | None = None,
) -> Work[Film]:
    sheet = call_sheet or CallSheet()
    tree, sight = yield from stage(read_with_crowd(take, style, settings), 0, 0.03)
    warnings = list(sheet.warnings)
    written, inserts = sort_slates(sheet.slates, kept, take.frames.start, warnings)
    written = without_flashes(written, kept, take, take.count(0.7 * settings.min_shot_s))
    setting_up = set_up(tree, sight, settings, kept, written, sheet.places)
    production = yield from stage(setting_up, 0.03, 0.05)
    beats, scout, crew = production.beats, production.scout, production.crew
    offers, realiser = production.offers, production.realiser
    kept_shots = dict(keep(scout, camera, beats) for camera in kept)
    reels: dict[Rush, Reel] = {}
    share = 0.7 * sum(len(slate.frames) for slate in written) / len(take.frames)
    for number, slate in enumerate(written):
        done = 0.05 + share * number / len(written)
        reels |= {reel.rush: reel for reel in (yield from stage(realiser.takes(slate), done, done))}
    rushes = [*kept_shots, *reels]
    free = np.ones(len(beats), bool)
    for rush in rushes:
        free[rush.first + (rush.first > 0) : rush.last + (rush.last == len(beats) - 1)] = False
    jobs = []
    for offer in offers:
        yield Progress("Trying cameras", 0.05 + share)
        jobs += [(offer, key) for key in scout.key_beats(offer) if free[key]]
    for number, job in enumerate(jobs):
        yield Progress("Trying cameras", 0.05 + share + (0.7 - share) * number / len(jobs))
        rushes += scout.scout(*job)
    cut = yield from stage(Recutter(scout, rushes, beats, range(len(beats) - 1)).cut(), 0.75, 0.9)

    shots = []
    for clip, footage in cut:
        if footage:
            shots.append(replace(footage.shot, unit=letter(_unit(crew, clip))))
            warnings += faults(footage)
        elif reel := reels.get(clip.rush):
            shots.append(as_shot(reel))
            warnings += reel.warnings()
        else:
            shots.append(kept_shots[clip.rush])
    warnings += broken_cuts([clip for clip, _ in cut], reels, scout.situations)
    if all(shot.kept for shot in shots):
        warnings.append(
            "Kept shots cover every frame, so nothing was directed. "
            "To film over your own markers, set 'own_markers' to set_aside."
        )
    coverage: list[Shot] = []
    for unit in range(settings.cameras * settings.keep_coverage):
        on_air = [clip for clip, footage in cut if footage and _unit(crew, clip) == unit]
        coverage += yield from stage(_coverage(scout, crew, unit, rushes, beats, on_air), 0.9, 0.95)
    shots, coverage = (
        [without_stand_ins(s, tree.take) for s in each] for each in (shots, coverage)
    )
    film = as_film(tree, settings)
    film = replace(
        film, shots=tuple(shots), warnings=(*film.warnings, *warnings), coverage=tuple(coverage)
    )
    realised = {id(slate.shot): slate for slate in (*written, *inserts)}
    listed = [realised[id(slate.shot)] for slate in sheet.slates if id(slate.shot) in realised]
    return (yield from stage(screen(film, realiser, listed, inserts), 0.95, 1))


def replay(film: Film, tree: EventTree, sight: Sight, settings: Settings) -> Work[Film]:
    """Add the replays and the highlights that the settings ask for to a film made live."""
    if not (settings.replays or settings.highlights_s):
        return film
    production = yield from stage(set_up(tree, sight, settings), 0, 0)
    return (yield from screen(film, production.realiser))


def _unit(crew: Crew, clip: Clip) -> int:
    """The camera that was longest on the clip's subject."""
    units = crew.units[clip.start : clip.stop, clip.rush.cast[0]]
    return int(np.bincount(units[units >= 0], minlength=1).argmax())


def _coverage(
    scout: Scout, crew: Crew, unit: int, rushes: list[Rush], beats: Array, on_air: list[Clip]
) -> Work[list[Shot]]:
    """One camera's own edit of the stretches in which it was out and the film was elsewhere."""
    mine, own = crew.units[:-1] == unit, []
    wanted = np.zeros(len(mine), bool)
    for rush in rushes:
        if not rush.fixed and (on := mine[rush.first : rush.last, rush.cast[0]]).any():
            # The moments that it misses are other cameras' business.
            costs = rush.costs - rush.elsewhere + 20 * ~on
            own.append(replace(rush, costs=costs))
            wanted[rush.first : rush.last] |= costs < 20
    for clip in on_air:
        wanted[clip.start : clip.stop] = False
    shots = []
    for span in runs(wanted):
        if beats[span.stop] - beats[span.start] >= scout.take.count(scout.settings.min_shot_s):
            for clip in (yield from search(own, beats, scout.situations, scout.settings, span)):
                footage = shoot(scout, clip.rush, int(beats[clip.start]), int(beats[clip.stop]))
                if not harm_of(footage).any():
                    shots.append(replace(footage.shot, unit=letter(unit)))
    return shots
