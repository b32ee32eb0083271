import sys

from autodirector.cli import progress
from autodirector.core.progress import Progress


def run_for(seconds, monkeypatch):
    """Work that takes a step each second of a clock that it moves itself."""
    clock = [0]
    monkeypatch.setattr(progress, "monotonic", lambda: clock[0])

    def work():
        for clock[0] in range(seconds):
            yield Progress("Working", clock[0] / seconds)
        yield Progress("Encoding", 1)
        return "done"

    assert progress.run_with_progress(work()) == "done"


def test_a_log_gets_a_few_plain_lines_and_none_for_quick_work(monkeypatch, capsys):
    run_for(4, monkeypatch)
    assert capsys.readouterr() == ("", "")
    run_for(20, monkeypatch)
    assert capsys.readouterr() == ("", " 25% Working\n 50% Working\n 75% Working\n100% Encoding\n")
    run_for(3600, monkeypatch)
    assert 60 <= len(capsys.readouterr().err.splitlines()) < 80


def test_a_terminal_gets_one_line_which_is_cleared(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    run_for(20, monkeypatch)
    shown = capsys.readouterr().err
    assert "95% Working" in shown and "\n" not in shown and not shown.split("\r")[-2].strip()
