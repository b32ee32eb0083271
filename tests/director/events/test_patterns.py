"""Matching histories of states to patterns, and what their meanings do to shots."""

import numpy as np
import pytest
import sets
from cues import Face, Fall, Listen, Run, Stand, Strike, Talk, Walk

from autodirector import api
from autodirector.core.behaviour_tree import Condition
from autodirector.director.events.patterns import match_steps
from autodirector.formats.presets import reader
from autodirector.model.patterns import PatternStep
from autodirector.model.shots import SIZES

HEAD = 'kind = "preset"\nversion = 1\n'


def conversation():
    sets.conversation(8)


def standoff():
    sets.fresh(7)
    sets.person("Anna", [Stand(7)], (-3, 0), (3, 0))
    sets.person("Ben", [Stand(7)], (3, 0), (-3, 0))


def fight():
    sets.fresh(7)
    sets.person("Anna", [Strike(), Stand(0.5)] * 4, (-0.45, 0), (1, 0))
    sets.person("Ben", [Stand(7)], (0.45, 0), (-1, 0))


def pursuit():
    scene = sets.fresh(7)
    sets.person("Anna", [Run([(30, 0)])], (-5, 0), (30, 0))
    sets.person("Ben", [Run([(35, 0)])], (0, 0), (35, 0))
    scene.frame_start = 36  # setting off with someone behind is a flight


def flight():
    sets.fresh(8)
    sets.person("Anna", [Stand(2.5), Run([(30, 0)])], (0, 0), (30, 0))
    sets.person("Ben", [Stand(8)], (-3, 0), (0, 0))


def stalking():
    sets.fresh(9)
    sets.person("Anna", [Walk([(20, 0)])], (-6, 0), (20, 0))
    sets.person("Ben", [Walk([(26, 0)])], (0, 0), (26, 0))


def search():
    sets.fresh(20)
    looks = [[Walk([(x, 0)]), Face((x, 5)), Face((x + 1, -5)), Face((x + 5, 0))] for x in (3, 6, 9)]
    sets.person("Anna", [cue for cues in looks for cue in cues], (0, 0), (3, 0))


def recognised(film):
    return [event for event in film.events if event.source == "recognised"]


@pytest.mark.parametrize(
    "build", [conversation, standoff, fight, pursuit, flight, stalking, search]
)
def test_each_shipped_pattern_is_told_from_the_others(build):
    build()
    found = recognised(api.analyse())
    assert {event.kind for event in found} == {build.__name__}
    assert found[0].meaning in reader.load_preset().meanings
    assert found[0].objects[0] == "Anna" or build in (conversation, standoff, fight)


def test_nobody_stares_down_one_who_is_lying_on_the_ground():
    sets.fresh(8)
    sets.person("Anna", [Stand(8)], (-2, 0), (2, 0))
    sets.person("Ben", [Fall()], (2, 0), (-2, 0))
    assert "standoff" not in {event.kind for event in recognised(api.analyse())}


def test_two_who_pass_in_the_street_are_up_to_nothing():
    sets.fresh(9)
    sets.walker("Anna", (-6, 0), (9, 0))
    sets.walker("Ben", (6, 2), (-9, 2))
    assert not recognised(api.analyse())


def similarity(*spells):
    """Of a history of (fast, ticks) spells to "two seconds slow, then two fast"."""
    fast = np.concatenate([np.full(ticks, value) for value, ticks in spells])
    steps = [PatternStep((Condition("fast", "==", value),), 2) for value in (0, 1)]
    return match_steps(steps, {"fast": fast, "present": np.ones(len(fast))}, 0.25)[0][-1]


def test_a_history_need_only_be_like_the_pattern():
    assert similarity((0, 8), (1, 8)) == 1
    assert similarity((0, 5), (1, 14)) == 1  # squeezed and stretched
    assert 0.75 < similarity((0, 8), (1, 4), (0, 1), (1, 4)) < 1  # with a stumble
    assert similarity((1, 8), (0, 8)) < 0.5  # the wrong way round
    assert similarity((1, 16)) == 0


def test_an_artist_adds_a_pattern_whose_meaning_shapes_the_shots(tmp_path):
    own = tmp_path / "own.toml"
    own.write_text(
        HEAD
        + """
        [pattern.lecture]
        steps = [{ state = ["still", "lively"], seconds = 2 }]
        phrase = "holds forth"
        meaning = "awe"
        [meaning.awe]
        length = 0.5
        closer = 1
        angle = "low"
        moves = ["orbit"]
        """
    )
    sets.fresh(24)
    sets.person("Anna", [Talk(24)])
    plain, film = api.direct(), api.direct(preset=own)
    assert {event.words for event in recognised(film)} == {"Anna holds forth"}
    meant = [shot for shot in film.shots if shot.meaning == "awe"]
    assert len(meant) > 1.4 * len(plain.shots)
    assert {shot.move for shot in meant} == {"orbit"}
    assert {shot.angle for shot in meant if shot.setup != "establishing"} == {"low"}
    closest = [max(SIZES.index(shot.size) for shot in shots) for shots in (plain.shots, meant)]
    assert closest[1] > closest[0]


def test_a_preset_turns_a_pattern_off(tmp_path):
    (own := tmp_path / "own.toml").write_text(HEAD + "[pattern]\nconversation = false")
    sets.fresh(5)
    sets.person("Anna", [Talk(5)], (-0.6, 0), (1, 0))
    sets.person("Ben", [Listen(5)], (0.6, 0), (-1, 0))
    assert recognised(api.analyse())
    assert not recognised(api.analyse(preset=own))


def test_all_the_faults_of_a_pattern_are_named(tmp_path):
    (own := tmp_path / "own.toml").write_text(
        HEAD
        + """
        [pattern.a]
        steps = [{ state = "crouchng" }]
        [pattern.b]
        steps = [{ state = "still" }]
        meaning = "distres"
        [pattern.c]
        phrase = "idles"
        [pattern.jump]
        steps = [{ state = "still" }]
        """
    )
    with pytest.raises(api.UserError) as fault:
        reader.load_preset(own)
    a, b, c, jump = str(fault.value).splitlines()
    assert "pattern.a" in a and "crouching" in a
    assert "pattern.b" in b and "distress" in b
    assert "pattern.c" in c and "steps" in c
    assert "jump" in jump
