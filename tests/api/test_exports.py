"""Exports read back by the programs they are for, burn-ins, and the floor plan."""

import csv
import re
from fractions import Fraction
from xml.etree import ElementTree

import bpy
import numpy as np
import pytest
import screens
import sets
from exports import clips_of

import autodirector
from autodirector import api, cli
from autodirector.blender.render.playblast import burn_in
from autodirector.formats.cut_lists import WRITERS, Cut, CutList

NAMES = ['=SUM(A1), "x"', "Zoë\nline\u2028two", "BL", "太郎 <&>", "a very long name 1", "-2"]
SVG = "{http://www.w3.org/2000/svg}"


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("ending", [".otio", ".edl"])
@pytest.mark.parametrize("fps", ["24", "24000/1001", "25", "30000/1001", "60000/1001"])
@pytest.mark.parametrize("start", [0, 1001, 200_000])
def test_opentimelineio_reads_the_cuts_and_speeds_back(tmp_path, ending, fps, start):
    cuts = (
        Cut("sh010", start, start + 99, start + 20, start + 119),
        Cut("rep010", start + 100, start + 139, start + 50, start + 69, 0.5, True),
        Cut("sh020", start + 140, start + 149, start, start + 19, 2),
    )
    path = tmp_path / f"edit{ending}"
    path.write_text(WRITERS[ending](CutList("Scene", Fraction(fps), cuts)), newline="")
    clips = clips_of(path, Fraction(fps))
    assert [c[:4] for c in clips] == [(c.camera, c.start, c.length, c.story_start) for c in cuts]
    assert [c[4] for c in clips] == pytest.approx([1, 0.5, 2], abs=0.003)


def test_names_stay_text(tmp_path):
    scene = sets.fresh(start=1001, fps_base=1.001)
    scene.name = "Take\n002  AX V C"
    for number, name in enumerate(NAMES):
        sets.own_camera(name, 1001 + 10 * number)
    for ending in WRITERS:
        api.export(scene, tmp_path / f"edit{ending}")
    api.preview(scene, floor_plan=tmp_path / "plan.svg")
    fps, one_line = Fraction(24000, 1001), [" ".join(name.split()) for name in NAMES]
    assert [clip[0] for clip in clips_of(tmp_path / "edit.otio", fps)] == NAMES
    assert [clip[0] for clip in clips_of(tmp_path / "edit.edl", fps)] == one_line
    reels = re.findall(r"^\d{3}  (\S+)", (tmp_path / "edit.edl").read_text("utf-8"), re.M)
    assert len(set(reels)) == len(NAMES)
    assert all(len(reel) <= 8 and reel.isascii() for reel in reels)
    cells = [row["camera"] for row in rows_of(tmp_path / "edit.csv")]
    assert cells == ["'" + NAMES[0], *NAMES[1:-1], "'-2"]
    texts = {each.text for each in ElementTree.parse(tmp_path / "plan.svg").iter(f"{SVG}text")}
    assert {NAMES[0], NAMES[3]} <= texts


def test_rendering_by_the_exported_ranges_equals_the_marker_render(tmp_path):
    scene = screens.clock(start=1001, frames=240)
    sets.key(bpy.data.objects["Hand"], "location", {1001: -11, 1240: 11})
    scene.timeline_markers.clear()
    for frame, name in zip((990, 1040, 1041, 1130, 1200, 1300), "ABCABC", strict=True):
        scene.timeline_markers.new("Cut", frame=frame).camera = bpy.data.objects[name]
    source, listed = sets.save(tmp_path / "shot.blend"), tmp_path / "shots.csv"
    assert cli.run(["export", str(source), "--to", str(listed)]) == 0
    shots = [(row["camera"], int(row["start"]), int(row["end"])) for row in rows_of(listed)]
    assert len(shots) == 5
    assert [f for _, a, b in shots for f in range(a, b + 1)] == list(range(1001, 1241))

    def render(frame):
        scene.frame_start = scene.frame_end = frame
        return screens.render(scene, tmp_path / "frames")[0]

    scene = sets.reopen(source)
    edges = [(camera, frame) for camera, *ends in shots for frame in set(ends)]
    by_markers = [render(frame) for _, frame in edges]
    scene.timeline_markers.clear()
    for (camera, frame), expected in zip(edges, by_markers, strict=True):
        scene.camera = bpy.data.objects[camera]
        assert np.array_equal(render(frame), expected)


