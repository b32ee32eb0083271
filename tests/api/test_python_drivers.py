"""A render stops rather than go on with dead drivers, and a file can be trusted."""

import os
import subprocess

import bpy
import numpy as np
import pytest
import real_blender
import sets
from pipelines import hand_cut, pixels

from autodirector import api, cli
from autodirector.blender.files.open_save import open_scene
from autodirector.blender.read.drivers import blocked_drivers

PYTHON = "bpy.context.scene.frame_start"


@pytest.fixture(autouse=True)
def distrust(tmp_path):
    """Blender carries trust over to the next file."""
    yield
    open_scene(sets.save(tmp_path / "last.blend"))
    bpy.app.driver_namespace.pop("lift", None)


def drive(owner, *channel, expression=PYTHON):
    curve = owner.driver_add(*channel)
    curve.driver.expression = expression
    return curve


@pytest.fixture
def blend(tmp_path):
    """The crate grows by a function that a registered text defines."""
    hand_cut(2, (1,))
    text = bpy.data.texts.new("rig.py")
    text.write("import bpy\nbpy.app.driver_namespace['lift'] = lambda frame: 2 + frame")
    drive(bpy.data.objects["Crate"], "scale", 2, expression="lift(frame)")
    text.use_module = True
    return sets.save(tmp_path / "cut.blend")


@pytest.mark.smoke
def test_every_blocked_driver_is_named_and_no_other(tmp_path):
    sets.fresh(1)
    drive(lent := sets.box("Lent", (0, 4, 0), (1, 1, 1)), "location", 0)
    bpy.data.libraries.write(str(tmp_path / "set.blend"), {lent})
    scene = hand_cut(2, (1,))
    with bpy.data.libraries.load(str(tmp_path / "set.blend"), link=True) as (_, wanted):
        wanted.objects = ["Lent"]
    scene.collection.objects.link(wanted.objects[0])
    crate = bpy.data.objects["Crate"]
    crate.hide_viewport = True
    crate.shape_key_add(name="Basis")
    drive(crate.shape_key_add(name="Smile"), "value")
    crate.data.materials.append(material := bpy.data.materials.new("Wood"))
    if not material.node_tree:  # before 5.0
        material.use_nodes = True
    drive(material.node_tree.nodes["Principled BSDF"].inputs["Metallic"], "default_value")
    drive(crate, "scale", 0, expression="frame / 2")
    drive(crate, "scale", 1, expression="frame ** 2")  # not simple, but allowed
    drive(crate, "scale", 2).mute = True
    drive(unused := bpy.data.objects.new("Unused", None), "location", 0)
    unused.use_fake_user = True
    blend = sets.save(tmp_path / "cut.blend")
    nodes, key, linked = blocked_drivers(open_scene(blend))
    assert "'Crate'" in key and "Smile" in key and "'Wood'" in nodes and "Lent" in linked
    assert blocked_drivers(open_scene(blend, run_scripts=True)) == []


@pytest.mark.parametrize("flags", [(), ("--farm",), ("--frames", "1", "1")])
def test_a_render_stops_before_any_frame(blend, tmp_path, capfd, flags):
    assert cli.run(["render", str(blend), "--out", str(tmp_path / "out"), *flags]) == 2
    said = capfd.readouterr().err
    assert "'Crate' scale[2]" in said and "--trust" in said
    assert not (tmp_path / "out").exists()


def test_a_farms_tasks_trust_the_file_only_if_it_was_trusted(blend, tmp_path):
    out = tmp_path / "out"
    assert cli.run(["render", str(blend), "--out", str(out), "--farm", "--trust"]) == 0
    assert "--trust" in (out / "farm/template.json").read_text()
    environment = os.environ | {"SLURM_ARRAY_TASK_ID": "1"}
    subprocess.run(["sh", out / "farm/shots.sbatch"], env=environment, check=True)
    assert cli.run(["render", str(blend), "--out", str(out), "--assemble"]) == 0

    open_scene(blend)
    bpy.data.objects["Crate"].animation_data.drivers[0].driver.expression = "(2 + frame) ** 1"
    scene = open_scene(sets.save(tmp_path / "plain.blend"))
    assert "--trust" not in api.farm_render(scene, tmp_path / "plain").template.read_text()
    plain = api.render(scene, tmp_path / "plain", (2, 2)).frames[0]
    assert np.array_equal(pixels(out / "frames/0002.png"), pixels(plain))


def test_a_batch_names_them_and_redoes_its_work_when_trusted(blend, tmp_path):
    out = tmp_path / "out"
    (task,) = api.batch(blend, out, steps="export").tasks
    assert "'Crate' scale[2]" in task.warnings[0]
    (task,) = api.batch(blend, out, steps="export", trust=True).tasks
    assert (task.status, task.reused, task.warnings) == ("passed", False, ())
    assert api.gather_batch(blend, out, steps="export", trust=True).passed
    api.farm_batch(blend, out, trust=True)
    assert all("--trust" in path.read_text() for path in out.glob("farm/*.sbatch"))


@pytest.mark.once
@pytest.mark.parametrize(
    ("before", "after", "code"), [((), (), 2), (("-y",), (), 0), ((), ("--trust",), 0)]
)
def test_in_a_blender_that_has_the_file_open(blend, tmp_path, before, after, code):
    script = real_blender.CHECKOUT / "scripts/batch.py"
    line = [*before, "-b", blend, "-P", script, "--", "render", "--out", tmp_path / "out", *after]
    done = real_blender.find(tmp_path).run(*line, check=False)
    assert done.returncode == code, done.stderr
    assert (tmp_path / "out/film.mp4").exists() == (code == 0)
