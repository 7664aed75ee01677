"""A report's failed test, told as the log's readers would tell it, so that both give one fingerprint."""

from tailplane.logs.formats import go, java, javascript, python, rust
from tailplane.logs.junit.reading import Case
from tailplane.logs.reading.terminal import strip_controls
from tailplane.logs.redaction import Redactor
from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import places
from tailplane.logs.sightings.sighting import Sighting

_KEPT_LINES = 200
_PYTEST_TEXT = r"(?m)^E {3}|^\S+\.py:\d+: "


def redacted(case: Case, redactor: Redactor) -> Case:
    return Case._make(_shown(field, redactor) if isinstance(field, str) else field for field in case)


def sighting_of(case: Case, redactor: Redactor) -> Sighting:
    case = redacted(case, redactor)
    test = _test_id(case)
    body = case.text.splitlines()
    body = body if len(body) <= 2 * _KEPT_LINES else body[:_KEPT_LINES] + body[-_KEPT_LINES:]
    page = Page.of(_as_printed(case, test, body))
    for read in (python.read, java.read, go.read, rust.read, javascript.read):
        if sighting := next((each for each in read(page) if each.test and not each.outline), None):
            return sighting._replace(test=test)
    page = Page.of([_message(case, test), *body])
    span = range(len(page))
    locations = places(page, span, deepest_last="Traceback (most" in case.text) or tuple(filter(None, [case.file]))
    return Sighting("junit", "test", page.text(0), 0, span, test, locations)


def _shown(text: str, redactor: Redactor) -> str:
    # XML cannot hold an escape character, so pytest spells it out.
    plain = strip_controls(text.replace("#x1B", "\x1b").encode()).decode(errors="replace")
    return redactor.redact(plain) if plain else ""


def _is_pytest(case: Case) -> bool:
    return case.suite == "pytest" or compiled(_PYTEST_TEXT).search(case.text) is not None


def _is_go(case: Case) -> bool:
    return case.classname == case.suite and compiled(r"(?:Test|Example|Fuzz)\S*$").match(case.name) is not None


def _test_id(case: Case) -> str:
    if _is_pytest(case):
        return _node_id(case)
    if _is_go(case) or "::" in case.name or case.name.strip().startswith(case.classname.strip()):
        return case.name.strip()
    return f"{case.classname}.{case.name}" if " " not in case.classname else f"{case.classname} {case.name}"


def _node_id(case: Case) -> str:
    """pytest joins folders, module and classes with dots. A module that cannot be collected has no class name."""
    parts = (case.classname or case.name).split(".")
    classes = next((at for at in range(len(parts), 0, -1) if not parts[at - 1][:1].isupper()), len(parts))
    path = "/".join(parts[:classes]) + ".py"
    return "::".join([path, *parts[classes:], case.name]) if case.classname else path


def _as_printed(case: Case, test: str, body: list[str]) -> list[str]:
    """The text under the heading that its tool prints, which is how the readers know a failed test."""
    if _is_pytest(case):
        title = test.partition("::")[2].replace("::", ".") or f"ERROR collecting {test}"
        return [f"___ {title} ___", *body, "=== summary ===", f"FAILED {test} - {_message(case, test)}"]
    if _is_go(case):
        return [f"--- FAIL: {test} (0s)", *(text for text in body if not text.lstrip().startswith(("=== ", "--- ")))]
    if "panicked at" in case.text:
        return [f"---- {test} stdout ----", *body]
    if compiled(r"\.(?:java|kt|scala|groovy):\d+\)").search(case.text):
        return [f"{test} -- Time elapsed: 0 s <<< FAILURE!", *body]
    if compiled(r"\.[cm]?[jt]sx?:\d+").search(case.text):
        return [f"  ● {test}", *body]
    return []


def _message(case: Case, test: str) -> str:
    stated = "" if case.message in ("Failed", "failed") else case.message
    first = (stated.strip() or case.text.strip()).partition("\n")[0]
    is_class = compiled(r"[\w.$\\]+(?:Error|Exception)").fullmatch(case.type)
    if is_class and not first.startswith(case.type):
        return f"{case.type}: {first}".removesuffix(": ")
    return first or f"{test} failed"
