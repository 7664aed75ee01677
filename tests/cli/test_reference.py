"""The reference names every command and setting."""

import re
from pathlib import Path

from tailplane.cli.main import command_group
from tailplane.settings import KEYS

PAGE = (Path(__file__).parents[2] / "docs/reference/commands.md").read_text("utf-8")
ROWS = [line.split("|")[1:3] for line in PAGE.splitlines() if line.startswith("|")]


def test_every_command_has_a_row():
    named = {word for first, _ in ROWS for word in re.findall(r"`([a-z-]+)", first)}

    assert set(command_group().commands) - named == set()


def test_every_setting_has_a_row_with_its_variable():
    def has_a_row(key, field):
        return any(f"`{key}`" in first and f"`TAILPLANE_{field.upper()}`" in second for first, second in ROWS)

    assert [key for key, field in KEYS.items() if not has_a_row(key, field)] == []
