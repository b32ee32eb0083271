"""No file's code runs. Each trap here would only make an empty folder, by which it is known."""

import json

import bpy
import odd_scenes
import pytest
import sets
import staged
import stands
from clip_rigs import animate, figure

from autodirector import api, cli
from autodirector.blender.files.open_save import open_scene


class Traps:
    def __init__(self, folder):
        self.folder = folder / "sprung"
        self.folder.mkdir()

    def code(self, name):
        return f"__import__('os').makedirs({str(self.folder / name)!r}, exist_ok=True) or 0"

    def sprung(self):
        return {path.name for path in self.folder.iterdir()}

    def text(self, name):
        text = bpy.data.texts.new(f"{name}.py")
        text.write(self.code(name))
        text.use_module = True
        return text

    def drive(self, name, owner, *channel):
        driver = owner.driver_add(*channel).driver
        driver.expression = self.code(name)

    def lay(self, obj, prefix=""):
        """In every kind of data that comes along with a mesh."""
        obj["script"] = self.text(f"{prefix}text")
        self.drive(f"{prefix}object", obj, "pass_index")
        obj.shape_key_add(name="Basis")
        self.drive(f"{prefix}shape", obj.shape_key_add(name="Smile"), "value")
        obj.data.materials.append(material := bpy.data.materials.new("Trap"))
        if not material.node_tree:  # before 5.0
            material.use_nodes = True
        shader = material.node_tree.nodes["Principled BSDF"]
        self.drive(f"{prefix}nodes", shader.inputs["Roughness"], "default_value")


@pytest.fixture
def traps(tmp_path):
    """With Auto Run Python Scripts on, as many artists have it."""
    bpy.ops.wm.read_homefile(use_empty=True)
    untrusted = sets.save(tmp_path / "untrusted.blend")
    open_scene(untrusted)
    yield Traps(tmp_path)
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    open_scene(untrusted)


def trust(path):
    bpy.context.preferences.filepaths.use_scripts_auto_execute = True
    bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=True)
    bpy.context.scene.frame_set(2)
    return bpy.context.scene


def with_library(traps, folder):
    """Links a trapped box, from a file of its own, into the scene."""
    lent = sets.box("Lent", (0, 4, 0.5), (1, 1, 1))
    traps.lay(lent, "linked ")
    bpy.data.libraries.write(str(folder / "library.blend"), {lent})
    bpy.data.batch_remove([lent["script"], lent.data.materials[0], lent.data, lent])
    with bpy.data.libraries.load(str(folder / "library.blend"), link=True) as (_, wanted):
        wanted.objects = ["Lent"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])


KINDS = {f"{p}{kind}" for p in ("", "linked ") for kind in ("text", "object", "shape", "nodes")}


def test_no_command_runs_a_scenes_code(traps, tmp_path):
    scene = odd_scenes.sound_scene()
    traps.lay(bpy.data.objects["Cart"])
    with_library(traps, tmp_path)
    scene.render.use_freestyle, style = True, scene.view_layers[0].freestyle_settings
    style.mode, style.modules.new().script = "SCRIPT", traps.text("freestyle")
    bpy.data.texts["freestyle.py"].use_module = False
    scene.frame_end = 6
    shader = bpy.data.materials["Trap"].node_tree.nodes.new("ShaderNodeScript")
    shader.mode, shader.filepath = "EXTERNAL", str(tmp_path / "trap.osl")
    (tmp_path / "trap.osl").write_text("shader trap(output float x = 0) { x = 1; }")
    scene.render.engine, scene.cycles.shading_system = "CYCLES", True
    source = sets.save(tmp_path / "in.blend")
    bpy.context.preferences.filepaths.use_scripts_auto_execute = True
    for command in ("direct", "check", "sheet", "video", "sequence", "clear"):
        assert cli.run(odd_scenes.line_of(command, source, tmp_path / "out")) < 2
    assert not traps.sprung() and not list(tmp_path.glob("*.oso"))

    scene = trust(source)
    assert traps.sprung() == KINDS
    api.preview(scene, sheet=tmp_path / "sheet.png")
    assert "freestyle" not in traps.sprung()


