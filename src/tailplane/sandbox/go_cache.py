"""Starts a new Go build cache with the standard library, which would take longer to compile than a whole proof.

The user's cache holds their other projects, so it is never shared. Go builds an empty test of our own against it and
names each entry that it uses, and only those are copied.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from tailplane.sandbox.limits import MIB, Limits
from tailplane.sandbox.process import supervise
from tailplane.sandbox.run import scratch_folder

_IMPORT = re.compile(rb'(?m)^(?:import)?[ \t]+(?:[\w.]+ )?"([a-z][a-z0-9/]*)"')
_ENTRY = re.compile(rb"(?m)^HASH(?:\[.*\]:| subkey .* =) ([0-9a-f]{64})$")
_SETTINGS = {"GOENV": "off", "GOTOOLCHAIN": "local", "GOWORK": "off", "GOPROXY": "off"}
_FLAGS = ("-race", "-trimpath")


def seed_go_cache(
    cache: Path, sources: Iterable[Path], script: str, seconds: float, check: Callable[[], object]
) -> None:
    """`sources` are read only for the standard packages that they import. If Go fails, the cache stays empty."""
    if not (go := shutil.which("go")):
        return
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "GOCACHE", "XDG_CACHE_HOME") if name in os.environ}
    with scratch_folder() as scratch:
        (module := scratch / "empty").mkdir()

        def ask(*arguments: str, debug: str = "") -> bytes:
            environment = kept | _SETTINGS | {"TMPDIR": str(scratch / "tmp"), "GODEBUG": debug}
            return supervise([go, *arguments], environment, [module], Limits(seconds, kept=64 * MIB), check).output

        theirs, _, root = os.fsdecode(ask("env", "GOCACHE", "GOROOT")).strip().partition("\n")
        named = {name.decode() for file in sources for name in _IMPORT.findall(file.read_bytes())}
        standard = [name for name in named if not re.search(r"internal|^cmd|^vendor|^builtin|/js$", name)]
        imports = "".join(f'import _ "{name}"\n' for name in standard if any(Path(root, "src", name).glob("*.go")))
        (module / "go.mod").write_text("module empty\n")
        (module / "empty_test.go").write_text(f"package empty\n{imports}")
        used = ask("test", "-count=1", *(flag for flag in _FLAGS if flag in script.split()), debug="gocachehash=1")
    for action in set(_ENTRY.findall(used)):
        with suppress(OSError, IndexError):
            entry = _place(action.decode(), "a")
            for name in (_place(Path(theirs, entry).read_text().split()[2], "d"), entry):
                (cache / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(Path(theirs, name), cache / name)


def _place(key: str, kind: str) -> str:
    return f"{key[:2]}/{key}-{kind}"
