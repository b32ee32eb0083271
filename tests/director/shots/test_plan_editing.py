"""A plan in the edit: what the director adds, what cannot be met, screen time, and the way back."""

import json
import math
from dataclasses import replace
from itertools import pairwise

import bpy
import pytest
import reference
import sets
from cues import Fall, Stand, Strike, Talk, Walk
from filming import joint
from plans import place, plan, realise
from real_blender import CHECKOUT

import autodirector
from autodirector import api, cli
from autodirector.ui.sidebar_properties import sidebar

pytestmark = pytest.mark.slow


def spans(film):
    return [(shot.start, shot.end) for shot in film.shots]


def command(*arguments):
    return cli.run([*map(str, arguments)])


def played(film):
    return [(s.story_start, s.story_end, s.speed) for s in film.screen]


def test_the_director_fills_the_time_and_the_keys_that_are_left():
    scene = sets.conversation(10, start=1001)
    scene.timeline_markers.new("aside", frame=1145)
    film = realise(
        {"start": 2, "duration": 1.5, "subjects": "Ben", "name": "Ben's"},
        {"start": "aside", "end": "aside + 2"},
    )
    assert {(1049, 1084), (1145, 1192)} < set(spans(film))
    assert (film.shots[0].start, film.shots[-1].end) == (1001, 1240)
    assert all(a.end + 1 == b.start for a, b in pairwise(film.shots))
    named, free = (shot for shot in film.shots if shot.written)
    assert (named.camera, named.subjects) == ("Ben's", ("Ben",))
    assert "Ben" in free.subjects  # he has the floor by then
    assert (film.screen, film.warnings) == ((), ())


def test_a_gap_too_short_for_a_shot_is_closed():
    sets.conversation(4)
    film = realise({"frames": [3, 47], "subjects": "Anna"}, {"frames": [50, 93], "subjects": "Ben"})
    assert spans(film) == [(1, 49), (50, 96)]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_shots_keep_to_one_side_of_the_line(seed):
    sets.conversation(6)
    reverse = {"duration": 1.5, "size": "medium_close", "direction": "three_quarter"}
    shots = [reverse | {"subjects": name} for name in ("Anna", "Ben", "Anna", "Ben")]
    film = realise(*shots, seed=seed)
    assert len({place(shot.start).y > 0 for shot in film.shots}) == 1
    assert not film.warnings


def warnings_of(tmp_path, *lines):
    (path := tmp_path / "plan.toml").write_text('kind = "plan"\nversion = 1\n' + "\n".join(lines))
    return [warning.removeprefix(str(path)) for warning in api.direct(plan=path).warnings]


def test_a_line_that_the_plan_crosses_is_crossed_with_a_warning(tmp_path):
    sets.conversation(6)
    shots = [
        f'[[shot]]\nduration = 3\nsubjects = "{n}"\nsize = "medium"\ndirection = 45'
        for n in ("Anna", "Ben")
    ]
    (warning,) = warnings_of(tmp_path, *shots)
    assert warning.startswith(":8: the cut into this shot crosses the 180-degree line")
    assert place(1).y * place(144).y < 0


def test_a_direction_that_a_wall_forbids_gives_the_nearest(tmp_path):
    sets.fresh(1)
    sets.person("Anna", [Talk(1)])
    sets.box("Pillar", (0, -0.9, 2), (0.5, 0.5, 4))
    shot = '[[shot]]\nduration = 1\nsubjects = "Anna"\nsize = "medium"\ndirection = "front"'
    (warning,) = warnings_of(tmp_path, shot)
    assert warning.startswith(":7: the direction is off by")
    assert warning.endswith("as 'Pillar' is in the way.")
    assert 10 < abs(math.degrees(math.atan2(place(12).x, -place(12).y))) < 60


def test_an_angle_from_under_the_floor_gives_the_nearest(tmp_path):
    sets.conversation(1)
    shot = '[[shot]]\nduration = 1\nsubjects = "Anna"\nsize = "long"\nlens_mm = 50\nangle = "low"'
    (warning,) = warnings_of(tmp_path, shot)
    assert warning.startswith(":8: the angle is off by") and "the floor is in the way" in warning
    assert 0.2 < place(12).z < 0.5


