"""Starts a flight's own Go build cache, since compiling the standard library would take longer than its tests.

The user's cache is only read. It holds their other projects, so a sandbox gets only the standard packages: Go builds an
empty test of our own against a copy of it and names each entry that it uses.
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
_MOST_COPIED_BYTES = 512 * MIB


def seed_go_cache(
    cache: Path, sources: Iterable[Path], script: str, seconds: float, check: Callable[[], object], *, is_trusted: bool
) -> None:
    """`sources` are read only for the standard packages that they import. If Go fails, the cache stays empty.

    `is_trusted` says that the command is the user's own, and may see whatever they have built.
    """
    if not (go := shutil.which("go")):
        return
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "GOCACHE", "XDG_CACHE_HOME") if name in os.environ}
    with scratch_folder() as scratch:
        (module := scratch / "empty").mkdir()

        def ask(*arguments: str, **variables: str) -> bytes:
            environment = kept | _SETTINGS | {"TMPDIR": str(scratch / "tmp"), **variables}
            return supervise([go, *arguments], environment, [module], Limits(seconds, kept=64 * MIB), check).output

        theirs, _, root = os.fsdecode(ask("env", "GOCACHE", "GOROOT")).strip().partition("\n")
        staged = cache if is_trusted else scratch / "go-build"
        _copy_recent(Path(theirs), staged, check)
        if is_trusted:
            return
        named = {name.decode() for file in sources for name in _IMPORT.findall(file.read_bytes())}
        standard = [name for name in named if not re.search(r"internal|^cmd|^vendor|^builtin|/js$", name)]
        imports = "".join(f'import _ "{name}"\n' for name in standard if any(Path(root, "src", name).glob("*.go")))
        (module / "go.mod").write_text("module empty\n")
        (module / "empty_test.go").write_text(f"package empty\n{imports}")
        flags = [flag for flag in _FLAGS if flag in script.split()]
        used = ask("test", "-count=1", *flags, GODEBUG="gocachehash=1", GOCACHE=str(staged))
        for action in set(_ENTRY.findall(used)):
            with suppress(OSError, IndexError):
                entry = _place(action.decode(), "a")
                for name in (_place((staged / entry).read_text().split()[2], "d"), entry):
                    (cache / name).parent.mkdir(exist_ok=True)
                    shutil.copyfile(staged / name, cache / name)


def _copy_recent(theirs: Path, copy: Path, check: Callable[[], object]) -> None:
    """Go marks an entry's last use in its time, and every build uses the standard packages."""
    entries: list[tuple[float, int, Path]] = []
    for file in theirs.glob("??/*-[ad]") if theirs.is_absolute() else ():
        with suppress(OSError):
            entries.append(((about := file.stat()).st_mtime, about.st_size, file))
    room = _MOST_COPIED_BYTES
    for _, size, file in sorted(entries, reverse=True):
        if (room := room - max(size, 4096)) < 0:
            return
        check()
        with suppress(OSError):
            (copy / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy / file.parent.name / file.name)


def _place(key: str, kind: str) -> str:
    return f"{key[:2]}/{key}-{kind}"
