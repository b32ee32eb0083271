"""Presets: inheritance, spellings, faults, and the settings that they hold."""

import re
import subprocess
import sys

import pytest
from real_blender import CHECKOUT

from autodirector.core.errors import UserError
from autodirector.formats.presets import reader
from autodirector.formats.presets.library import built_in, named_presets, user_preset_folder
from autodirector.model.settings import resolve_settings

HEADER = 'kind = "preset"\nversion = 1\n'


def write(folder, text, name="mine.toml", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def test_five_presets_ship_and_load():
    names = list(built_in())
    assert names == ["default", "action", "dialogue", "documentary", "sports"]
    assert all(reader.load_preset(name.upper()).description for name in names)


def test_a_preset_changes_only_what_it_lists(tmp_path):
    write(tmp_path, HEADER + 'based_on = "action"\n[settings]\nseed = 9', "studio.toml")
    mine = HEADER + 'based_on = "studio.toml"\n[shot.full]\nlens_mm = 40'
    style, action = reader.load_preset(write(tmp_path, mine)), reader.load_preset("action")
    assert style.settings == {**action.settings, "seed": 9}
    assert (style.setups["full"].lens_mm, style.setups["full"].angle) == (40, "low")
    assert style.tree == action.tree


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_read_the_same_as_people_save_them(tmp_path, encoding):
    text = HEADER + '# café\n[shot.full]\nsize = "Medium Close"\nmoves = "Pan"\n'
    setup = reader.load_preset(
        write(tmp_path, text.replace("\n", "\r\n"), encoding=encoding)
    ).setups
    assert (setup["full"].size, setup["full"].moves) == ("medium_close", ("pan",))


def test_keys_and_names_are_read_in_any_letter_case(tmp_path):
    text = """
        [Settings]
        Min-Shot-S = 2
        Weights = { "Old Tom" = 3 }
        [Shot."Close Up"]
        Size = "Extreme-Close"
        [shot."Héros"]
        [idiom.Follow]
        Parallel = [{ Assert = "Moving" }, { Shot = "HE\u0301ROS" }]
    """
    style = reader.load_preset(write(tmp_path, 'Kind = "Preset"\nVersion = "1.0"' + text))
    assert (style.settings["min_shot_s"], style.settings["weights"]) == (2, {"Old Tom": 3})
    assert style.setups["close_up"].size == "extreme_close"
    assert "héros" in style.setups


@pytest.mark.parametrize(
    "base",
    [r"'..\Bases\Théâtre.toml'", r'"..\bases\théâtre.TOML"', '"../Bases/The\u0301a\u0302tre"'],
)
def test_a_base_is_found_by_a_path_from_another_system(tmp_path, base):
    for folder in ("Bases", "show"):
        (tmp_path / folder).mkdir()
    write(tmp_path, HEADER + "[settings]\nseed = 9", "Bases/Théâtre.toml")
    mine = write(tmp_path, f"{HEADER}based_on = {base}", "show/mine.toml")
    assert reader.load_preset(mine).settings["seed"] == 9


def test_a_word_takes_back_a_value_of_the_base(tmp_path):
    text = """
        based_on = "dialogue"
        shot.eyes.fstop = "Auto"
        meaning.violence = { angle = "none", moves = "none" }
        pattern = { fight = false, search.enabled = false, tiring.expect = "none" }
    """
    style = reader.load_preset(write(tmp_path, HEADER + text))
    patterns = {pattern.name: pattern for pattern in style.patterns}
    assert style.setups["eyes"].fstop is patterns["tiring"].expect is None
    assert (style.meanings["violence"].angle, style.meanings["violence"].moves) == ("", ())
    assert not {"fight", "search"} & set(patterns)


def test_presets_are_found_by_name_and_never_hide_those_that_ship(tmp_path, monkeypatch):
    monkeypatch.setenv("BLENDER_USER_RESOURCES", str(tmp_path))
    monkeypatch.setenv("AUTODIRECTOR_PRESETS", str(tmp_path))
    user_preset_folder().mkdir(parents=True)
    write(tmp_path, HEADER + 'based_on = "Action"\n[settings]\nseed = 9', "Studio.toml")
    write(user_preset_folder(), HEADER + 'based_on = "studio"', "Café noir.toml")
    write(user_preset_folder(), HEADER + "[settings]\nseed = 5", "Action.toml")
    assert list(named_presets())[5:] == ["Café noir", "Studio"]
    assert reader.load_preset("CAFÉ NOIR").settings == {
        **reader.load_preset("action").settings,
        "seed": 9,
    }
    assert "seed" not in reader.load_preset("action").settings
    with pytest.raises(UserError, match="Did you mean 'Studio'"):
        reader.load_preset("studoi")


def test_a_fault_names_the_file_and_the_line_that_it_comes_from(tmp_path):
    base = write(tmp_path, HEADER + '[shot.full]\nsize = "huge"\nangle = "odd"', "base.toml")
    text = """based_on = "base.toml"
        [shot.full]
        angle = "low"
        [settings]
        pase = 1
        [idiom.follow]
        loop = { sequence = [
            { timer = 1, do = { shot = "full" } },
            { timer = 1, do = { parallel = [
                { shot = "ful" },
            ] } },
        ] }
    """
    with pytest.raises(UserError) as fault:
        reader.load_preset(mine := write(tmp_path, HEADER + text))
    places = [line.partition(": ")[0] for line in str(fault.value).splitlines()]
    assert places == [f"{base}:4", f"{mine}:7", f"{mine}:12"]


def test_every_fault_is_named_at_once(tmp_path):
    text = """
        [settings]
        pase = 1
        movement = 7
        [interest]
        strke = 2
        [shot.full]
        size = "huge"
        [idiom.follow]
        shot = "ful"
    """
    with pytest.raises(UserError) as fault:
        reader.load_preset(write(tmp_path, HEADER + text))
    lines = str(fault.value).splitlines()
    assert all("mine.toml" in line for line in lines)
    assert len(lines) == 5
    for words in ("'pace'", "0 to 1", "'strike'", "'huge'", "'full'"):
        assert words in str(fault.value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('kind = "preset"\nversion = 7', "version 7"),
        ('kind = "crowd"\nversion = 1', 'kind = "preset"'),
        (HEADER + "pace = 1", "under [settings]"),
        (HEADER + "[settings]\npace = ", "not valid TOML"),
        (HEADER + 'based_on = "mine.toml"', "based on itself"),
        (HEADER + 'based_on = "acton"', "'action'"),
        (HEADER + "shot = 3", "must be a table"),
        (HEADER + "[settings]\npace = 1\nPace = 0", ":5: 'pace' is given twice"),
        (HEADER + "[settings]\nmin_shot_s = 40", ":4: 'min_shot_s' (40) is above"),
        (HEADER + "[settings]\npace = 0,5", "with a point"),
        (HEADER + "[settings]\nlive = True", "lower case"),
        (HEADER + "[shot.héros]", "accents or spaces in quotes"),
        (HEADER + "based_on = action", "in quotes"),
        (HEADER + "based_on = \u201caction\u201d", "straight quotes"),
        (HEADER + 'based_on = "C:\\presets\\a.toml"', "In a path"),
        (HEADER + "based_on = 'C:\\presets\\a.toml'", ":3: 'based_on': The preset"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, words):
    with pytest.raises(UserError) as fault:
        reader.load_preset(write(tmp_path, text))
    assert words in str(fault.value)


def test_later_layers_win_and_text_is_read():
    settings = resolve_settings(
        ("preset", {"pace": 0.2, "weights": {"Anna": 2}, "seed": 4}),
        ("flags", {"pace": "0.9", "weights.Ben.001": "3", "depth_of_field": "Off"}),
        ("more", {"lenses_mm": "50, 25", "subjects": "Anna, Ben.001"}),
    )
    assert (settings.pace, settings.seed, settings.depth_of_field) == (0.9, 4, False)
    assert settings.weights == {"Anna": 2, "Ben.001": 3}
    assert (settings.lenses_mm, settings.subjects) == ((25, 50), ("Anna", "Ben.001"))


@pytest.mark.parametrize(
    "values",
    [{"pace": "nan"}, {"pace": True}, {"seed": 1.5}, {"lenses_mm": []}, {"min_shot_s": 40}],
)
def test_a_bad_value_names_its_key(values):
    with pytest.raises(UserError, match=next(iter(values))):
        resolve_settings(("flags", values))


def test_the_reference_of_settings_is_up_to_date():
    fresh = subprocess.check_output([sys.executable, CHECKOUT / "scripts/settings_page"], text=True)
    stale = "run: scripts/settings_page > docs/settings.md"
    assert (CHECKOUT / "docs/settings.md").read_text() == fresh, stale


def test_the_examples_of_the_manual_load(tmp_path):
    examples = re.findall(r"(?s)```toml\n(.*?)```", (CHECKOUT / "docs/presets.md").read_text())
    style = reader.load_preset(write(tmp_path, "\n".join(examples)))
    assert "dread" in style.meanings
