"""Makes untrusted text inert where it is shown, and cuts Markdown to a forge's limit with its escapes intact."""

import re
import unicodedata

# Control characters, and the marks that reorder text, but not tab or newline.
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|~&$]")
# A forge acts on these in prose, escaped or not, and leaves them alone in code.
FORGE_ACTS_ON = re.compile(r"(\S{0,200}(?:@[\w.]|[#!]\d|GH-\d|://|www\.)\S*|^[^\w\s`]\S*|`[^`]+`)", re.IGNORECASE)
_NOT_PLAIN = re.compile(r"[^\t\n -~]")
# Controls, formatting marks, private and unassigned characters, and every space but the plain one.
_UNSEEN_CATEGORIES = ("C", "Z")
# Letters, marks and symbols that are drawn as nothing: fillers, joiners, variation selectors and blank Braille.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
CUT = "\n\n_Cut short to fit._"
_FOLD, _FOLD_END = "<details>", "</details>"
_FENCE = re.compile(r"( *`{3,})[^`]*")


def spelt_out(text: str) -> str:
    """For text under review: what would act on a terminal, reorder a line or not show at all becomes an escape."""
    return _NOT_PLAIN.sub(lambda found: _visible(found[0]), text)


def _visible(char: str) -> str:
    unseen = unicodedata.category(char).startswith(_UNSEEN_CATEGORIES) or _BLANK.match(char)
    return char.encode("unicode_escape").decode() if unseen else char


def printable(text: str) -> str:
    return UNPRINTABLE.sub("", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def code_span(text: str) -> str:
    text = one_line(text)
    ticks = _longer_than_any_in(text, at_least=1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def code_block(text: str, language: str = "text") -> str:
    text = printable(text)
    fence = _longer_than_any_in(text, at_least=3)
    block = f"{fence}{language}\n{text}\n{fence}"
    # Bots, and GitLab versions that end a block at any three backticks, obey a line that starts with a slash.
    # Markdown takes the fence's own indent off each line, so the block looks the same.
    return " " + block.replace("\n", "\n ") if "\n/" in block else block


def fold(title: str, markdown: str) -> str:
    """`title` is tailplane's own text."""
    return f"{_FOLD}\n<summary>{title}</summary>\n\n{markdown}\n\n{_FOLD_END}"


def markdown_text(text: str) -> str:
    """One paragraph that cannot format, link, mention anyone, close an issue or run a slash command."""
    pieces = FORGE_ACTS_ON.split(one_line(text))
    shown = [
        code_span(piece.strip("`") or piece) if index % 2 else MARKDOWN_SYNTAX.sub(r"\\\g<0>", piece)
        for index, piece in enumerate(pieces)
    ]
    # Two spans that touch would fuse their backticks, and the text between them would come out as prose.
    return "".join(piece or (" " if 0 < index < len(shown) - 1 else "") for index, piece in enumerate(shown))


def _longer_than_any_in(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def fit_markdown(markdown: str, most_bytes: int) -> str:
    """Cut Markdown between lines, since half a code span is no longer code, and close any block left open.

    A fold that does not fit goes whole: left open, it would hide all that follows.
    """
    if len(markdown.encode()) <= most_bytes:
        return markdown
    kept: list[str] = []
    room, fence, open_fold = most_bytes - len(CUT), "", None
    for line in markdown.split("\n"):
        if fence:
            after = "" if line.strip() == fence.strip() else fence
        else:
            after = opening[1] if (opening := _FENCE.fullmatch(line)) else ""
        room -= len(line.encode()) + 1
        if room < len(after):
            break
        if not fence and line in (_FOLD, _FOLD_END):
            open_fold = len(kept) if line == _FOLD else None
        kept.append(line)
        fence = after
    return "\n".join([*kept, fence] if open_fold is None else kept[:open_fold]).rstrip() + CUT
