"""Every mode's shots show what their cameras cost, term by term."""

import pytest
import sets
from plans import realise

from autodirector import api
from autodirector.director.scoring.terms import TERMS, cost


@pytest.mark.parametrize("live", [False, True])
def test_a_directed_shot_has_its_scores_and_they_are_stored(live):
    scene = sets.conversation(1)
    (shot,) = api.direct(scene, live=live).shots
    assert "empty_background" in shot.scores and set(shot.scores) <= set(TERMS)
    assert list(shot.scores.values()) == sorted(shot.scores.values(), reverse=True)
    assert api.stored_film(scene).shots[0].scores == shot.scores


def test_a_hidden_subject_is_the_first_term():
    scene = sets.conversation(1)
    sets.walls("Booth", sets.square(1.2), 2.1, roof=True)
    (shot,) = api.direct(scene, clearance_m=1).shots
    assert next(iter(shot.scores)) in ("hidden", "in_geometry")


def test_a_written_shot_is_charged_for_what_it_cannot_meet():
    sets.conversation(1)
    (shot,) = realise({"subjects": "Anna", "size": "long", "lens_mm": 50, "angle": "low"}).shots
    assert shot.scores["unmet_constraint"] == TERMS["unmet_constraint"].weight


def test_a_retake_counts_its_cuts():
    scene = sets.conversation(2)
    realise({"duration": 1, "subjects": "Anna"}, {"duration": 1, "subjects": "Anna"})
    assert api.change_shot(scene, 30, size="medium").shots[1].scores["continuity"] > 0


@pytest.mark.parametrize(
    ("term", "measure", "share"),
    [("too_near", 0.7, 0), ("too_near", 0.45, 0.5), ("too_near", 0, 1), ("too_small", 2.15, 2)],
)
def test_a_cost_rises_over_its_span(term, measure, share):
    assert cost(term, measure)[1] == pytest.approx(share * TERMS[term].weight)
