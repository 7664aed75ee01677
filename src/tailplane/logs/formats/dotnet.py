""".NET: MSBuild, NuGet, dotnet test and dotnet format."""

from collections.abc import Iterator

from tailplane.logs.sightings.page import Page
from tailplane.logs.sightings.sighting import (
    RerunRecipe,
    Rule,
    Sighting,
    apply_rules,
    failed_test,
    message_at,
    with_values,
)
from tailplane.logs.sightings.thin import with_detail, with_test_name

_ERROR = r"(?P<path>[^(]+?)(?:\((?P<line>\d+)[\d,]*\))? ?: error "
_REST = r": .+?)(?: \[[^\]]+(?:proj|sln)[^\]]*\])?$"
_RULES = (
    Rule("dotnet", "dependency", "install or update .NET", r".*?(?P<message>You must install or update \.NET.*)", 5),
    Rule("dotnet", "dependency", "A compatible .NET SDK", r"A compatible \.NET SDK was not found.*", 4),
    Rule("dotnet test", "test", "test run was aborted", r"The active test run was aborted\. Reason: (?P<message>.+)"),
    Rule("csc", "compile", ": error ", rf"{_ERROR}(?P<message>(?:CS|FS|BC)\d+{_REST}"),
    Rule("nuget", "dependency", ": error NU", rf"{_ERROR}(?P<message>NU\d+{_REST}"),
    Rule(
        "analyzers", "lint", ": error ", rf"{_ERROR}(?P<message>(?P<rule>(?:CA|SA|IDE|S)\d+|WHITESPACE|IMPORTS){_REST}"
    ),
    Rule(
        "msbuild",
        "config",
        ": error ",
        rf"(?:MSBUILD : error |.+?: error )(?P<message>(?:MSB|NETSDK)\d+{_REST}",
        firm=False,
    ),
)
_FAILED = r"(?:Failed|X) (\w[\w.+]*)(\(.*\))?(?: \[[^\]]+\])?$"


def read(page: Page) -> Iterator[Sighting]:
    for sighting in apply_rules(page, _RULES):
        yield _missing_runtime(page, sighting) if sighting.tool == "dotnet" else sighting
    for label, _ in page.find("Error Message:", r"Error Message:$"):
        for head, found in page.matches(_FAILED, range(label - 1, label)):
            span = page.block(head, rf"{_FAILED}|(?:Passed|Failed|Skipped)[ !]", 60)
            at = page.first(r"\S", span[2:])
            rerun = RerunRecipe(
                "dotnet test",
                "dotnet test",
                ("--filter", f"FullyQualifiedName~{found[1]}"),
                r"\S+\.(?:sln|\w\wproj)|(?:-c|--configuration|-f|--framework) \S+",
            )
            message = (
                with_values(page, message_at(page, at, span), r"(?:Expected|Actual|But was): .+", span[3:])
                if at
                else ""
            )
            yield with_test_name(
                failed_test(page, "dotnet test", found[1] + (found[2] or ""), span, at, rerun, message)
            )


def _missing_runtime(page: Page, sighting: Sighting) -> Sighting:
    """Each program that needs the runtime says so in a line of its own, and all are one cause."""
    said = with_detail(page, sighting, r"((?:Framework|Requested SDK version): .+)", sighting.span)
    return said._replace(message=page.text(sighting.at), headline=said.shown, rule=said.shown)
