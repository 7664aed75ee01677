"""A check that fails because files differ from what is committed. What the diff holds is never the cause."""

from collections.abc import Iterator, Sequence

from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.remedy import is_advice
from tailplane.logs.sightings.sighting import Sighting

DIRTY_TREE = "diff"

_STAT = r"\d+ files? changed(?:, \d+ (?:insertion|deletion)s?\([-+]\))+$"
_STAT_ROW = r"(\S+)(?: \([\w +-]+\))? +\| +(?:\d+|Bin)\b"
_STATUS_ROW = r"(?:(?:[MADR]M?|\?\?)[ \t]{1,2}|(?:modified|deleted|new file): +)([\w.@][^\s:]*[./][^\s:]*)$"
_DIFF_LINE = (
    r"[-+ \t\\]|$|@@ |diff |index \w+\.\.|(?:new|deleted|old) (?:file )?mode |(?:dis)?similarity |rename |Binary files "
    r"|Only in "
)
_STATUS_NOTE = r"\(use \"git |Untracked files:|Changes (?:not staged|to be)|(?:no changes|nothing) added to commit|$"
_GOFMT = r".*\b(?:gofmt|gofumpt|goimports)\b.* -\w*l"
_EXPLAINS = (
    r"(?i)out[ -]of[ -](?:date|sync)|up[ -]to[ -]date|outdated|\bstale\b|\bdirty\b|uncommitted|unstaged|not clean"
    r"|\bre-?(?:generate|build|run)\b|(?:not|n't|in|un|mis)[\w ]{0,12}formatted|\bplease\b|\bforg[eo]t|\bdiffers?\b"
    r"|\b(?:files?|changes|differences?|diff)\b.{0,30}\b(?:changed|modified|detected|found|shown)\b"
    r"|\b(?:found|detected|unexpected) (?:\w+ )?(?:changes|diff)|\brun [`'\"]?(?:make|go|npm|yarn|pnpm|cargo|\./)"
    r"|\bcommit (?:the|them|it)\b|\bnot tidy"
)
_NOT_SAID = r"[$+>] |\+\+ |Run |echo |shell: |if |Your branch |\(use \"git|[A-Z_]+: /|(?i:.*already up.to.date)"
_FAILS = (
    r"(?:Error: )?Process completed with exit code [1-9]|The command .* exited with [1-9]|ERROR: Job failed"
    r"|g?make(?:\[\d+\])?: \*\*\*|\++ exit [1-9]|Exited with code"
    r"|.*(?:script returned|exited with) (?:exit )?code '?[1-9]"
    r"|error Command failed|npm (?:ERR!|error) |\W*ELIFECYCLE"
)
_NEAR = 8
_NAMED = 3


def read(page: Page) -> Iterator[Sighting]:
    """Only changes that the step fails right after count, since a passing script may print a diff too."""
    listings = [*_diffs(page), *_stats(page), *_statuses(page), *_gofmt(page)]
    if not listings:
        return
    span, files = max(listings, key=lambda each: (each[0].stop, len(each[0])))
    after = range(span.stop, min(span.stop + _NEAR, len(page)))
    end = page.first(_FAILS, after)
    start = span.start
    for earlier, named in sorted(listings, key=lambda each: -each[0].stop):
        if earlier.start < start <= earlier.stop + _NEAR:
            start, files = earlier.start, [*named, *files]
    around = [*range(span.stop, after.stop if end is None else end), *range(start - 1, max(start - _NEAR, 0) - 1, -1)]
    said = [at for at in around if compiled(_EXPLAINS).search(page.text(at)) and not _is_echo(page, at)]
    is_last = end is not None or not any(map(page.text, range(after.stop if said else span.stop, len(page))))
    if files and is_last and (said or end is None or not any(map(page.text, range(span.stop, end)))):
        yield _report(page, range(start, span.stop), list(dict.fromkeys(files)), said)


