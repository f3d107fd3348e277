import io
import re
import sys

from kernelscale.data_report.progress import log_step, show_progress


class FakeTerminal(io.StringIO):
    def isatty(self):
        return True


def test_steps_are_plain_lines_without_terminal(capsys):
    with show_progress(10):
        log_step("first")
        log_step("second")
    assert capsys.readouterr().err == "first\nsecond\n"


def test_progress_bar_escapes_markup_in_description(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := FakeTerminal())
    with show_progress(10):
        log_step("Reading [/bold].csv")
    assert "━" in terminal.getvalue()
    assert "Reading [/bold].csv" in terminal.getvalue()


def test_long_description_does_not_truncate_bar_or_time(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setattr(sys, "stderr", terminal := FakeTerminal())
    with show_progress(1000):
        log_step("word " * 20)
    assert re.search(r"━{12} \d:\d\d:\d\d word.*…", re.sub(r"\x1b\[[\d;]*m", "", terminal.getvalue()))
