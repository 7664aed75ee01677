"""The shell, git and the runner itself."""

from collections.abc import Iterator

from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import PATH
from tailplane.logs.sightings.sighting import Rule, Sighting, apply_rules

_SCRIPT = r"(?:(?P<path>\S+): (?:line )?(?P<line>\d+): |\S*sh: )"
_COULD_NOT_RUN = (
    r"g?make\S*: \*\*\* .* Error 12[67]$|.*(?:exit (?:code|status)|exited with|non-zero code):? (?:12[67]|9009)\b"
)
_RULES = (
    Rule("runner", "resource", "o space left on device", r"(?!.*(?i:warn)).*", firm=False),
    Rule("runner", "config", "Unable to resolve action", r"(?:Error: )?Unable to resolve action.*"),
    Rule("runner", "config", "Input required and", r"(?:Error: )*Input required and not supplied.*"),
    Rule("runner", "permission", "not accessible by", r".*Resource not accessible by.*", firm=False),
    Rule(
        "git",
        "permission",
        "ermission ",
        r"(?:remote: |ERROR: )?Permission to .* denied.*|\S+ Permission denied \(publickey.*",
        firm=False,
    ),
    Rule("shellcheck", "lint", "[SC", rf"(?P<path>{PATH}):(?P<line>\d+):\d+: \w+: (?P<message>.+ \[(?P<rule>SC\d+)\])"),
    Rule("shell", "config", "not found", rf"{_SCRIPT}(?P<message>\S+ (?:command )?not found)$", firm=False),
    Rule(
        "shell",
        "config",
        "not recognized as",
        r".+ is not recognized as (?:an internal|(?:the|a) name of).*",
        firm=False,
    ),
    Rule("shell", "config", "currently not installed", r"The program '.+' is currently not installed.*", firm=False),
    Rule("shell", "config", "env: ", r"(?:/usr/bin/)?env: .+: No such file or directory$", firm=False),
    Rule("shell", "config", "unbound variable", rf"{_SCRIPT}(?P<message>.+ unbound variable)$", firm=False),
    Rule("shell", "config", "No such file", rf"{_SCRIPT}(?P<message>.+ No such file or directory)$", firm=False),
    Rule("shell", "config", "syntax error", rf"{_SCRIPT}(?P<message>syntax error.+)", firm=False),
    Rule("shell", "permission", "Permission denied", rf"{_SCRIPT}(?P<message>.+ Permission denied)$", firm=False),
)


def read(page: Page) -> Iterator[Sighting]:
    for sighting in apply_rules(page, _RULES):
        # A step runs from a script that the runner wrote, which is nowhere in the repository.
        own = compiled(r"(?!.*(?:_temp|\.travis)[/\\]|/(?:usr/)?bin/|(?:ba)?sh:)").match
        firm = sighting.firm or (sighting.tool == "shell" and _stopped_the_build(page, sighting.at))
        yield sighting._replace(locations=tuple(filter(own, sighting.locations)), firm=firm)


def _stopped_the_build(page: Page, at: int) -> bool:
    """Scripts survive many a missing command. Ninja's heading or the shell's own exit status shows when one did not."""
    is_ninjas = page.text(at - 2).startswith("FAILED: ") and page.has("ninja: ")
    # Windows wraps its message, and the program that called the shell adds a line.
    below = range(at + 1, at + (4 if "recognized" in page.text(at) else 2))
    return is_ninjas or page.first(_COULD_NOT_RUN, below) is not None
