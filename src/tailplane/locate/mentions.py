"""The files that a ticket points at: by link, stack frame, path or module name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple
from urllib.parse import unquote

from tailplane.locate.objects import File
from tailplane.locate.roles import module_of

_PATH = re.compile(
    r"(?<![\w./\\@%+~-])(?P<path>[\w./\\@%+~-]++)"
    r"(?:(?:\?[\w=&]*)?#(?:L|lines-)(?P<anchor>\d{1,7})|(?:\", line |:line |:| on line | line |\()(?P<line>\d{1,7}))?"
)
_JVM_FRAME = re.compile(r"(?<![\w.$])((?:\w++\.)+)[\w$]++\.[\w$<>]++\((\w+\.\w+:\d+)\)")
_QUALIFIED = re.compile(r"(?<!\w)\w++(?:(?:\.|::|\\|/)\w++)+")
_SEPARATOR = re.compile(r"\.|::|\\|/")
_FRAME_ORDER = re.compile(r"most recent call last", re.IGNORECASE)
_UNUSUAL = re.compile(r"[^\w./@%+~-]")
_OTHERS_CODE = {"node_modules", "site-packages", "dist-packages", "gems", "registry", "rustc", "vendor", "usr"}
_MAX_NAMESAKES = 12


class Mention(NamedTuple):
    file: int
    how: Literal["link", "frame", "path", "module"]
    strength: float
    said: str
    line: int | None = None


def mentions(text: str, files: Sequence[File]) -> list[Mention]:
    """Every mention of a file in the text, with stack frames innermost first."""
    found = [*_paths(text, files), *_modules(text, files)]
    return found[::-1] if _FRAME_ORDER.search(text) else found


def _paths(text: str, files: Sequence[File]) -> Iterator[Mention]:
    by_name: defaultdict[str, list[tuple[int, list[str]]]] = defaultdict(list)
    text = _JVM_FRAME.sub(lambda frame: frame[1].replace(".", "/") + frame[2], text)
    for number, file in enumerate(files):
        parts = file.path.split("/")
        by_name[parts[-1]].append((number, parts))
        if file.role == "source" and file.path.endswith((".ts", ".tsx")):
            compiled = parts[-1].rpartition(".")[0] + ".js"
            by_name[compiled].append((number, [*parts[:-1], compiled]))
        if _UNUSUAL.search(file.path):
            # Escaped as in a link, a name with spaces or brackets is one token.
            for said in (file.path, file.path.replace("/", "\\"), parts[-1]):
                text = text.replace(said, _UNUSUAL.sub(_escaped, said))
    for found in _PATH.finditer(text):
        said = unquote(found["path"]).replace("\\", "/").rstrip(".")
        printed = [part for part in said.split("/") if part.strip(".")]
        if not printed or ("." not in said and len(printed) == 1 and said.islower()):
            continue
        namesakes = by_name.get(printed[-1], [])
        written = [namesake for namesake in namesakes if files[namesake[0]].role != "generated"]
        best, shared = _closest(printed, written or namesakes)
        line = int(found["anchor"] or found["line"] or 0) or None
        for number, parts in best:
            # Only the name is shared, under other folders: a build's output, or another project's file.
            doubtful = shared == 1 < len(printed)
            if doubtful and _OTHERS_CODE.intersection(printed[:-1]):
                continue
            strength = (0.25 if doubtful and len(parts) > 1 else 1) / len(best)
            if found["anchor"] or "/blob/" in said:
                yield Mention(number, "link", strength, said, line)
            else:
                yield Mention(number, "frame" if line else "path", strength, said, line)


def _modules(text: str, files: Sequence[File]) -> Iterator[Mention]:
    by_name: defaultdict[str, list[tuple[int, list[str]]]] = defaultdict(list)
    for number, file in enumerate(files):
        if file.role == "source":
            parts = [_folded(part) for part in module_of(file.path) if part != "src"] or [""]
            by_name[parts[-1]].append((number, ["crate", *parts]))
    framed = {found["path"] for found in _PATH.finditer(text) if found["line"]}
    text = _PATH.sub(lambda found: "" if found["path"] in framed else found[0], text)
    for said in dict.fromkeys(_QUALIFIED.findall(text)):
        parts = _SEPARATOR.split(_folded(said))[:16]
        for end in range(len(parts), 1, -1):
            best, shared = _closest(parts[:end], by_name.get(parts[end - 1], []))
            if shared > 1:
                yield from (Mention(number, "module", 1 / len(best), said) for number, _ in best)
                break


def _closest(printed: list[str], namesakes: list[tuple[int, list[str]]]) -> tuple[list[tuple[int, list[str]]], int]:
    """The files whose paths share the longest ending with the printed one, and that ending's length."""

    def shared(parts: list[str]) -> int:
        pairs = zip(reversed(printed), reversed(parts), strict=False)
        return next((at for at, (one, other) in enumerate(pairs) if one != other), min(len(printed), len(parts)))

    lengths = [shared(parts) for _, parts in namesakes]
    most = max(lengths, default=0)
    best = [namesake for namesake, length in zip(namesakes, lengths, strict=True) if length == most]
    best = [(number, parts) for number, parts in best if len(parts) == most] or best
    return (best if len(best) <= _MAX_NAMESAKES else []), most


def _folded(name: str) -> str:
    """Drop case and separators, so that `Shop::PriceList` matches shop/price_list.rb."""
    return name.lower().replace("_", "").replace("-", "")


def _escaped(character: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in character[0].encode())