@pytest.mark.smoke
def test_a_directed_edit_is_exported_with_its_replay_and_reasons(tmp_path):
    scene = sets.fresh(3, start=101)
    sets.thrown("Ball", (0, 0, 0.2), (2, 0, 5))
    film = api.direct(scene, replays=1)
    api.export(bpy.data.scenes["Scene Edit"], tmp_path / "edit.csv")
    keys = ("camera", "start", "end", "story_start", "speed", "reason")
    assert [tuple(row[key] for key in keys) for row in rows_of(tmp_path / "edit.csv")] == [
        (s.camera, str(at[0]), str(at[-1]), str(e.story_start), str(float(e.speed)), s.reason)
        for at, s, e in film.screened()
    ]


@pytest.mark.parametrize(
    ("name", "fps", "cause"),
    [("edit.xml", 24, ".otio, .edl"), ("edit.edl", 120, "timecode"), ("edit.toml", 24, "Direct")],
)
def test_what_cannot_be_exported_is_refused(tmp_path, capfd, name, fps, cause):
    screens.clock(fps=fps)
    source = sets.save(tmp_path / "shot.blend")
    assert cli.run(["export", str(source), "--to", str(tmp_path / name)]) == 2
    assert cause in capfd.readouterr().err
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.smoke
def test_a_hand_made_cut_is_built_in_the_sequencer_on_request(tmp_path):
    screens.clock(frames=4)
    source, built = sets.save(tmp_path / "shot.blend"), tmp_path / "edit.blend"
    assert cli.run(["export", str(source), "--to", str(built)]) == 0
    scene = sets.reopen(built)
    pictures = screens.render(bpy.data.scenes["Scene Edit"], tmp_path)
    assert list(map(screens.tell, pictures)) == [("A", 11), ("A", 12), ("B", 13), ("B", 14)]
    api.clear(scene)
    assert list(bpy.data.scenes) == [scene]


def test_the_buttons_work_with_no_window(tmp_path):
    screens.clock()
    autodirector.register()
    try:
        buttons = bpy.ops.autodirector
        buttons.export_edit(filepath=str(tmp_path / "typed.csv"))
        buttons.export_edit(filepath=str(tmp_path / "chosen.csv"), ending=".edl")
        buttons.floor_plan(filepath=str(tmp_path / "plan"))
        with pytest.raises(RuntimeError, match="Give the file a name"):
            buttons.playblast(filepath=f"{tmp_path}/")
        buttons.build_sequence()
    finally:
        autodirector.unregister()
    assert {path.name for path in tmp_path.iterdir()} == {"typed.csv", "chosen.edl", "plan.svg"}
    assert "Scene Edit" in bpy.data.scenes


def test_burn_ins_can_be_turned_off(tmp_path):
    scene = screens.clock(frames=2)
    corners = []
    for burn_ins in (True, False):
        api.preview(scene, video=tmp_path / f"{burn_ins}.mp4", burn_ins=burn_ins)
        corners.append(screens.watch(tmp_path / f"{burn_ins}.mp4")[0][:10, :30])
    assert np.ptp(corners[0], axis=(0, 1)).min() > 0.3 > np.ptp(corners[1], axis=(0, 1)).max()
    bpy.data.cameras["A"].type = "PERSP"
    assert burn_in(screens.shot("A", 11, 11), 11) == "A  11  50 mm"


def test_the_floor_plan_is_to_scale(tmp_path):
    scene = sets.fresh(2)
    sets.travel(sets.box("Crate", (0, 0, 0.5), (1, 1, 1)), (4, 0, 0.5))
    sets.box("Pillar", (2, 2, 1.5), (1, 1, 3))
    sets.own_camera("Mine", 1).location = (0, 3, 1.5)
    api.preview(scene, floor_plan=tmp_path / "plan.svg")
    plan = ElementTree.parse(tmp_path / "plan.svg")
    dots = [(float(c.get("cx")), float(c.get("cy"))) for c in plan.iter(f"{SVG}circle")]
    camera, end, start = np.array(dots)
    metre = (end[0] - start[0]) / 4
    assert (camera - start) / metre == pytest.approx((0, -3), abs=0.02)
    walls = next(p for p in plan.iter(f"{SVG}path") if p.get("stroke-width") == "1.6")
    corners = (np.array(re.findall(r"([\d.]+) ([\d.]+)", walls.get("d")), float) - start) / metre
    assert [*corners.min(0), *corners.max(0)] == pytest.approx([1.5, -2.5, 2.5, -1.5], abs=0.02)
    assert {"Crate", "Mine"} <= {text.text for text in plan.iter(f"{SVG}text")}
