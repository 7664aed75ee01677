"""A folder of rule documents. A file that would not be read is refused, never passed over."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from tailplane.facts.errors import BadInput
from tailplane.facts.people import Person
from tailplane.flights.access import local_person
from tailplane.flights.rulebook.gates import edits_between, gates_for
from tailplane.flights.rulebook.in_force import rules_of
from tailplane.rules.compare import Comparison, compare_narrowings, compare_rules
from tailplane.rules.compare.differences import summed
from tailplane.rules.documents import NARROWINGS, ROOT, WORK_KINDS, Narrowing, Rules
from tailplane.rules.known_failures import KNOWN_FAILURES, KnownFailures
from tailplane.rules.loading.parsing import file_of, parse_narrowings, parse_rules
from tailplane.rules.loading.problems import Problem, Problems, nearest
from tailplane.rules.loading.reading import MAX_DOCUMENT_BYTES, Source, decode_document
from tailplane.rules.loading.shipped import commands_lost
from tailplane.store.rule_versions import Snapshot

_FOLDERS = (WORK_KINDS, NARROWINGS)
_KNOWN_FAILURES = Path(KNOWN_FAILURES).name
_NEIGHBOURS = (_KNOWN_FAILURES, "LICENSE", "CODEOWNERS")


def read_folder(path: Path | str) -> dict[str, str]:
    """Texts by key: `root`, `work-kinds/NAME`, `narrowings/NAME`."""
    texts, problems = _scan(Path(path))
    if problems:
        raise Problems(problems)
    return texts


def load_folder(folder: Path, in_force: Callable[[], Rules]) -> tuple[Rules, dict[str, Narrowing]]:
    """A folder of narrowings alone, such as a repository's `.tailplane`, is read with the rules in force."""
    return _parse(read_folder(folder), in_force)


def check_folder(folder: Path, in_force: Callable[[], Rules]) -> tuple[list[str], list[Problem]]:
    """The documents, and every fault, with paths that lead from where the folder was named."""
    texts, problems = _scan(folder)
    advised = (folder / _KNOWN_FAILURES).exists()
    unread = {problem.file.partition(".")[0].lower() for problem in problems}
    try:
        # An empty stand-in keeps a file that could not be read from being reported as missing too.
        stand_ins = {key: "" for key in unread if key == ROOT or key.startswith(_FOLDERS)}
        if stand_ins or texts or not advised:
            _parse(stand_ins | texts, in_force)
    except Problems as refusal:
        problems += [one for one in refusal.problems if one.file.removesuffix(".yaml") not in unread - texts.keys()]
    if advised:
        try:
            Source(_text(folder, _KNOWN_FAILURES), _KNOWN_FAILURES, KnownFailures).checked()
        except Problems as refusal:
            problems += refusal.problems
    documents = [*map(file_of, texts), *[_KNOWN_FAILURES] * advised]
    return documents, [problem._replace(file=str(folder / problem.file)) for problem in sorted(problems)]


def _parse(texts: Mapping[str, str], in_force: Callable[[], Rules]) -> tuple[Rules, dict[str, Narrowing]]:
    rules = in_force() if texts and all(key.startswith(NARROWINGS) for key in texts) else parse_rules(texts)
    return rules, parse_narrowings(texts, rules)


def _scan(folder: Path) -> tuple[dict[str, str], list[Problem]]:
    """What could be read, and what could not."""
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder: name the one that holds root.yaml, or run `tailplane rules init`.")
    if meant := _meant_folder(folder):
        raise BadInput(f"{folder} is not the top of a folder of rules: name {meant} instead.")
    texts: dict[str, str] = {}
    problems: list[Problem] = []
    for name in _names(folder):
        try:
            key = _key(name)  # First, so that a misnamed folder is told its right name.
            texts[key] = _text(folder, name)
        except Problems as refusal:
            problems += refusal.problems
    return texts, problems


def _meant_folder(folder: Path) -> Path | None:
    """For one that is a level too deep, or is the repository that holds the rules."""
    if any((folder / name).exists() for name in (file_of(ROOT), *_FOLDERS, _KNOWN_FAILURES)):
        return None
    if f"{folder.name}/" in _FOLDERS:
        return folder.parent
    own = folder / Path(KNOWN_FAILURES).parent
    return own if (own / NARROWINGS).is_dir() else None


