"""The evidence that a ticket is about each file: a number for each signal, and the reason in words."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from tailplane.code import git
from tailplane.code.program import git_output
from tailplane.facts.context import RecentCommit
from tailplane.locate.cache import Cache
from tailplane.locate.index import GENERATED, LENGTH, Field, Postings, Term, Vector, search
from tailplane.locate.mentions import mentions
from tailplane.locate.objects import File
from tailplane.locate.roles import module_of
from tailplane.locate.ticket import Ticket
from tailplane.locate.words import stems_of

COMMITS_READ = 300
COMMITS_SEARCHED = 5000
_COMMITS_SHOWN = 5
# A commit of more files than this says nothing of any one of them.
_SWEEPING = 15
_LOG = ("-c", "log.follow=false", "-c", "log.showRoot=false", "log", "--no-show-signature", "--no-color", "--no-merges")


class Signals:
    def __init__(self, root: Path, files: Sequence[File], ticket: Ticket, cache: Cache) -> None:
        self.ticket = ticket
        self.values: defaultdict[str, Vector] = defaultdict(lambda: np.zeros(len(files)))
        self.said: defaultdict[int, dict[str, str]] = defaultdict(dict)
        self._found = search(root, files, _terms(ticket), cache)
        generated = set(self._holders(GENERATED))
        self.files = [file._replace(role="generated") if n in generated else file for n, file in enumerate(files)]
        source = np.array([file.role == "source" for file in self.files])
        # Rarity and scale are judged among the source files, so that a large manual or suite does not shift them.
        self._main = source if source.any() else ~source
        self._count = int(self._main.sum())
        length = np.ones(len(files))
        if lengths := self._found.get(LENGTH):
            length[lengths.files] += lengths.counts
        self._damping = 1.2 * (0.25 + 0.75 * length / length[self._main].mean())
        self.values["size"] = np.log(length.clip(20, 20_000)) / 5
        self._rarity = {term: self._idf(int(self._main[found.files].sum())) for term, found in self._found.items()}
        self.mentions = mentions(ticket.text, self.files)
        self._words()
        self._path_words()
        self._definitions()
        self._quotes()
        self._mentioned()

    def rarity(self, stem: str) -> float:
        return self._rarity.get((Field.WORD, stem.encode()), 0.0)

    def note(self, signal: str, file: int, value: float, reason: str) -> None:
        if value > self.values[signal][file]:
            self.values[signal][file] = value
            self.said[file][signal] = reason

    def shared_words(self, file: int) -> list[str]:
        """The stems that this file shares with the ticket, the most distinctive first."""
        worth = {
            stem: self.rarity(stem) * (1 + math.log(count) + 2 * (stem in self.ticket.title_words))
            for stem, count in self.ticket.words.items()
            if (found := self._found.get((Field.WORD, stem.encode()))) and file in found.files
        }
        return sorted(worth, key=lambda stem: -worth[stem])

    def _holders(self, term: Term) -> list[int]:
        return self._found[term].files.tolist() if term in self._found else []

    def _idf(self, holders: int) -> float:
        return math.log(1 + (self._count - holders + 0.5) / (holders + 0.5))

    def _scaled(self, scores: Vector, floor: float) -> Vector:
        """Scale the scores so that the best source file has 1, unless even its score is under `floor`."""
        return (scores / max(float(scores[self._main].max()), floor)).clip(max=1.3)

    def _bm25(self, field: Field, query: Mapping[str, int], saturation: float = 1) -> Vector:
        """Each file's BM25 score. A higher `saturation` raises k1, so that a word's repeats count for more."""
        scores = np.zeros(len(self.files))
        for word, count in query.items():
            found: Postings | None = self._found.get(term := (field, word.encode()))
            if found:
                saturated = found.counts / (found.counts + saturation * self._damping[found.files])
                scores[found.files] += (1 + math.log(count)) * self._rarity[term] * saturated
        return self._scaled(scores, self._idf(1) / 2 / saturation)

    def _words(self) -> None:
        ticket = self.ticket
        self.values["words"] = self._bm25(Field.WORD, ticket.words)
        self.values["title words"] = self._bm25(Field.WORD, ticket.title_words)
        self.values["prose words"] = self._bm25(Field.WORD, ticket.prose_words)
        self.values["identifiers"] = self._bm25(Field.NAME, {name.lower().decode(): 1 for name in ticket.names})
        self.values["repeated title words"] = self._bm25(Field.WORD, ticket.title_words, 6)
        self.values["repeated words"] = self._bm25(Field.WORD, ticket.words, 6)
        in_prose = {name.lower().decode(): 1 for name in ticket.prose_names}
        self.values["prose identifiers"] = self._bm25(Field.NAME, in_prose, 2)
        self.values["title words in definitions"] = self._bm25(Field.DEFINED_WORD, ticket.title_words)
        self.values["words in definitions"] = self._bm25(Field.DEFINED_WORD, ticket.prose_words)

    def _path_words(self) -> None:
        modules = [module_of(file.path) for file in self.files]
        words = {part: frozenset(stems_of(part)) for part in {part for parts in modules for part in parts}}
        in_paths = [frozenset[str]().union(*map(words.__getitem__, parts)) for parts in modules]
        spread = Counter(stem for number in np.flatnonzero(self._main).tolist() for stem in in_paths[number])
        for where, query in (("title", self.ticket.title_words), ("text", self.ticket.words)):
            worth = {stem: self._idf(spread[stem]) / self._idf(0) for stem in query}
            asked = frozenset(worth)
            for number, parts in enumerate(modules):
                if not (shared := sorted(in_paths[number] & asked)):
                    continue
                reason = f"its path has the ticket's words: {', '.join(self.ticket.spelling.get(s, s) for s in shared)}"
                name = words[parts[-1]]
                self.note(f"path in {where}", number, min(sum(map(worth.__getitem__, shared)), 2) / 2, reason)
                if where == "title" and (named := [worth[stem] for stem in shared if stem in name]):
                    self.note("name in title", number, max(named) * len(named) / len(name), reason)

    def _definitions(self) -> None:
        ticket = self.ticket
        worth: defaultdict[int, dict[bytes, float]] = defaultdict(dict)
        for name, sureness in ticket.names.items():
            holders = self._holders((Field.DEFINED, name))
            for file in holders if len(holders) <= 20 else ():
                worth[file][name] = sureness / len(holders) ** 0.7
        for file, names in worth.items():
            best = sorted(names, key=lambda name: -names[name] * (1 + (name in ticket.title_names)))
            reason = "defines " + ", ".join(f"`{name.decode()}`" for name in best[:4])
            for where, among in (("text", ticket.names), ("title", ticket.title_names), ("prose", ticket.prose_names)):
                total = sum(value for name, value in names.items() if name in among)
                self.note(f"defines a name in {where}", file, math.log1p(total), reason)

    def _quotes(self) -> None:
        lines: defaultdict[int, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        for phrase, line in self.ticket.phrases.items():
            holders = self._holders((Field.PHRASE, phrase))
            for file in holders if len(holders) <= 5 else ():
                lines[file][line] += 1 / len(holders)
        for file, worth in lines.items():
            line = max(worth, key=worth.__getitem__)
            if worth[line] > 1:
                shown = line if len(line) <= 100 else f"{line[:99]}…"
                self.note("quoted text", file, min(worth[line], 3) / 3, f'has text that is quoted in "{shown}"')

    def _mentioned(self) -> None:
        depth: dict[int, int] = {}
        for file, how, strength, said, line in self.mentions:
            at = f" at line {line}" if line else ""
            if how == "frame":
                self.note("frame", file, strength, f"in a stack trace or message{at}")
                if strength > 0.3 and self.files[file].role == "source" and file not in depth:
                    depth[file] = len(depth)
                    self.note("inner frame", file, strength / len(depth), self.said[file]["frame"])
            else:
                self.note(how, file, strength, f"linked{at}" if how == "link" else f"named as `{said[-100:]}`")


def note_history(root: Path, commit: str, signals: Signals) -> None:
    """Credit the files of recent commits that the ticket names, or whose subject is like its title."""
    shape = ("--encoding=UTF-8", "--format=%x00%x00%x00%H %s", "--name-only", "--no-renames", "-z")
    printed = git_output(root, *_LOG, f"-{COMMITS_READ}", *shape, commit, "--").text
    numbers = {file.path: number for number, file in enumerate(signals.files)}
    title = {stem: signals.rarity(stem) for stem in signals.ticket.title_words}
    named = {name[:7].decode(errors="replace") for name in signals.ticket.names if len(name) >= 7}
    for entry in filter(None, printed.split("\0\0\0")):
        header, *paths = entry.strip("\0").split("\0")
        said = f'changed by {header[:10]}, "{header.partition(" ")[2][:80]}"'
        shared = sorted(title.keys() & stems_of(header.partition(" ")[2]))
        likeness = sum(title[stem] for stem in shared) / (sum(title.values()) or 1) if len(shared) > 1 else 0
        for path in paths if len(paths) <= _SWEEPING else ():
            if (file := numbers.get(path.removeprefix("\n"))) is not None:
                signals.note("similar commit", file, likeness, said)
                signals.note("named commit", file, header[:7] in named, f"{said}, which the ticket names")


def recent_commits(root: Path, commit: str, paths: Sequence[str]) -> tuple[RecentCommit, ...]:
    shape = ("--encoding=UTF-8", f"--format={git.LOG_FORMAT}")
    # Without an end, git would walk the whole history for a file that has few commits.
    end = git_output(root, "rev-list", "-1", f"--skip={COMMITS_SEARCHED}", commit, "--").text.split()
    printed = git_output(root, *_LOG, f"-{_COMMITS_SHOWN}", *shape, commit, "--not", *end, "--", *paths).text
    return tuple(
        RecentCommit(id=made.id, date=made.date, author=made.author, subject=made.subject)
        for made in git.commits(printed)
    )


def _terms(ticket: Ticket) -> list[Term]:
    return [
        LENGTH,
        GENERATED,
        *((field, stem.encode()) for stem in ticket.words for field in (Field.WORD, Field.DEFINED_WORD)),
        *((Field.NAME, name.lower()) for name in ticket.names),
        *((Field.DEFINED, name) for name in ticket.names),
        *((Field.PHRASE, phrase) for phrase in ticket.phrases),
    ]
