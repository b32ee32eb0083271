"""A long film skips only the searches that could not have given it a much better shot."""

import bpy
import numpy as np

from autodirector.api.director_input import read_director_input
from autodirector.core.progress import finish
from autodirector.core.tasks import TaskRunner
from autodirector.director.events.analysis import analyse_scene
from autodirector.director.shots import candidate_search, film_search
from autodirector.director.shots.candidates import lower_to_costs
from autodirector.director.shots.shot_offers import prepare_production
from benchmarks import town


def test_skipped_searches_would_gain_little(monkeypatch):
    monkeypatch.setattr(candidate_search, "LONG_FILM_S", 1)
    town.build(seconds=16, actors=4, triangles=4000)
    read = finish(read_director_input(bpy.context.scene, None, {}, "Settings"))
    analysis = finish(analyse_scene(read.world, read.style, 0))
    production = finish(prepare_production(*analysis, read.settings))
    search = film_search.FilmSearch(production)
    found, rest = finish(search.find([], TaskRunner())), finish(search.find_skipped(TaskRunner()))
    assert len(rest) > len(found) / 10
    best = np.full(len(production.evaluator.situations.frames) - 1, np.inf)
    lower_to_costs(best, found)
    with_the_rest = best.copy()
    lower_to_costs(with_the_rest, rest)
    assert np.isfinite(best).all() and (best - with_the_rest).mean() < 0.05