def test_the_artists_own_camera_outranks_the_plan():
    scene = sets.conversation(4)
    sets.own_camera("Mine", 49)
    film = realise({"frames": [1, 48], "subjects": "Anna"}, {"frames": [49, 96], "subjects": "Ben"})
    assert [shot.camera for shot in film.shots] == ["sh010", "Mine"]
    assert "is left out, as 'Mine' is kept" in film.warnings[0]
    assert len(scene.timeline_markers) == 2


def test_screen_order_and_speed_are_the_plans():
    sets.conversation(6)
    film = realise(
        {"frames": [97, 144], "subjects": "Ben"},
        {"frames": [1, 48], "subjects": "Anna", "speed": 2},
        {"frames": [25, 48], "subjects": "Ben", "speed": 0.5},
    )
    assert spans(film) == [(1, 48), (49, 96), (97, 144)]
    assert played(film) == [(97, 144, 1), (1, 48, 2), (25, 48, 0.5), (49, 96, 1)]
    assert [frames[-1] for frames, _, _ in film.screened()] == [48, 72, 120, 168]
    assert api.stored_film().screen == film.screen
    again = api.direct(plan=api.stored_plan(), seed=5)
    assert played(again) == played(film)


def brawl():
    """A blow at about 3.4 s, and a fall at about 11 s."""
    scene = sets.fresh(14)
    sets.person("Anna", [Stand(3), Strike(), Stand(1), Walk([(-9, 0)])], (-0.45, 0), (1, 0))
    sets.person("Ben", [Stand(10), Fall()], (0.45, 0), (-1, 0))
    return scene


def moments(film):
    return [event.frame for event in film.events if event.kind in ("strike", "fall")]


@pytest.mark.parametrize("live", [False, True])
def test_instant_replays_follow_their_moments_from_new_angles(live):
    scene = brawl()
    film = api.direct(scene, replays=2, replay_speed=0.25, live=live)
    assert len(film.replays) == 2
    for frame, replay in zip(moments(film), film.replays, strict=True):
        first, again = (s for s in film.screen if s.story_start <= frame <= s.story_end)
        assert (first.speed, again.speed) == (1, 0.25)
        assert film.screen.index(again) - film.screen.index(first) <= 2
        assert replay.reason.startswith("Replay: ")
        seen_from = place(frame)
        subject = joint(scene.objects[replay.subjects[0]], "Hips")
        now_from = scene.objects[replay.camera].matrix_world.translation
        assert math.degrees((seen_from - subject).angle(now_from - subject)) > 30
    assert len(scene.timeline_markers) == len(film.shots)


def test_highlights_have_the_length_asked_for_and_the_best_moments():
    scene = brawl()
    for seconds, replays in ((5, 0), (9, 1)):
        film = api.direct(scene, highlights_s=seconds, replays=replays)
        assert sum(each.length for each in film.screen) == 24 * seconds
        assert min(each.length for each in film.screen) >= 18
        for frame in moments(film):
            assert any(s.story_start + 6 <= frame <= s.story_end - 6 for s in film.screen)
        assert sum(each.speed != 1 for each in film.screen) == replays
    assert "no room for 1 of the" in api.direct(scene, highlights_s=2, replays=1).warnings[0]
    assert "highlights are all of it" in api.direct(scene, highlights_s=60).warnings[0]


def test_a_film_exported_as_a_plan_is_directed_the_same_again(tmp_path):
    scene, written = reference.scene("dialogue"), tmp_path / "plan.toml"
    outs = [("--out", tmp_path / f"{n}.blend", "--report", tmp_path / f"{n}.json") for n in "ab"]
    assert command("direct", scene, *outs[0]) == 0
    assert command("export", outs[0][1], "--to", written) == 0
    assert command("direct", scene, *outs[1], "--plan", written, "--seed", 7) == 0
    first, second = (json.loads(out[3].read_text()) for out in outs)
    for key in ("start", "end", "subjects", "size", "over"):
        assert [shot[key] for shot in first["shots"]] == [shot[key] for shot in second["shots"]]
    assert not second["warnings"]
    verdict = reference.run("judge_film.py", *outs[1][1::2], scene.with_suffix(".truth.json"))
    assert verdict.returncode == 0, verdict.stdout + verdict.stderr