def write_folder(folder: Path, texts: Mapping[str, str]) -> list[Path]:
    """Writes nothing if any of the files is there already."""
    files = {folder / file_of(key): text for key, text in texts.items()}
    if taken := next((file for file in files if os.path.lexists(file)), None):
        raise BadInput(f"{taken} exists, so nothing was written: choose another folder.")
    if blocked := next((up for file in files for up in file.parents if up.exists() and not up.is_dir()), None):
        raise BadInput(f"{blocked} is a file, so nothing was written: name a folder.")
    for file, text in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8", newline="\n") as stream:
            stream.write(text)
    return list(files)


def _names(folder: Path, prefix: str = "") -> Iterator[str]:
    for entry in sorted(folder.iterdir()):
        name = prefix + entry.name
        if entry.is_dir() and f"{name}/" in _FOLDERS:
            yield from _names(entry, f"{name}/")
        elif not _is_bystander(name, entry):
            yield name + "/" * entry.is_dir()


def _is_bystander(name: str, entry: Path) -> bool:
    """What lives beside rules in a repository, and cannot be mistaken for them."""
    if entry.name.startswith("."):
        return "/" not in name or entry.suffix not in (".yaml", ".yml") or entry.name.startswith("._")
    return name in _NEIGHBOURS or name.endswith((".md", ".schema.json"))


def _key(name: str) -> str:
    if name == file_of(ROOT) or (name.startswith(_FOLDERS) and name.endswith(".yaml")):
        return name.removesuffix(".yaml")
    if name.startswith(_FOLDERS):
        meant = None if name.endswith("/") else name.partition(".")[0] + ".yaml"
    else:
        meant = nearest(name, _FOLDERS if name.endswith("/") else (file_of(ROOT), _KNOWN_FAILURES), cutoff=0.75)
    remedy = f"rename it to {meant}" if meant else "rules go in root.yaml, work-kinds/NAME.yaml or narrowings/NAME.yaml"
    raise Problems([Problem(name, 1, f"This would not be read: {remedy}.")])


def _text(folder: Path, name: str) -> str:
    if not (folder / name).is_file():
        raise Problems([Problem(name, 1, "This is not a file that can be read: replace it with one.")])
    try:
        with (folder / name).open("rb") as stream:
            return decode_document(stream.read(MAX_DOCUMENT_BYTES + 1), name)
    except OSError as error:
        raise Problems([Problem(name, 1, f"{error.strerror}: make the file readable.")]) from None


Result = Literal["baseline", "applied", "gated", "refused"]


class Forecast(NamedTuple):
    """A comparison, and what would become of the change."""

    comparison: Comparison
    result: Result
    commands_lost: dict[str, str]


def compare_folders(old: Path, new: Path, in_force: Callable[[], Rules]) -> Forecast:
    (before, narrowed_before), (after, narrowed_after) = load_folder(old, in_force), load_folder(new, in_force)
    narrowed = compare_narrowings(_by_document(narrowed_before), _by_document(narrowed_after))
    return _forecast(before, after, summed([*compare_rules(before, after).changes, *narrowed.changes]), local_person())


def compare_with_in_force(texts: Mapping[str, str], applied: Snapshot, person: Person) -> Forecast:
    """Root and the work kinds only, since a folder does not say whose its narrowings are."""
    if texts and all(name.startswith(NARROWINGS) for name in texts):
        raise BadInput("This folder holds only narrowings, so name the old one too: `tailplane rules diff OLD NEW`.")
    before, after = rules_of(applied), parse_rules(texts)
    forecast = _forecast(before, after, compare_rules(before, after), person)
    if not applied.newest:
        return forecast._replace(result="baseline")
    documents = {name: text for name, text in texts.items() if not name.startswith(NARROWINGS)}
    return forecast if edits_between(applied.texts, documents) else forecast._replace(result="applied")


def _forecast(before: Rules, after: Rules, comparison: Comparison, person: Person) -> Forecast:
    gates = gates_for(before, comparison.direction, person)
    result: Result = "refused" if gates is None else "gated" if gates else "applied"
    return Forecast(comparison, result, commands_lost(before, after))


def _by_document(narrowings: Mapping[str, Narrowing]) -> dict[str, Narrowing]:
    return {NARROWINGS + name: narrowing for name, narrowing in narrowings.items()}
