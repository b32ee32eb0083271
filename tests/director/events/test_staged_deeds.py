"""A staged story's actions are known to the director, for as long as they are what is keyed."""

import bpy
import pytest
import sets
from staged import do, story

from autodirector import api
from autodirector.blender.fcurves import curves_of
from autodirector.blender.story.record import KEY

CAST = {
    "Anna": {"at": [0, -7], "facing": "Ben"},
    "Ben": {"at": [0, 0], "facing": [-4, 0]},
    "Cara": {"at": [-3.2, 0], "facing": "Ben"},
}
QUARREL = story(
    do("walk_to", to="Ben", name="in"),
    do("talk", to="Ben", duration=2),
    do("strike", target="Ben", clip="shove", reaction="fall", name="hit"),
    do("animate", "Cara", clip="stagger"),
    actors=CAST,
)


def stage(written=QUARREL):
    bpy.ops.wm.read_homefile(use_empty=True)
    return api.stage_story(None, written)


def known():
    return {event.words: event for event in api.analyse().events if event.action}


def test_the_steps_are_the_events_also_in_the_saved_file(tmp_path):
    staged = stage()
    sets.reopen(sets.save(tmp_path / "quarrel.blend"))
    api.direct()
    film = api.direct()
    events = {event.words: event for event in film.events}
    assert {words for words, event in events.items() if event.action} == {
        *("Anna enters", "Anna walks", "Anna talks to Ben", "Anna shoves Ben"),
        *("Ben falls", "Cara staggers"),
    }
    shove = events["Anna shoves Ben"]
    assert (shove.kind, shove.source, shove.action) == ("strike", "marked", "hit")
    assert shove.frame == staged.moments["hit.contact"]
    assert [event.kind for event in film.events].count("talk") == 1
    assert {e.kind for e in film.events if e.objects[0] == "Ben"} <= {"fall", "turn"}
    assert [event.words for event in film.events if "Cara" in event.objects] == ["Cara staggers"]
    assert film.shots[0].subjects[0] == "Anna"
    assert "Anna enters" in film.shots[0].reason


def test_a_blow_that_is_dodged_or_blocked_does_not_land():
    stage(story(do("dodge", attacker="Ben"), do("block", attacker="Ben", clip="kick")))
    blows = [event.words for event in api.analyse().events if event.kind in ("strike", "kick")]
    assert blows == ["Ben strikes at Anna", "Ben kicks at Anna"]
    assert known().keys() >= {"Anna dodges", "Anna blocks"}


def test_jumps_seats_waves_and_throws_are_known():
    actions = [do("jump", name="up"), do("wave", to="Ben"), do("throw", prop="Ball", to=[0, 6])]
    props = {"Ball": {"shape": "ball", "size": 0.2, "at": [-1.5, 0.4]}}
    staged = stage(story(*actions, do("sit"), do("stand_up"), props=props))
    events = known()
    assert events.keys() == {
        *("Anna jumps", "Anna lands", "Anna waves to Ben", "Ball is thrown by Anna"),
        *("Anna sits down", "Anna stands up"),
    }
    assert events["Anna lands"].frame == staged.moments["up.landing"]
    kinds = [event.kind for event in api.analyse().events if not event.foreseen]
    assert kinds.count("jump") == kinds.count("launch") == 1


def test_a_clip_of_no_known_meaning_is_still_watched():
    clips = {"swoon": {"source": "figure:fall", "then": "lying"}}
    stage(story({"do": "wait"}, do("animate", clip="swoon"), clips=clips, duration=4))
    (fall,) = (event for event in api.analyse().events if event.kind == "fall")
    assert fall.source == "observed"


def delay_keys(ben):
    for curve in curves_of(ben):
        for point in curve.keyframe_points:
            for place in (point.co, point.handle_left, point.handle_right):
                place.x += 12


def clear_keys(ben):
    bpy.context.scene.frame_set(1)
    ben.animation_data_clear()


def move_away(ben):
    ben.parent = sets.add("Handle", at=(6, 0, 0))


@pytest.mark.parametrize("edit", [delay_keys, clear_keys, move_away])
def test_what_the_artist_changes_is_seen_afresh(edit):
    stage()
    before = known()["Ben falls"].frame
    edit(bpy.data.objects["Ben"])
    assert known().keys() >= {"Anna enters", "Cara staggers"}
    assert not [words for words in known() if "Ben" in words]
    falls = [event for event in api.analyse().events if event.kind == "fall"]
    assert [event.source for event in falls] == ["observed"] * (edit is not clear_keys)
    assert all(abs(fall.frame - before - 12 * (edit is delay_keys)) <= 5 for fall in falls)


def test_a_new_name_or_colour_changes_nothing_that_is_known():
    stage()
    ben = bpy.data.objects["Ben"]
    ben.name, ben.color = "Bob", (1, 0, 0, 1)
    assert known().keys() >= {"Anna shoves Bob", "Bob falls"}


def test_deeds_follow_time_stretching_and_the_frame_range():
    contact = stage().moments["hit.contact"]
    scene = bpy.context.scene
    scene.render.frame_map_old, scene.render.frame_map_new = 100, 200
    scene.frame_start, scene.frame_end = 2 * contact - 30, 2 * contact + 10
    events = known()
    assert events["Anna shoves Ben"].frame == 2 * contact
    assert not events.keys() & {"Anna enters", "Ben falls", "Cara staggers"}


def test_a_record_with_no_deeds_is_filmed_from_its_motion():
    stage()
    del bpy.context.scene[KEY]["deeds"]
    blows = [event for event in api.analyse().events if event.kind in ("strike", "fall")]
    assert [(e.words, e.source) for e in blows] == [
        ("Anna strikes Ben", "observed"),
        ("Ben falls", "observed"),
    ]


def test_damaged_deeds_are_reported():
    stage()
    bpy.context.scene[KEY]["deeds"] = (
        '[{"kind": "x", "roles": [], "start": 1, "end": 2, "peak": 1}]'
    )
    with pytest.raises(api.UserError, match="is damaged"):
        api.analyse()
