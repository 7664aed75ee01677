"""Which version changes could have caused a failure. Any doubt leaves a change out."""

import re
from collections.abc import Iterable, Sequence

from tailplane.facts.diagnosis import OUTSIDE, Failure, Line
from tailplane.logs.sightings.page import compiled
from tailplane.logs.versions.changes import VersionChange
from tailplane.logs.versions.toolchains import checker_bears, runtime_bears
from tailplane.logs.versions.trace import raising_frame, report_text

_SYSTEM_LIBRARY = r"GLIBC(?:XX)?_[\d.]+'? not found|error while loading shared libraries|externally-managed-environment"
_SYSTEM_PACKAGE = r"has no installation candidate|does not have a Release file|was not found for \w+ [\d.]+"
_IMPORTED_AS = {
    "attrs": "attr",
    "beautifulsoup4": "bs4",
    "djangorestframework": "rest_framework",
    "opencv-python": "cv2",
    "pillow": "PIL",
    "protobuf": "google.protobuf",
    "pyjwt": "jwt",
    "pyopenssl": "OpenSSL",
    "python-dateutil": "dateutil",
    "pyyaml": "yaml",
    "scikit-image": "skimage",
    "scikit-learn": "sklearn",
    "setuptools": "pkg_resources",
}
# These raise the errors of the project's own tests.
_HARNESS = (
    r"pytest|pluggy|jest|@jest/|@?vitest|mocha|chai|expect$|rspec|minitest|phpunit/|.*(?:junit|opentest4j|mockito)"
)
_ASSERTION = r"(?i)assert|\bexpect(?:ed)?\(|ComparisonFailure"
# A library raises these when it is handed something wrong, in any version.
_BAD_INPUT = (
    r"(?:Syntax|Parser?|Parsing|Scanner|Decode|Validation|Value|Key|Index|FileNotFound|Argument)(?:Error|Exception)"
    r"|\bENOENT\b"
)
# The parts of pytest that fail a test on its own behalf, and its words for a fault in the tests.
_PYTEST_VERDICTS = r"_pytest/(?:outcomes|python_api|raises|recwarn|monkeypatch|unittest|assertion/)"
_FAULT_IN_TESTS = r"^Failed: |fixture '[^']*' not found|ScopeMismatch|No module named|import file mismatch"
_INSTALLER = r"(?:pip|setuptools|wheel|npm|bundler)$"


def bearing_on(changes: Iterable[VersionChange], failure: Failure, window: Sequence[Line]) -> list[VersionChange]:
    """The version changes that could explain the failure. The caller must check that the diff did not make them."""
    if failure.category in OUTSIDE:
        return []
    frame = raising_frame(failure, window).replace("\\", "/")
    return [change for change in changes if _bears(change, failure, frame)]


def _bears(change: VersionChange, failure: Failure, frame: str) -> bool:
    if change.kind == "action":
        return _action_bears(change, failure, frame)
    if change.kind == "image":
        return compiled(f"{_SYSTEM_LIBRARY}|{_SYSTEM_PACKAGE}").search(report_text(failure)) is not None
    if checker_bears(change, failure) or runtime_bears(change, failure):
        return True
    return change.kind == "package" and _package_bears(change, failure, frame)


def _action_bears(change: VersionChange, failure: Failure, frame: str) -> bool:
    """Whether the action itself broke, as opposed to the tests or linters that it runs."""
    if (change.before or "").partition(" ")[0] != (change.after or "").partition(" ")[0]:
        return False  # The workflow was edited to ask for another version.
    if f"/_actions/{change.name}/" in frame:
        return True
    is_its_step = re.search(rf"(?<![\w/-]){re.escape(change.name)}[@/]", failure.step or "")
    refusal = compiled(r"(?i)\binput\b|deprecated|no longer|not supported|unsupported").search(failure.summary)
    return bool(is_its_step and refusal) and failure.category in ("config", "dependency", "inconclusive")


def _package_bears(change: VersionChange, failure: Failure, frame: str) -> bool:
    if change.ecosystem in ("apt", "apk") or compiled(_ASSERTION).search(failure.summary):
        return False
    names = "|".join(map(re.escape, _spellings(change)))
    if missing := compiled(r"No module named '([\w.]+)'").search(failure.summary):
        # An upgrade can drop a submodule or a second module, but not the one the package is named after.
        is_itself = missing[1].lower() == change.name.replace("-", "_")
        if re.match(rf"(?i)(?:{names})(?:\.|$)", missing[1]):
            return change.after is None or not (is_itself or _is_alias(change, missing[1]))
    if change.after is None:
        return False
    if _is_named(names, change, failure.summary):
        return True
    if change.name == "pytest":
        return _is_pytests_own(failure, frame)
    is_messenger = compiled(_HARNESS).match(change.name) or compiled(_INSTALLER).match(change.name)
    return not is_messenger and not compiled(_BAD_INPUT).search(failure.summary) and _holds(names, change, frame)


def _is_pytests_own(failure: Failure, frame: str) -> bool:
    """Whether the error is pytest's own. A frame in `_pytest` is not enough: it also raises for tests."""
    if compiled(r"PytestRemovedIn\d+Warning|PytestDeprecationWarning|(?:from|module|named) '_pytest\b").search(
        failure.summary
    ):
        return True
    if compiled(_PYTEST_VERDICTS).search(frame) or compiled(f"{_FAULT_IN_TESTS}|SyntaxError").search(failure.summary):
        return False
    return compiled(r"(?<![\w-])_pytest/").search(frame) is not None


def _is_alias(change: VersionChange, module: str) -> bool:
    return change.name != "setuptools" and _IMPORTED_AS.get(change.name) == module


def _spellings(change: VersionChange) -> list[str]:
    if ":" in change.name:
        group = change.name.partition(":")[0]
        return [change.name, group] if group.count(".") >= 2 else [change.name]
    return [change.name, change.name.replace("-", "_"), _IMPORTED_AS.get(change.name, change.name)]


def _is_named(names: str, change: VersionChange, message: str) -> bool:
    """Whether the message names the package as code does, since `requests` and `click` are also plain words."""
    name, quote = f"(?:{names})", r"""['"`]+"""
    forms = (
        rf"\b(?:module|from|package|crate|gem|namespace) {quote}{name}(?:['\"`./]|::)",
        rf"(?<![\w./@-]){name}(?:@|==|[ -]| v){re.escape(change.after or '')}(?!\.?\w)",
        rf"(?:import|in|for) `{name}::",
        rf"`{name}\.\w+` (?:was|is|has been) (?:removed|deprecated)",
        rf"(?:NoSuchMethod|NoSuchField|NoClassDefFound|AbstractMethod)Error: (?:'\S+ )?{name}\.",
    )
    return re.search("|".join(forms), message, re.IGNORECASE) is not None


def _holds(names: str, change: VersionChange, frame: str) -> bool:
    folders = {
        "python": rf"-packages/(?:{names})(?:/|\.py)",
        "npm": rf"node_modules/(?:{names})/(?!.*node_modules/)",
        "cargo": rf"/registry/src/[^/]+/(?:{names})-\d",
        "go": rf"/pkg/mod/(?:{names})@",
        "gem": rf"/gems/(?:{names})-\d",
        "composer": rf"vendor/(?:{names})/",
        "maven": rf"^at (?:\w+//)?(?:{names})\.",
        "nuget": rf"^at (?:{names})\.",
    }
    folders["conda"] = folders["python"]
    patterns = [folders[change.ecosystem]] if change.ecosystem in folders else folders.values()
    return any(re.search(pattern, frame, re.IGNORECASE) for pattern in patterns)