def test_a_changed_line_changes_that_shot_alone():
    sets.conversation(10)
    film, written = api.direct(), api.stored_plan()
    first, second, *rest = written.shots
    closer = replace(
        second.fragments[0],
        subjects=("Ben",),
        size="close",
        over=None,
        direction=None,
        lens_mm=None,
    )
    again = api.direct(plan=api.Plan((first, replace(second, fragments=(closer,)), *rest)))
    assert spans(again) == spans(film)
    expected = [(shot.subjects, shot.size) for shot in film.shots]
    expected[1] = (("Ben",), "close")
    assert [(shot.subjects, shot.size) for shot in again.shots] == expected


@pytest.mark.parametrize("name", ["conversation", "duel", "stunt"])
def test_each_example_stages_and_films_with_one_command(name, tmp_path, capfd):
    story, written = (CHECKOUT / "examples" / f"{name}.{kind}.toml" for kind in ("story", "plan"))
    out = ("--out", tmp_path / "film.blend", "--report", tmp_path / "film.json")
    assert command("stage", "--story", story, "--plan", written, *out) == 0
    report = json.loads(out[3].read_text())
    assert "warning" not in capfd.readouterr().err
    assert sum(bool(s["written"]) for s in report["shots"] + report["replays"]) == len(
        api.read_plan(written).shots
    )
    assert min(shot["end"] - shot["start"] for shot in report["shots"]) >= 16
    assert [each["speed"] for each in report["screen"] if each["speed"] != 1] == [0.25] * (
        name == "stunt"
    )


def test_the_panel_stages_a_text_block_and_edits_the_film_as_a_plan(scene, tmp_path):
    autodirector.register()
    try:
        assert not bpy.ops.autodirector.stage.poll()
        story = bpy.data.texts.new("story")
        story.from_string(
            'kind = "story"\nversion = 1\n[actors.Anna]\nat = [0, 0]\n'
            '[[action]]\ndo = "walk_to"\nactor = "Anna"\nto = [4, 0]'
        )
        sidebar(scene).story_text = story.name
        bpy.ops.autodirector.stage()
        bpy.ops.autodirector.direct()
        bpy.ops.autodirector.write_plan()
        text, shot = bpy.data.texts[sidebar(scene).plan_text], api.stored_film().shots[0]
        text.from_string(text.as_string().replace(f'size = "{shot.size}"', 'size = "medium"', 1))
        text.name = "renamed"
        bpy.ops.autodirector.direct()
        assert api.stored_film().shots[0].size == "medium"

        (file := tmp_path / "plan.json").write_text(
            json.dumps(plan({"duration": 1, "name": "filed"}))
        )
        sidebar(scene).plan_file = str(file)
        assert not sidebar(scene).plan_text
        scene = sets.reopen(sets.save(tmp_path / "saved.blend"))
        assert api.direct(scene).shots[0].camera == "filed"
        bpy.ops.autodirector.clear_story()
        assert "Anna" not in scene.objects
    finally:
        autodirector.unregister()


def test_a_teleport_within_a_written_shot_gives_a_warning():
    sets.fresh(2)
    anna = sets.person("Anna", [Stand(2)])
    anna.parent = sets.add("Beam")
    sets.key(anna.parent, "location", {24: 0, 25: 10})
    film = realise({"subjects": "Anna", "size": "full"})
    assert any("teleports on frame 25" in warning for warning in film.warnings)


def test_stage_names_the_faults_of_story_and_plan_together(tmp_path, capfd):
    story, written, out = (tmp_path / name for name in ("story.toml", "plan.json", "out.blend"))
    story.write_text('kind = "story"\nversion = 1\n[actors.Anna]\n[[action]]\ndo = "wlak_to"\n')
    written.write_text(json.dumps(plan({"duration": 1, "subjects": "Ana", "size": "huge"})))
    code = command("stage", "--story", story, "--plan", written, "--out", out)
    said = capfd.readouterr().err
    assert all(word in said for word in ("'wlak_to'", "'Ana'", "'huge'"))
    assert code == 2 and not out.exists()
