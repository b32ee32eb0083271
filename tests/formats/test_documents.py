"""A document knows the line of each of its keys."""

import json
from pathlib import Path

import pytest

from autodirector.core.errors import UserError
from autodirector.formats.documents import Document, parse_document, read_document

TOML = '''kind = "plan"  # [not.a.table]
note = """
[[shot]]
x = 1"""
[cast."Old Tom"]
look.shirt = '#ff0000'
[[shot]]
at = 1979-05-27 07:32:00
[[shot]]
framing = [
  { actor = "A", size = 1.5 },  # one
  { actor = "B]" },
]
[[shot.fragment]]
[[shot.fragment]]
lens = 35
'''


@pytest.mark.parametrize(
    ("path", "line"),
    [
        (("kind",), 1),
        (("cast", "Old Tom", "look", "shirt"), 6),
        (("shot", 0), 7),
        (("shot", 0, "missing"), 7),
        (("shot", 1, "framing"), 10),
        (("shot", 1, "framing", 1, "actor"), 12),
        (("shot", 1, "fragment", 1, "lens"), 16),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_lines_in_toml(path, line, ending):
    document = parse_document("\ufeff" + TOML.replace("\n", ending), "a.toml")
    assert document.where(*path) == f"a.toml:{line}"


def test_lines_in_json(tmp_path):
    path = tmp_path / "a.json"
    path.write_text(json.dumps({"shot": [{"é": -1.5e3}, {"a": [1, 2]}]}, indent=1), "utf-16")
    document = read_document(path)
    assert document.where("shot", 0, "é") == f"{path}:4"
    assert document.where("shot", 1, "a", 1) == f"{path}:9"
    assert document.where("other") == str(path)


def test_every_key_of_the_presets_has_its_line():
    for path in (Path(__file__).parents[2] / "presets").rglob("*.toml"):
        lines = path.read_text("utf-8").split("\n")
        for keys, line in read_document(path).lines.items():
            assert isinstance(keys[-1], int) or keys[-1] in lines[line - 1]


def test_tables_from_a_program_are_placed_by_their_keys():
    assert Document({}, "Plan").where("shot", 2, "lens") == "Plan, shot[2].lens"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = 1\nb = \n", "x:2: not valid TOML"),
        ('{"a": 1,\n}', "x:[12]: not valid JSON"),
        ('{"a": 1,\n"a": 2}', "x:2: 'a' is given twice"),
        ('{"a": [1,\n]}', "Remove the comma"),
        ('{"a": 1\n// why\n}', "x:2: .* JSON has no comments"),
        ("```toml\na = 1\n```", "x:1: .* backticks"),
        ("\n", "x: is empty"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_bad_text(text, message):
    with pytest.raises(UserError, match=message):
        parse_document(text, "x")
