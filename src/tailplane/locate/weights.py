"""What each signal is worth."""

import re

from tailplane.locate.roles import Role

# Fitted by benchmarks/accuracy/locate_fit.py.
FITTED = {
    "words": 1.82,
    "title words": 0.89,
    "prose words": 0.76,
    "identifiers": 0.63,
    "title words in definitions": 0.74,
    "words in definitions": 0.77,
    "path in title": 1.02,
    "path in text": 0.99,
    "name in title": 0.71,
    "defines a name in text": 0.3,
    "defines a name in title": 0.63,
    "defines a name in prose": 0.36,
    "quoted text": 1.19,
    "link": 3.09,
    "path": 1.88,
    "module": 0.8,
    "frame": 0.97,
    "inner frame": 1.43,
    "size": 1.07,
    "best function": 0.84,
    "best function for title": 0.78,
    "repeated title words": 0.85,
    "repeated words": 0.8,
    "prose identifiers": 0.59,
    "best function name": 0.82,
    "word pairs": 0.87,
    "imported": 0.29,
    "likeliest function": 0.89,
    "branching": 1.11,
    "type in title": 1.01,
    "matching test": 1.17,
}

# Set by judgement: the labelled issues have no history, and their fixes are all in source files.
WEIGHTS = FITTED | {"similar commit": 1.5, "named commit": 2.5}
PENALTIES: dict[Role, float] = {
    "source": 0,
    "config": 3,
    "docs": 6,
    "test": 6,
    "example": 6,
    "vendored": 5,
    "generated": 6,
    "asset": 6,
}
# A file that declares what another implements is changed less often than that one.
DECLARATIONS = {".d.ts": 3.0, ".d.cts": 3.0, ".d.mts": 3.0, ".pyi": 2.0, ".h": 0.5, ".hpp": 0.5}
_ABOUT: dict[Role, str] = {
    "docs": r"^\W*doc(?:s|umentation)?[]:)]|\breadme\b|\b(?:in|update|fix) (?:\w+ ){0,2}(?:docs|documentation)\b",
    "test": r"\bflaky\b|^\W*tests?[]:)]|\b(?:add|missing|more) (?:\w+ )?tests\b",
    "example": r"^\W*examples?[]:)]|\b(?:example|demo|benchmark) (?:is broken|fails|does)",
    "config": r"^\W*(?:bump\b|(?:ci|deps)[]:)])|\b(?:dockerfile|makefile|cmakelists)\b",
    "vendored": r"\bvendored\b",
}
# In place of its penalty, a role gets a bonus when the title is about it.
BONUS = 3
TITLES_ABOUT: dict[Role, re.Pattern[str]] = {
    role: re.compile(pattern, re.IGNORECASE) for role, pattern in _ABOUT.items()
}
