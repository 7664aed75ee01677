"""ruff's PLC2701 passes over imports from the same package, so this is checked here."""

import ast
import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src" / "tailplane"
PRIVATE = re.compile(r"_(?!_\w+__$)\w+")


def private_names_used(source):
    """Those imported from another of tailplane's modules, or read from something that was."""
    nodes = list(ast.walk(ast.parse(source)))
    imports = [one for one in nodes if isinstance(one, ast.ImportFrom)]
    names = [name for one in imports if one.level or one.module.startswith("tailplane") for name in one.names]
    imported = {name.asname or name.name for name in names}
    read = [one.attr for one in nodes if isinstance(one, ast.Attribute) and getattr(one.value, "id", "") in imported]
    public_on_named_tuples = {"_asdict", "_fields", "_make", "_replace"}
    used = {name.name for name in names} | set(read)
    return sorted(filter(PRIVATE.fullmatch, used - public_on_named_tuples))


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("from tailplane.a import b, _c", ["_c"]),
        ("def f():\n    from .a import _c as c", ["_c"]),
        ("from tailplane.a import b as module\nmodule._c()", ["_c"]),
        ("from tailplane import __version__, b as _b\nself._c", []),
    ],
)
def test_each_way_to_reach_a_private_name_is_seen(source, found):
    assert private_names_used(source) == found


def test_no_module_uses_another_modules_private_name():
    used = {str(path.relative_to(SOURCE)): private_names_used(path.read_bytes()) for path in SOURCE.rglob("*.py")}
    assert "settings.py" in used
    assert {path: names for path, names in used.items() if names} == {}
