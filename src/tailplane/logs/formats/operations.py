"""Tools that change a repository or a deployment: git, Terraform and Helm."""

from collections.abc import Iterator

from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.sighting import Rule, Sighting, apply_rules
from tailplane.logs.sightings.thin import with_detail

_RULES = (
    Rule("git", "config", "CONFLICT (", r"CONFLICT \([\w/ -]+\): (?:Merge conflict in (?P<path>.+)|.+)", firm=False),
    Rule("git", "config", "rejected]", r"! \[(?:remote )?rejected\] .+", firm=False),
    Rule(
        "git",
        "config",
        "fatal: ",
        r"fatal: (?:Remote branch \S+ not found|couldn't find remote ref|repository '.+' not found).*",
        firm=False,
    ),
    Rule("helm", "config", " FAILED: ", r"Error: (?:UPGRADE|INSTALLATION) FAILED: .+"),
    Rule("helm", "lint", "[ERROR] ", r"\[ERROR\] (?P<message>(?:templates/\S*|Chart\.yaml|values\.yaml): .+)"),
)
_GAVE_UP = r"error: (?:could not apply|Failed to merge in|failed to push)|Automatic merge failed"
_REFUSAL = r"remote: (?:error: |GitLab: |- )(?!See |Trace: )(\S.*)"
_IN_BOX = r"│(?:\s+(.*))?$"
_NOT_PROSE = r"(?:with \S+,|on \S+ line \d+.*|\d+: .*|[├│].*)$"


def read(page: Page) -> Iterator[Sighting]:
    for sighting in apply_rules(page, _RULES):
        at = sighting.at
        if sighting.message.startswith("CONFLICT"):
            yield sighting._replace(rule="conflict", firm=page.first(_GAVE_UP, range(at, at + 30)) is not None)
        elif sighting.message.startswith("! "):
            yield _rejected_push(page, sighting)
        else:
            yield sighting
    yield from _terraform(page)


def _rejected_push(page: Page, sighting: Sighting) -> Sighting:
    """git's own line is the same whatever the remote objects to, so the remote's reason is the message."""
    told = with_detail(page, sighting, _REFUSAL, range(sighting.at - 10, sighting.at), 2)
    return told._replace(message=page.text(told.also[0])) if told.also else told


def _terraform(page: Page) -> Iterator[Sighting]:
    """The box holds a title, the source that it is about, and a wrapped explanation."""
    for at, found in page.find("│ Error: ", r"│ (Error: .+)"):
        span = page.block(at, r"(?!│)", 40)
        if page.text(span.stop) != "╵" and page.text(at - 1) != "╷":
            continue
        prose: list[str] = []
        for _, line in page.matches(_IN_BOX, span[1:]):
            if prose and (not line[1] or line[1] == "Lock Info:"):
                break
            if line[1] and not compiled(_NOT_PROSE).match(line[1]):
                prose.append(line[1])
        places = tuple(f"{place[1]}:{place[2]}" for _, place in page.matches(r"│\s+on (\S+) line (\d+)", span))
        headline = f"{found[1].rstrip('.:')}: {' '.join(prose)}" if prose else found[1]
        yield Sighting("terraform", "config", page.text(at), at, span, locations=places, headline=headline)
