"""Outputs appear together and whole, or not at all."""

import pytest

from autodirector.core.atomic_write import atomic_outputs
from autodirector.core.errors import UserError


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))


def test_outputs_appear_together_at_the_end(tmp_path):
    film, report = tmp_path / "new/film.blend", tmp_path / "report.json"
    report.write_text("old")
    with atomic_outputs(None, film, None, report) as drafts:
        for path, draft in drafts.items():
            assert (draft.parent, draft.suffix) == (path.parent, ".part")
            draft.write_text("new")
        assert not film.exists()
        assert report.read_text() == "old"
    assert film.read_text() == report.read_text() == "new"
    assert names(tmp_path) == ["new", "new/film.blend", "report.json"]


def test_a_failure_leaves_everything_as_it_was(tmp_path):
    film, report = tmp_path / "new/film.blend", tmp_path / "report.json"
    report.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_outputs(None, film, report) as drafts:
        for draft in drafts.values():
            draft.write_text("new")
        raise KeyboardInterrupt
    assert names(tmp_path) == ["report.json"]
    assert report.read_text() == "old"


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        (["in.blend"], "is the input"),
        (["new/../in.blend"], "is the input"),
        (["soft.blend"], "is the input"),
        (["hard.blend"], "is the input"),
        (["new/a.png", "new/a.png"], "Two outputs"),
        (["new", "new/a.png"], "folder of another"),
        (["new/a.png", "."], "folder"),
        (["new/a.png", "in.blend/film.blend"], "Cannot write"),
        (["new/" + "x" * 300], "Cannot write"),
    ],
)
def test_bad_outputs_are_refused_before_any_work(tmp_path, outputs, cause):
    source = tmp_path / "in.blend"
    source.write_text("scene")
    (tmp_path / "soft.blend").symlink_to(source)
    (tmp_path / "hard.blend").hardlink_to(source)
    paths = [tmp_path / name for name in outputs]
    with pytest.raises(UserError, match=cause), atomic_outputs(source, *paths):
        pytest.fail("the work was started")
    assert names(tmp_path) == ["hard.blend", "in.blend", "soft.blend"]