def some_of(files: Sequence[str]) -> str:
    """The first few names, and how many are left out."""
    rest = len(files) - _NAMED
    return ", ".join(files[:_NAMED]) + (f" and {rest} more" if rest > 0 else "")


def _is_echo(page: Page, at: int) -> bool:
    return compiled(_NOT_SAID).match(page.text(at)) is not None


def _report(page: Page, span: range, files: list[str], said: list[int]) -> Sighting:
    total = page.first(_STAT, span[::-1][:2])
    changed = f"{'Files differ' if total is None else page.text(total)}: {some_of(files)}"
    if not said:
        at = span.start if total is None else total
        return Sighting(DIRTY_TREE, "lint", changed, at, span, locations=tuple(files[:20]))
    at = next((at for at in said if not is_advice(page.text(at))), said[0])
    message = page.text(at)
    if is_advice(message):
        headline = f"{changed}. {message}"
    elif any(name in message for name in files):
        headline = message
    else:
        # The files come first where a long explanation would push them out of sight.
        words = message.rstrip(":")
        headline = f"{words} ({some_of(files)})" if len(words) < 160 else f"{changed}. {words}"
    whole = range(min(span.start, *said), max(span.stop, max(said) + 1))
    return Sighting(DIRTY_TREE, "lint", message, at, whole, also=(span.start,), headline=headline)


def _diffs(page: Page) -> Iterator[tuple[range, list[str]]]:
    heads = [at for at, _ in page.find("diff --git ", r"diff --git ")]
    heads += [at - 1 for at, _ in page.find("+++ ", r"\+\+\+ \S*[./]") if page.text(at - 1).startswith("--- ")]
    is_part, stop = compiled(_DIFF_LINE).match, 0
    for start in sorted(heads):
        # A test runner indents the diff of an assertion.
        if start < stop or page.texts[start][:1].isspace():
            continue
        stop = start + 1
        while stop < len(page) and is_part(page.texts[stop]) and not page.texts[stop].startswith("+ exit "):
            stop += 1
        span = range(start, stop)
        named = [found[1] for _, found in page.matches(r"diff --git \S+ (?:\w/)?(\S+)$", span)]
        yield (
            span,
            named or [found[1] for _, found in page.matches(r"--- (?:a/)?(?=\S*[./])(\S+?)(?:\.orig)?(?:\s|$)", span)],
        )


def _stats(page: Page) -> Iterator[tuple[range, list[str]]]:
    for total, _ in page.find(" changed, ", _STAT):
        start = total
        while compiled(_STAT_ROW).match(page.text(start - 1)):
            start -= 1
        # A pull or a merge prints the same table.
        if not page.text(start - 1).startswith(("Fast-forward", "Merge made")):
            yield range(start, total + 1), [found[1] for _, found in page.matches(_STAT_ROW, range(start, total))]


def _statuses(page: Page) -> Iterator[tuple[range, list[str]]]:
    words = ("M ", "M\t", "?? ", "D ", "modified: ", "deleted: ", "new file: ")
    stop = 0
    for start in sorted({at for word in words for at, _ in page.find(word, _STATUS_ROW)}):
        if start >= stop:
            span = page.block(start, rf"(?!{_STATUS_ROW}|{_STATUS_NOTE}|\S+[./]\S*$)", len(page))
            stop = span.stop
            yield span, [found[1] for _, found in page.matches(_STATUS_ROW, span)]


def _gofmt(page: Page) -> Iterator[tuple[range, list[str]]]:
    """`gofmt -l` prints nothing but the names of the files that it would change."""
    if any(True for word in ("gofmt", "gofumpt", "goimports") for _ in page.find(word, _GOFMT)):
        stop = 0
        for start, _ in page.find(".go", r"[\w./-]+\.go$"):
            if start >= stop:
                span = page.block(start, r"(?![\w./-]+\.go$)", len(page))
                stop = span.stop
                yield span, [page.text(at) for at in span]
