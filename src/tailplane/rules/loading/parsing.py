"""Parses the texts of rule documents, and reports every fault in all of them at once."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from tailplane.facts.errors import BadInput
from tailplane.rules.documents import NARROWINGS, ROOT, WORK_KINDS, Document, Narrowing, Root, Rules, WorkKind
from tailplane.rules.loading.agreement import Agreement
from tailplane.rules.loading.problems import Problem, Problems
from tailplane.rules.loading.reading import Source
from tailplane.rules.values import NAME, NAME_RULE

Shape = TypeVar("Shape", bound=Document)


def parse_rules(texts: Mapping[str, str], versions: Mapping[str, int] = {}) -> Rules:
    """Keys are `root` and `work-kinds/NAME`. Any `narrowings/NAME` is checked against the rules, and not kept."""
    root = _source(texts.get(ROOT, ""), file_of(ROOT), Root)
    if ROOT not in texts:
        root.problems = [Problem(file_of(ROOT), 1, "The file is missing: `tailplane rules init` writes one.")]
    kinds, narrowings = _sources(texts, WORK_KINDS, WorkKind), _sources(texts, NARROWINGS, Narrowing)
    Agreement(root, kinds).check()
    sound = {name: source.document for name, source in kinds.items() if source.document}
    _check_clashes(narrowings, root.document or Root(), sound)
    _refuse(texts, [root, *kinds.values(), *narrowings.values()])
    return Rules(root=root.checked(), work_kinds=sound, versions=dict(versions))


def check_document(name: str, text: str) -> None:
    """Check root or one work kind alone. `parse_rules` checks that documents agree with each other."""
    if name != ROOT and not (name.startswith(WORK_KINDS) and NAME.fullmatch(name.removeprefix(WORK_KINDS))):
        raise BadInput(f"Name the document root or work-kinds/NAME, where {NAME_RULE}.")
    shape: type[Document] = Root if name == ROOT else WorkKind
    _refuse([name], [_source(text, file_of(name), shape)])


def parse_narrowing(text: str, file: str) -> Narrowing:
    return _source(text, file, Narrowing).checked()


def parse_narrowings(texts: Mapping[str, str], rules: Rules) -> dict[str, Narrowing]:
    """The `narrowings/NAME` among the texts, by name, checked against each other and these rules."""
    narrowings = _sources(texts, NARROWINGS, Narrowing)
    _check_clashes(narrowings, rules.root, rules.work_kinds)
    _refuse(texts, narrowings.values())
    return {name: source.checked() for name, source in narrowings.items()}


def file_of(key: str) -> str:
    return f"{key}.yaml"


def _sources(texts: Mapping[str, str], folder: str, shape: type[Shape]) -> dict[str, Source[Shape]]:
    keys = sorted(key for key in texts if key.startswith(folder))
    return {key.removeprefix(folder): _source(texts[key], file_of(key), shape) for key in keys}


def _source(text: str, file: str, shape: type[Shape]) -> Source[Shape]:
    source = Source(text, file, shape)
    for path, message in source.document.faults() if source.document else ():
        if not source.dropped(path):
            source.complain(path, message)
    return source


def _check_clashes(narrowings: Mapping[str, Source[Narrowing]], root: Root, kinds: Mapping[str, WorkKind]) -> None:
    declared = {name: f"The work kind {key}" for key, kind in kinds.items() for name in kind.obligations}
    declared |= dict.fromkeys(root.obligations, "Root")
    for key, source in narrowings.items():
        for name in source.document.obligations if source.document else ():
            if name in declared:
                message = f"{declared[name]} also declares the obligation `{name}`: rename this one."
                source.complain(("obligations", name), message)
            declared.setdefault(name, f"The narrowing {key}")


def _refuse(keys: Iterable[str], sources: Iterable[Source[Any]]) -> None:
    problems = {problem for source in sources for problem in source.problems}
    for key in keys:
        folder, _, name = key.partition("/")
        if key != ROOT and f"{folder}/" not in (WORK_KINDS, NARROWINGS):
            problems.add(Problem(file_of(key), 1, "This is no rule document: name it root or work-kinds/NAME."))
        elif key != ROOT and not NAME.fullmatch(name):
            problems.add(Problem(file_of(key), 1, f"Rename the file, as {NAME_RULE}."))
    if problems:
        raise Problems(sorted(problems))
