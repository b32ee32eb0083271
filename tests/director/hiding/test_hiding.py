"""The note `hide`, against Blender's own projection."""

import bpy
import conversations
import pytest
import sets
from concealment import frames_showing
from cues import Fall, Stand, Until
from measuring import hides_head
from plans import plan

import autodirector
from autodirector import api, cli
from autodirector.core.errors import UserError
from autodirector.model.settings import resolve_settings

LINES = [("Anna", 0.3, 2.2), ("Ben", 2.5, 4.8)]
LAST = 60  # before Ben's line


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    conversations.face_to_face(LINES, 5)
    return sets.save(tmp_path_factory.mktemp("hide") / "pair.blend")


@pytest.fixture
def pair(saved):
    return sets.reopen(saved)


@pytest.fixture(scope="module")
def saved_edit(saved):
    out = saved.with_name("edit.blend")
    assert cli.run(["direct", str(saved), "--out", str(out), "--set", "hide=Ben@1-speaks"]) == 0
    return out


@pytest.fixture
def edit(saved_edit):
    return sets.reopen(saved_edit)


def assert_hidden_then_revealed(scene, within, name="Ben", last=LAST):
    assert frames_showing(scene, name, 1, last) == []
    scene.frame_set(last + within)
    assert hides_head(scene, scene.objects[name]) is None


def faults(scene):
    found = api.check(scene).faults
    return [each for each in found if each.kind in ("shown_too_soon", "not_revealed")]


def crates():
    scene = sets.fresh(4)
    for name, y in (("Crate", 0), ("Barrel", 2.5)):
        sets.travel(sets.box(name, (0, y, 0.5), (1, 1, 1)), (3, y, 0.5))
    return scene


def test_he_is_revealed_by_a_cut_as_he_speaks(edit):
    film = api.stored_film(edit)
    assert_hidden_then_revealed(edit, 1)
    assert LAST + 1 in [shot.start for shot in film.shots] and not film.warnings
    assert faults(edit) == []


def test_it_stands_when_solved_again_until_it_is_withdrawn(edit):
    api.step_take(edit, 1)
    assert frames_showing(edit, "Ben", 1, LAST) == []
    api.change_shot(edit, 1, size="medium")
    assert frames_showing(edit, "Ben", 1, LAST) == []
    api.clear(edit)
    api.direct(edit, seed=2)
    assert_hidden_then_revealed(edit, 1)
    api.direct(edit, hide="")
    assert frames_showing(edit, "Ben", 1, LAST)
    assert faults(edit) == []


def test_a_take_reveals_him_by_a_move(pair):
    film = api.direct(pair, one_take=True, hide=f"Ben@1-{LAST}")
    assert len(film.shots) == 1 and not film.warnings
    assert_hidden_then_revealed(pair, 30)


def test_live(pair):
    api.direct(pair, live=True, hide=f"Ben@1-{LAST}")
    assert_hidden_then_revealed(pair, 12)


def test_a_plan_carries_it(edit, saved):
    text = api.plan_text(api.stored_plan(edit))
    assert 'hide = ["Ben@1-speaks"]' in text
    api.direct(scene := sets.reopen(saved), plan=text)
    assert_hidden_then_revealed(scene, 1)


def test_the_panel_s_note_is_checked_fixed_and_follows_a_new_name(pair):
    api.direct(pair)
    autodirector.register()
    try:
        bpy.context.view_layer.objects.active = pair.objects["Ben"]
        for last in (5, LAST):
            bpy.ops.autodirector.hide_actor(first=1, last=last)
        bpy.ops.autodirector.unhide_actor(name="Ben", number=0)
    finally:
        autodirector.unregister()
    shown = frames_showing(pair, "Ben", 1, LAST)
    first, *_ = faults(pair)
    assert (first.kind, first.start) == ("shown_too_soon", shown[0])
    api.fix(pair, first)
    assert frames_showing(pair, "Ben", first.start, first.end) == []
    for _ in range(2):
        for fault in faults(pair)[:1]:
            api.fix(pair, fault)
    assert faults(pair) == []
    pair.objects["Ben"].name = "Benedict"
    assert api.direct(pair).settings["hide"] == [f"Benedict@1-{LAST}"]
    assert frames_showing(pair, "Benedict", 1, LAST) == []