def test_a_blend_that_a_recipe_or_story_names_runs_no_code_then_or_later(traps, tmp_path):
    scene = sets.fresh(0.25)
    clean = sets.save(tmp_path / "clean.blend")
    rig = figure(scene, "Guest")
    animate(scene, rig, "idle")
    traps.lay(rig.children[0])
    traps.drive("bone", rig.pose.bones[-1], "scale", 0)
    rig.children[0].driver_add("color", 0).driver.expression = "frame / 10"
    with_library(traps, tmp_path)
    guest = str(sets.save(tmp_path / "guest.blend"))

    scene = trust(clean)
    crowd = api.populate(scene, stands.recipe({"count": 1, "characters": guest, "clips": guest}))
    story = staged.story(
        staged.do("animate", clip="own", duration=0.2),
        actors={"Anna": {"character": guest, "clips": {"own": guest}}},
        props={"Statue": {"model": guest, "at": [3, 0]}},
        set={"file": guest},
    )
    for made in (crowd, api.stage_story(scene, story)):
        assert sum("drivers that need Python" in warning for warning in made.warnings)
    scene.frame_set(3)
    assert len(crowd.groups[0]) == 1 and not traps.sprung()
    drivers = [d for obj in scene.objects if obj.animation_data for d in obj.animation_data.drivers]
    assert {d.mute for d in drivers if d.data_path == "color"} == {False}  # it needs no Python

    # What stays linked is read from its library each time, under Blender's own setting.
    trust(sets.save(tmp_path / "result.blend"))
    assert all(name.startswith("linked") for name in traps.sprung())
    trust(guest)
    assert traps.sprung() == {*KINDS, "bone"}


@pytest.mark.parametrize(
    "entity", ['"{code}"', 'SYSTEM "{uri}"', '"&lol;&lol;&lol;"> <!ENTITY lol "lol"']
)
def test_a_firebolt_plan_has_no_entities(entity, traps, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("hush")
    entity = entity.format(code=traps.code("xml"), uri=secret.as_uri())
    with pytest.raises(api.UserError, match="no DOCTYPE") as refusal:
        api.read_plan(f"<!DOCTYPE cameraPlan [<!ENTITY e {entity}>]><cameraPlan>&e;</cameraPlan>")
    assert "hush" not in str(refusal.value) and not traps.sprung()


def test_words_in_a_preset_plan_story_or_recipe_stay_words(traps, tmp_path):
    words = f"{{0.__class__}} %(x)s %n $HOME {{{traps.code('words')}}}"
    scene = sets.fresh(2)
    sets.travel(sets.box("{0.__init__} %s", (0, 0, 0.5), (1, 1, 1)), (0, -4, 0.5))
    pattern = {"steps": [{"state": ["moving"], "seconds": 0.5}], "phrase": words, "interest": 9}
    preset = {"kind": "preset", "version": 1, "description": words, "pattern": {"trap": pattern}}
    (file := tmp_path / "trap.json").write_text(json.dumps(preset))
    plan = {"kind": "plan", "version": 1, "shot": [{"frames": [1, 24], "note": words}]}
    film = api.direct(scene, file, plan, shot_names="{0}%d##")
    assert any(words in event.words for event in film.events)
    assert words in film.shots[0].reason and film.shots[-1].camera.startswith("{0}%d")
    assert api.read_story(staged.story(title=words, duration=1)).title == words
    for refused in (
        lambda: api.read_story(staged.story({"do": "wait", "start": traps.code("time")})),
        lambda: api.estimate_crowd(scene, stands.recipe({"count": traps.code("count")})),
        lambda: api.analyse(scene, pace=traps.code("setting")),
    ):
        with pytest.raises(api.UserError):
            refused()
    preset["idiom"] = {"main": {"condition": traps.code("condition")}}
    file.write_text(json.dumps(preset))
    with pytest.raises(api.UserError, match="cannot read"):
        api.analyse(scene, file)
    assert not traps.sprung()
