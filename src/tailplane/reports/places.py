"""The located places in Markdown, for a survey's finding and an agent's briefing."""

import re

from tailplane.facts.context import Located, Place
from tailplane.reports.escaping import code_span, markdown_text
from tailplane.reports.wording import shortened

_LONGEST_REASON = 160
_FILES_WITH_FUNCTIONS = 5
# Markdown gives this no meaning, and the text is also read raw, by agents and in a terminal.
_UNDERSCORE_IN_A_WORD = re.compile(r"(?<=[^\W_])\\_(?=[^\W_])")


def places_as_markdown(located: Located) -> str:
    sections = {
        "Files, best first": [line for rank, place in enumerate(located.files, 1) for line in _place(rank, place)],
        "Related tests": [f"- {code_span(path)}" for path in located.tests],
        "Recent commits": [f"- {one.id[:7]} {one.date[:10]} {_prose(one.subject)}" for one in located.commits],
    }
    return "\n\n".join("\n".join([f"{heading}:", "", *lines]) for heading, lines in sections.items() if lines)


def _place(rank: int, place: Place) -> list[str]:
    lines = [f"{rank}. {code_span(place.path)}: {_prose(*place.reasons)}"]
    for one in place.functions if rank <= _FILES_WITH_FUNCTIONS else ():
        where = f"    - {code_span(one.name)} at {code_span(f'{place.path}:{one.first}-{one.last}')}"
        lines.append(f"{where}: {_prose(*one.reasons)}" if one.reasons else where)
    return lines


def _prose(*reasons: str) -> str:
    text = "; ".join(markdown_text(shortened(reason, _LONGEST_REASON)) for reason in reasons)
    return _UNDERSCORE_IN_A_WORD.sub("_", text)
