"""Files' ties to one another: imports, and the tests of a file."""

import re
from collections.abc import Sequence

from tailplane.locate.index import Vector
from tailplane.locate.roles import module_of
from tailplane.locate.signals import Signals
from tailplane.locate.words import identifiers, stems_of

_IMPORT = re.compile(
    rb"\n[ \t]*+(?:(?:pub )?(?:import|from|use|using|mod|require\w*|# *include)\b[^\n]*"
    rb"|(?:const|let|var|export|\})[^\n]{0,200}?(?:require\(|from ['\"])[^\n]*|\"[\w./-]++\"(?=\n))"
)
_TEST_WORDS = frozenset(stems_of("test tests spec unittest"))
_TESTS_READ = 5
_TESTS_SHOWN = 5


def imported_names(source: bytes) -> frozenset[bytes]:
    return frozenset(identifiers(b" ".join(_IMPORT.findall(b"\n" + source))))


def is_imported(path: str, names: frozenset[bytes]) -> bool:
    own = identifiers(module_of(path)[-1].encode())
    return bool(own) and names.issuperset(own)


def note_matching_tests(signals: Signals, best: Sequence[int]) -> None:
    """Credit the files whose paths resemble those of the tests that best match the ticket."""
    relevance = _shared_with_ticket(signals)
    tests = [number for number, file in enumerate(signals.files) if file.role == "test" and relevance[number]]
    for rank, test in enumerate(sorted(tests, key=lambda number: -relevance[number])[:_TESTS_READ], 1):
        path = signals.files[test].path
        theirs = _path_words(path)
        for file in best:
            own = _path_words(signals.files[file].path)
            likeness = len(own & theirs) / (len(own | theirs) or 1)
            if signals.files[file].role == "source":
                signals.note("matching test", file, likeness / rank**0.5, f"resembles the matching test {path}")


def _path_words(path: str) -> set[str]:
    """The words of a path, without its top folder, which only tells tests from source."""
    parts = module_of(path)
    return set(stems_of(" ".join(parts[1:] or parts))) - _TEST_WORDS


def _shared_with_ticket(signals: Signals) -> Vector:
    return (signals.values["words"] + signals.values["title words"] + signals.values["identifiers"]) / 3


def related_tests(signals: Signals, best: Sequence[int]) -> tuple[str, ...]:
    """Tests that are named after the best files, or that share the ticket's words."""
    modules = [module_of(signals.files[file].path) for file in best]
    targets = [(set(stems_of(parts[-1])), set(stems_of(" ".join(parts[-3:-1])))) for parts in modules]
    kinds = {signals.files[file].path.rpartition(".")[2] for file in best}
    relevance = _shared_with_ticket(signals) + signals.values["frame"] + signals.values["path"]
    scores = {}
    for number, file in enumerate(signals.files):
        if file.role != "test" or file.path.rpartition(".")[2][:2] not in {kind[:2] for kind in kinds}:
            continue
        parts = module_of(file.path)
        own, folders = (set(stems_of(" ".join(some))) - _TEST_WORDS for some in (parts[-1:], parts[-3:-1]))
        own = own or folders
        likeness = max(
            (len(name & own) / (len(name | own) or 1) + 0.2 * bool((name | around) & folders)) / rank
            for rank, (name, around) in enumerate(targets, 1)
        )
        if (score := 0.6 * likeness + relevance[number]) >= 0.4:
            scores[file.path] = score
    return tuple(sorted(scores, key=lambda path: -scores[path])[:_TESTS_SHOWN])
