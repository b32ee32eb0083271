"""Faults that show only in another process: on a farm, in a batch, or with no add-on."""

import json
import os

import bpy
import numpy as np
import pytest
import sets
from measuring import blender_that_reads_our_files, camera_state, camera_track, command, play
from real_blender import CHECKOUT

from autodirector import api

BATCH = CHECKOUT / "scripts/batch.py"


def test_the_playhead_does_not_change_the_film(tmp_path):
    """C7: a walk past a falling crate, saved at its start and mid-way, each directed twice."""
    scene = sets.fresh(5)
    sets.walker()
    bpy.context.view_layer.objects.active = sets.box("Crate", (1.5, -2, 4), (0.6, 0.6, 0.6))
    bpy.ops.rigidbody.object_add()
    bpy.context.view_layer.objects.active = scene.objects["Floor"]
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    for frame in play(scene):
        if frame in (1, 100):
            sets.save(tmp_path / f"{frame}.blend")
    results = []
    for run, playhead in enumerate((1, 1, 100, 100)):
        out, report = tmp_path / "out.blend", tmp_path / "out.json"
        done = command(
            *("direct", tmp_path / f"{playhead}.blend", "--out", out, "--report", report),
            env=os.environ | {"PYTHONHASHSEED": str(run)},
        )
        assert done.returncode == 0, done.stderr
        scene = sets.reopen(out)
        assert scene.frame_current == playhead
        results.append((report.read_text(), camera_track(scene).tolist()))
    assert "Crate" in json.loads(results[0][0])["actors"]
    assert all(result == results[0] for result in results)


@pytest.mark.once
def test_the_film_plays_with_no_add_on(tmp_path):
    """C23: a handheld film in a factory-fresh Blender with scripts off, its frames shuffled."""
    blender = blender_that_reads_our_files(tmp_path)
    scene = sets.fresh(5)
    sets.walker()
    api.direct(scene, handheld=0.6, movement=1, pace=1)
    expected = {str(frame): (scene.camera.name, camera_state(scene)) for frame in play(scene)}
    script = tmp_path / "play.py"
    script.write_text(f"""
import json, random, bpy
scene, seen = bpy.context.scene, {{}}
for frame in random.Random(1).sample(range(1, scene.frame_end + 1), scene.frame_end):
    scene.frame_set(frame)
    camera = scene.camera
    pose = [value for row in camera.matrix_world for value in row]
    seen[frame] = camera.name, [*pose, camera.data.lens, camera.data.dof.focus_distance]
assert not bpy.app.autoexec_fail
with open({str(tmp_path / "seen.json")!r}, "w") as file:
    json.dump(seen, file)
""")
    film = sets.save(tmp_path / "film.blend")
    blender.run("-b", "--factory-startup", "-Y", film, "--python-exit-code", 1, "-P", script)
    seen = json.loads((tmp_path / "seen.json").read_text())
    for frame, (name, state) in expected.items():
        assert seen[frame][0] == name
        assert np.allclose(seen[frame][1], state, atol=1e-4), frame


@pytest.mark.once
def test_the_installed_extension_works_with_no_window(tmp_path):
    """C24: a talk with nothing selected, filmed by the Direct button's operator and by -c."""
    blender = blender_that_reads_our_files(tmp_path)
    blender.install_extension()
    sets.conversation(5)
    source = sets.save(tmp_path / "talk.blend")
    by_button, by_command = tmp_path / "button.blend", tmp_path / "command.blend"
    pressed = blender.python(
        f"""
        import bpy
        assert bpy.app.background and not bpy.context.area and not bpy.context.selected_objects
        assert bpy.ops.autodirector.direct("INVOKE_DEFAULT") == {{"FINISHED"}}
        bpy.ops.wm.save_as_mainfile(filepath={str(by_button)!r})
        """,
        source,
    )
    typed = blender.run(source, "-c", "autodirector", "direct", "--out", by_command)
    assert "Traceback" not in pressed.stdout + pressed.stderr + typed.stdout + typed.stderr
    films = [
        (api.stored_film(scene), camera_track(scene).tolist())
        for scene in map(sets.reopen, (by_button, by_command))
    ]
    assert films[0][0].shots
    assert films[0] == films[1]
    refused = blender.run("-c", "autodirector", "direct", "--out", by_command, check=False)
    assert refused.returncode == 2
    assert "No scene is open" in refused.stderr


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("subject", "Did you mean 'Anna'"), ("key", "'paec'"), ("library", "cast.blend"), ("out", "")],
)
@pytest.mark.once
def test_a_failed_batch_says_so(fault, cause, tmp_path):
    """C25: a wrong subject, a misspelt preset, a lost library, a file in place of a folder."""
    blender = blender_that_reads_our_files(tmp_path)
    folder = tmp_path / "job"
    folder.mkdir()
    sets.fresh(3)
    sets.travel(sets.box("Hero", (0, 0, 1), (1, 1, 2)), (4, 0, 1))
    library = sets.save(folder / "cast.blend")
    scene = sets.fresh(3)
    sets.walker()
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.objects = ["Hero"]
    scene.collection.objects.link(linked.objects[0])
    source = sets.save(folder / "shot.blend")
    (folder / "style.toml").write_text('kind = "preset"\nversion = 1\n[settings]\npaec = 1\n')
    if fault == "library":
        library.unlink()
    out = folder / ("style.toml/film.blend" if fault == "out" else "film.blend")
    options = {
        "subject": ["--subjects", "Ana"],
        "key": ["--preset", folder / "style.toml"],
        "library": ["--subjects", "Hero"],
    }.get(fault, [])
    before = {path: path.read_bytes() for path in folder.iterdir()}
    outputs = ["--out", out, "--report", folder / "report.json"]
    done = blender.run("-b", source, "-P", BATCH, "--", "direct", *outputs, *options, check=False)
    assert done.returncode == 2
    errors = [line for line in done.stderr.splitlines() if line.startswith("autodirector: error")]
    assert (cause or str(out)) in "".join(errors)
    assert "Traceback" not in done.stdout + done.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