def test_shots_of_the_action_leave_a_thing_out():
    film = api.direct(scene := crates(), hide="Barrel@1-48")
    assert film.shots[0].action and not film.warnings
    assert frames_showing(scene, "Barrel", 1, 50) == [49, 50]


def test_with_nobody_else_the_set_is_shown_until_the_event():
    scene = sets.fresh(4)
    sets.person("Ben", [Until(2), Fall()])
    film = api.direct(scene, hide="Ben@1-fall")
    start = next(event.start for event in film.events if event.kind == "fall")
    assert frames_showing(scene, "Ben", 1, start - 1) == [] and faults(scene) == []
    assert frames_showing(scene, "Ben", start, start + 12)


def test_behind_the_set_is_hidden_and_a_kept_camera_that_shows_him_is_named():
    scene = sets.fresh(2)
    sets.person("Ben", [Stand(2)])
    camera = sets.own_camera("Mine", 1)
    camera.location, camera.rotation_euler = (0, -8, 1), (1.57, 0, 0)
    (*_, warning) = api.direct(scene, hide="Ben@1-48").warnings
    assert warning.startswith("Frames 1-48: 'Ben' is to be hidden") and "'Mine' is kept" in warning
    assert [(each.start, each.end) for each in faults(scene)] == [(1, 48)]
    sets.box("Wall", (0, -1, 1.5), (2, 0.1, 3))
    assert faults(scene) == [] == frames_showing(scene, "Ben", 1, 2)


def test_a_plan_that_asks_for_him_gets_him_and_a_warning(pair):
    shots = plan(
        {"frames": [1, 24], "subjects": "Ben"},
        {"frames": [25, 120], "subjects": "Anna", "size": "close"},
    )
    told = " ".join(api.direct(pair, plan=shots, hide="Ben@1-40").warnings)
    assert "Frames 1-24: 'Ben' is to be hidden but is seen" in told
    assert "'Ben' is not yet revealed" in told
    assert [each.kind for each in faults(pair)] == ["shown_too_soon", "not_revealed"]


@pytest.mark.parametrize(
    ("note", "cause"),
    [
        ("Bem@1-9", "'hide' names 'Bem', which is not in the scene. Did you mean 'Ben'"),
        ("Ben", "must read like Ben@1-170"),
        ("Ben@9-1", "ends before it starts"),
        ("Ben@1-speks", "Did you mean 'speaks'"),
        ("Ben@1-jump", "there is no 'jump' from frame 1 on"),
        ("Ben@100-speaks", "no line of 'Ben' was found from frame 100"),
    ],
)
def test_a_bad_note_names_its_cause_and_changes_nothing(pair, note, cause):
    with pytest.raises(UserError, match=cause):
        api.direct(pair, hide=note)
    assert not pair.timeline_markers and "autodirector_choices" not in pair


def test_an_unknown_name_in_a_plan_has_its_line(pair):
    with pytest.raises(UserError, match=r"Plan:3: 'hide' names 'Bem'"):
        api.direct(pair, plan='kind = "plan"\nversion = 1\nhide = "Bem@1-9"\n')


def test_a_list_as_people_type_it():
    typed = "Smith, John@1 - 5, Ben@-3-Speaks,Cleo@2-near miss, Dev@1-2,"
    expected = ("Smith, John@1-5", "Ben@-3-speaks", "Cleo@2-near_miss", "Dev@1-2")
    assert resolve_settings(("Settings", {"hide": typed})).hide == expected
