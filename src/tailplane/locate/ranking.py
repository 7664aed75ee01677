"""Scores every file from the index, reads the best of them closely, and says why each is there."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from tailplane.code.checkout import check_folders, from_root
from tailplane.code.git import GitRepository
from tailplane.code.partial_clones import Fetcher
from tailplane.code.program import git_output
from tailplane.facts.context import Located, Place
from tailplane.facts.errors import BadInput
from tailplane.locate.cache import Cache
from tailplane.locate.functions import Scored, defines_a_type_in_the_title, ranked_functions, shared_pairs, words_reason
from tailplane.locate.index import Vector
from tailplane.locate.objects import contents, files_at
from tailplane.locate.outline import branching
from tailplane.locate.related import imported_names, is_imported, note_matching_tests, related_tests
from tailplane.locate.signals import COMMITS_SEARCHED, Signals, note_history, recent_commits
from tailplane.locate.ticket import read_ticket
from tailplane.locate.weights import BONUS, DECLARATIONS, PENALTIES, TITLES_ABOUT, WEIGHTS

READ_CLOSELY = 15
_BEST = 3


def locate(
    root: Path,
    commit: str,
    text: str,
    cache: Path,
    *,
    paths: Sequence[str] = (),
    top: int = 10,
    visible: Callable[[str], bool] = lambda _: True,
) -> Located:
    """Rank the files for a ticket. One outside `paths`, or not `visible`, is neither read nor named."""
    if not text.strip():
        raise BadInput("The work item is empty: describe the problem or the change.")
    commit = GitRepository(root, commit).commit
    root = root / git_output(root, "rev-parse", "--show-cdup").text.strip()
    fetcher = Fetcher(root)
    # One more, as a commit is compared with its parent.
    fetcher.fetch_trees(f"--max-count={COMMITS_SEARCHED + 1}", commit)
    folders = from_root(root.resolve(), paths)
    check_folders(root, commit, folders, visible)
    files = [file for file in files_at(root, commit, () if "." in folders else folders) if visible(file.path)]
    if not files:
        return Located(files=())
    fetcher.fetch_blobs(file.blob for file in files if file.role != "asset")
    signals = Signals(root, files, read_ticket(text), Cache(cache))
    note_history(root, commit, signals)
    functions = read_closely(root, signals, max(top, READ_CLOSELY))
    scores = score(signals)
    order = sorted(functions, key=lambda file: -scores[file])[: max(top, 0)]
    if not order:
        return Located(files=())
    return Located(
        files=tuple(_place(signals, file, float(scores[file]), functions[file]) for file in order),
        tests=related_tests(signals, order[:_BEST]),
        commits=recent_commits(root, commit, [files[file].path for file in order[:_BEST]]),
    )


def score(signals: Signals) -> Vector:
    total = -penalties(signals)
    for name, weight in WEIGHTS.items():
        total += weight * signals.values[name]
    return total


def penalties(signals: Signals) -> Vector:
    title = signals.ticket.text.partition("\n")[0]
    about = {role for role, pattern in TITLES_ABOUT.items() if pattern.search(title)}
    by_role = np.array([-BONUS if file.role in about else PENALTIES[file.role] for file in signals.files], float)
    suffixes = tuple(DECLARATIONS)
    for number, file in enumerate(signals.files):
        if file.path.endswith(suffixes):
            by_role[number] += next(cost for suffix, cost in DECLARATIONS.items() if file.path.endswith(suffix))
    for mention in signals.mentions:
        if mention.how != "module" and mention.strength == 1 and mention.said in title:
            by_role[mention.file] = min(by_role[mention.file], 0)
    return by_role


def read_closely(root: Path, signals: Signals, count: int) -> dict[int, list[Scored]]:
    """Add the signals that need a file's text, for the best files so far, and return their functions."""
    matched = sum(values for name, values in signals.values.items() if name != "size")
    order = np.argsort(-score(signals), kind="stable")
    best: list[int] = order[np.asarray(matched)[order] > 0][:count].tolist()
    files = signals.files
    texts = dict(contents(root, [files[file].blob for file in best]))
    sources = {file: texts.get(files[file].blob, b"") for file in best}
    functions = {file: ranked_functions(signals, file, sources[file]) for file in best}
    measured = {file: _measures(signals, sources[file], functions[file]) for file in best}
    for file, measures in measured.items():
        for name, value in measures.items():
            signals.values[name][file] = value / (max(other[name] for other in measured.values()) or 1)
    note_matching_tests(signals, best)
    for file in best:
        signals.values["branching"][file] = branching(sources[file])
        signals.values["type in title"][file] = defines_a_type_in_the_title(signals, functions[file])
    for rank, importer in enumerate(best[:_BEST], 1):
        names = imported_names(sources[importer])
        for file in best:
            if file != importer and is_imported(files[file].path, names):
                signals.note("imported", file, 1 / rank, f"seems to be imported by {files[importer].path}")
    return functions


def redacted(located: Located, redact: Callable[[str], str]) -> Located:
    def safe(place: Place) -> Place:
        functions = [one.model_copy(update={"reasons": tuple(map(redact, one.reasons))}) for one in place.functions]
        return place.model_copy(update={"reasons": tuple(map(redact, place.reasons)), "functions": tuple(functions)})

    commits = [one.model_copy(update={"subject": redact(one.subject)}) for one in located.commits]
    return Located(files=tuple(map(safe, located.files)), tests=located.tests, commits=tuple(commits))


def _measures(signals: Signals, source: bytes, functions: list[Scored]) -> dict[str, float]:
    return {
        "best function": max((function.words for function in functions), default=0),
        "likeliest function": functions[0].score if functions else 0,
        "best function for title": max((function.title_words for function in functions), default=0),
        "best function name": max((function.title_name for function in functions), default=0),
        "word pairs": shared_pairs(signals, source),
    }


def _place(signals: Signals, file: int, total: float, functions: list[Scored]) -> Place:
    said = signals.said[file]
    functions = [found for found in functions if found.span.name]
    strongest = sorted(said, key=lambda name: -WEIGHTS[name] * signals.values[name][file])
    # One reason of each kind: several signals may word the same fact a little differently.
    kinds: dict[str, str] = {}
    for name in strongest:
        kinds.setdefault(said[name].split()[0], said[name])
    reasons = list(kinds.values())
    if shared := signals.shared_words(file):
        reasons.append(words_reason(signals, shared))
    return Place(
        path=signals.files[file].path,
        score=round(total, 2),
        reasons=tuple(reasons) or ("shares an identifier with the ticket",),
        functions=tuple(
            found.definition(signals) for found in functions[:_BEST] if found.score >= functions[0].score / 2
        ),
    )
