from functools import cache

import pytest

from tailplane.attribution.edits import Edit
from tailplane.attribution.evidence import Drift, Evidence, OtherBuild, PassingRun
from tailplane.attribution.judge import judge
from tailplane.attribution.reach import MOST_FILES, names_reached
from tailplane.attribution.sameness import is_generic
from tailplane.facts.diagnosis import Failure
from tailplane.logs.scan import scan
from tailplane.logs.versions import VersionChange
from tests.attribution.shop import log

JINJA = [VersionChange("package", "jinja2", "3.0.3", "3.1.4", "python")]
PASSES = OtherBuild("main", passed=True)


@cache
def real(name):
    return scan([log(name).encode()]).first_pass().failures[0]


def edit(path, old="a", new="b", line=1):
    return Edit(path, f"@@ -{line} +{line} @@\n-{old}\n+{new}")


def fails(name):
    return OtherBuild("main", failures=[real(name)])


def upgraded(*edits, reached=frozenset({"page"})):
    return Evidence(edits=edits, reached=reached, drift=Drift("main", JINJA, edits))


def flaked(name, *edits, reached=frozenset({"rates"})):
    return Evidence(edits=edits, reached=reached, base_retried=[fails(name)])


README, INVOICE, FAR = edit("README.md"), edit("shop/invoice.py", line=2), edit("shop/far.py")
IMPORTS = "from shop import invoice\n"
CASES = {
    "failing line changed": ("key-error", Evidence(edits=[INVOICE]), "this-change"),
    "failing line of C changed": ("typo", Evidence(edits=[edit("tax.c", line=2)]), "this-change"),
    "named thing removed": ("typo", Evidence(edits=[edit("tax.h", "int gross;")], base=PASSES), "this-change"),
    "named only in prose": ("typo", Evidence(edits=[edit("README.md", "gross")], base=PASSES), "unknown"),
    "import changed": ("wrong-vat", Evidence(edits=[INVOICE], failing_source=IMPORTS, base=PASSES), "this-change"),
    "import changed, never passed": ("wrong-vat", Evidence(edits=[INVOICE], failing_source=IMPORTS), "unknown"),
    "import changed, only an earlier pass": (
        "wrong-vat",
        Evidence(edits=[INVOICE], failing_source=IMPORTS, drift=Drift("main", (), [INVOICE])),
        "unknown",
    ),
    "unrelated change": ("wrong-vat", Evidence(edits=[FAR], failing_source=IMPORTS, base=PASSES), "unknown"),
    "timeout in a changed file": ("slow-stub", Evidence(edits=[edit("shop/rates.py")], base=PASSES), "unknown"),
    "same on base": ("key-error", Evidence(base=fails("key-error")), "base-broken"),
    "same on base, its file's hunks unread": (
        "key-error", Evidence(edits=[Edit("shop/invoice.py", is_unread=True)], base=fails("key-error")), "unknown",
    ),
    "upgrade, hunks unread": ("new-jinja", upgraded(Edit("shop/far.py", is_unread=True)), "unknown"),
    "base broke the line": ("key-error", Evidence(edits=[INVOICE], base=fails("key-error")._replace(edits=[])),
                            "base-broken"),
    "same on base, on a line added since": ("key-error", Evidence(edits=[INVOICE], base=fails("key-error")), "unknown"),
    "same on base, its name edited": (
        "typo", Evidence(edits=[edit("tax.h", "int gross;")], base=fails("typo")), "unknown",
    ),
    "upgrade, code that is imported from afar": ("new-jinja", upgraded(FAR, reached={"far"}), "unknown"),
    "upgrade, imports not followed": ("new-jinja", upgraded(FAR, reached=None), "unknown"),
    "upgrade, a document that is loaded": ("new-jinja", upgraded(edit("docs/x.md"), reached={"x.md"}), "unknown"),
    "upgrade, a document among test data": ("new-jinja", upgraded(edit("tests/data/x.md")), "unknown"),
    "flaked on base, unrelated code": ("slow-stub", flaked("slow-stub", FAR), "flaky"),
    "flaked on base, settings edited": ("slow-stub", flaked("slow-stub", edit("settings.json")), "unknown"),
    "flaked on base, imported from afar": ("slow-stub", flaked("slow-stub", FAR, reached={"far"}), "unknown"),
    "assertion flaked on base": ("wrong-vat", flaked("wrong-vat", README), "flaky"),
    "assertion flaked on base, any code edited": ("wrong-vat", flaked("wrong-vat", FAR), "unknown"),
    "fewer tests than base": ("key-error", Evidence(base=fails("key-error-twice")), "base-broken"),
    "more tests than base": ("key-error-twice", Evidence(edits=[INVOICE], base=fails("key-error")), "unknown"),
    "another error on base": ("key-error", Evidence(edits=[README], base=fails("wrong-vat")), "unknown"),
    "same bare exit on base": ("silent", Evidence(edits=[README], base=fails("silent")), "unknown"),
    "upgrade": ("new-jinja", upgraded(README), "environment"),
    "upgrade, unrelated code": ("new-jinja", upgraded(FAR), "environment"),
    "upgrade in the diff": ("new-jinja", upgraded(edit("requirements.txt", "Jinja2<3.1", "Jinja2")), "this-change"),
    "upgrade, lock file too large to show": ("new-jinja", upgraded(Edit("uv.lock")), "unknown"),
    "upgrade, another pin moved": ("new-jinja", upgraded(edit("setup.py", "flask<2", "flask")), "unknown"),
    "upgrade, workflow edited": ("new-jinja", upgraded(edit(".github/workflows/ci.yml")), "unknown"),
    "upgrade, failing file edited": ("new-jinja", upgraded(edit("shop/page.py")), "unknown"),
    "upgrade, no diff": ("new-jinja", Evidence(drift=Drift("main", JINJA, None)), "unknown"),
    "upgrade made by the base": (
        "new-jinja", Evidence(edits=[README], drift=Drift("main", JINJA, [README, Edit("uv.lock")])), "unknown",
    ),
    "upgrade of a bystander": ("key-error", upgraded(README), "unknown"),
    "passed on retry": ("slow-stub", Evidence(rerun=PassingRun("attempt 2", True)), "flaky"),
    "passed before": ("slow-stub", Evidence(rerun=PassingRun("run 1", False), drift=Drift("run 1", [], None)), "flaky"),
    "passed before, log gone": ("slow-stub", Evidence(rerun=PassingRun("run 1", False)), "unknown"),
    "passed before the upgrade": (
        "new-jinja", Evidence(rerun=PassingRun("run 1", False), drift=Drift("run 1", JINJA, [])), "environment",
    ),
    "only looks flaky": ("slow-stub", Evidence(edits=[README], base=PASSES), "unknown"),
    "flaked on base": ("slow-stub", Evidence(edits=[README], base_retried=[fails("slow-stub")]), "flaky"),
    "flaked on base, code edited": (
        "slow-stub", Evidence(edits=[edit("shop/rates.py")], base_retried=[fails("slow-stub")]), "unknown",
    ),
    "flaked on base, no diff": ("slow-stub", Evidence(base_retried=[fails("slow-stub")]), "unknown"),
    "another flake on base": ("key-error", Evidence(edits=[README], base_retried=[fails("slow-stub")]), "unknown"),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    name, evidence, expected = CASES[case]
    verdict = judge(real(name), evidence)
    assert verdict.attribution == expected, verdict.because
    assert verdict.because
    assert all(reason.endswith(".") for reason in verdict.because)


def test_an_error_only_raised_inside_an_upgraded_package_may_come_from_any_changed_code():
    place = "/venv/site-packages/jinja2/utils.py:9"
    failure = Failure(category="test", summary="TypeError: not text", locations=(place,), fingerprint="f")
    assert judge(failure, upgraded(README)).attribution == "environment"
    assert judge(failure, upgraded(FAR)).attribution == "unknown"


@pytest.mark.parametrize(
    ("category", "summary", "generic"),
    [
        ("inconclusive", "Process completed with exit code 1.", True),
        ("lint", "`make lint` failed", True),
        ("test", "3 tests did not pass", True),
        ("resource", "The job has exceeded the maximum execution time", True),
        ("container", 'process "/bin/sh -c make" did not complete successfully: exit code: 2', True),
        ("dependency", "No matching distribution found for left-pad==9", False),
    ],
)
def test_a_summary_that_names_no_cause(category, summary, generic):
    assert is_generic(Failure(category=category, summary=summary, fingerprint="f")) == generic


def test_changed_lines_are_those_at_the_failure():
    patch = "@@ -1,2 +1,2 @@\n def f():\r\n-  old\r\n\\ No newline at end of file\n+  new\r\n@@ -9 +9 @@\n-far\n+away"
    verdict = judge(real("key-error"), Evidence(edits=[Edit("shop/invoice.py", patch)]))
    assert verdict.changed_lines == ("-  old", "+  new")


def test_an_excuse_and_its_doubt_cannot_be_shown_apart():
    [reason] = judge(real("new-jinja"), upgraded(Edit("uv.lock"))).because
    assert "jinja2 3.0.3 → 3.1.4. But uv.lock changed too" in reason


@pytest.mark.parametrize(("line", "expected"), [(4, "base-broken"), (9, "unknown")])
def test_the_bases_error_must_be_at_the_same_place_once_moved_lines_are_allowed_for(line, expected):
    here = real("typo").model_copy(update={"locations": (f"tax.c:{line}",)})
    two_lines_above = Edit("tax.c", "@@ -0,0 +1,2 @@\n+// Tax\n+")
    assert judge(here, Evidence(edits=[two_lines_above], base=fails("typo"))).attribution == expected


def test_a_document_that_the_failing_code_loads_is_tied_to_it():
    evidence = Evidence(edits=[edit("docs/x.md")], failing_source='load("docs/x.md")', base=PASSES)
    assert judge(real("wrong-vat"), evidence).attribution == "this-change"


def test_imports_are_followed_to_their_end_or_not_at_all():
    files = {
        "tests/test_a.py": "from shop import (\n    api,\n)",
        "tests/conftest.py": "import stubs",
        "shop/api.py": "import auth",
        "shop/auth.py": "import api\nopen('docs/terms.md')",
        "shop/far.py": "import further",
    }
    names = names_reached(["tests/test_a.py"], files, files.get)
    assert {"api", "auth", "terms.md", "conftest", "stubs"} <= names
    assert not {"far", "further"} & names
    assert names_reached(["tests/test_a.py"], files, lambda _: None) is None
    chain = {f"m{n}.py": f"import m{n + 1}" for n in range(MOST_FILES + 1)}
    assert names_reached(["m0.py"], chain, chain.get) is None
