import pytest

from tailplane.attribution.edits import Edit
from tailplane.attribution.evidence import Evidence
from tailplane.attribution.judge import judge
from tailplane.attribution.sameness import is_generic
from tests.support.failures import failures_in

WRONG_CALL = "test/use.ts(2,11): error TS2554: Expected 1 arguments, but got 0."
IN_TOTAL = "@@ -8 +8 @@ export function total(items) {\n-  return a;\n+  return b;"
BELOW_TOTAL = "@@ -8 +8 @@ export function total(items) {\n-const rate = 1;\n+const rate = 2;"


@pytest.mark.parametrize(
    ("path", "patch", "imported", "line", "attribution", "reason"),
    [
        ("cart.ts", IN_TOTAL, "../cart", "cart.total()", "this-change", "calls `total`"),
        ("index.ts", IN_TOTAL, "..", "total<number>()", "this-change", "calls `total`"),
        ("index.d.ts", IN_TOTAL, "../index.js", "total()", "this-change", "calls `total`"),
        ("cart.ts", IN_TOTAL, "../cart", "subtotal(total)", "unknown", "imports cart.ts"),
        ("cart.ts", BELOW_TOTAL, "../cart", "total()", "unknown", "imports cart.ts"),
        ("cart.ts", IN_TOTAL, "../order", "total()", "unknown", "Nothing in the diff"),
        ("index.ts", IN_TOTAL, "./", "total()", "unknown", "Nothing in the diff"),
    ],
)
def test_a_call_to_a_changed_function_ties_the_change(path, patch, imported, line, attribution, reason):
    evidence = Evidence(edits=[Edit(path, patch)], failing_source=f"import x from '{imported}'", failing_line=line)
    verdict = judge(failures_in(WRONG_CALL)[0], evidence)
    assert verdict.attribution == attribution
    assert reason in verdict.because[0]


@pytest.mark.parametrize(("added", "attribution"), [("eslintt .", "this-change"), ("prettier .", "unknown")])
def test_a_missing_program_is_tied_to_the_line_that_names_it(added, attribution):
    edit = Edit("package.json", f'@@ -3,0 +4 @@\n+"lint": "{added}"')
    assert judge(failures_in("sh: 1: eslintt: not found")[0], Evidence(edits=[edit])).attribution == attribution


def test_an_undefined_symbol_names_a_cause():
    assert not is_generic(failures_in("main.c:(.text+0x10): undefined reference to `SSL_new'")[0])


NO_VERSION = "ERROR: Could not find a version that satisfies the requirement left-pad==9 (from versions: 1.0)"
NO_JSON = "npm error code EJSONPARSE\nnpm error JSON.parse Invalid package.json: Expected ',' at position 22"


@pytest.mark.parametrize(
    ("log", "path", "added", "attribution"),
    [
        (NO_VERSION, "requirements.txt", "left_pad==9", "this-change"),
        (NO_VERSION, "requirements.txt", "left-padding==9", "unknown"),
        (NO_JSON, "package.json", "{", "this-change"),
        (NO_JSON, "web/package.json", "{", "unknown"),
    ],
)
def test_an_installers_error_is_tied_to_the_package_or_file_that_it_names(log, path, added, attribution):
    evidence = Evidence(edits=[Edit(path, f"@@ -3,0 +4 @@\n+{added}")])
    assert judge(failures_in(log)[0], evidence).attribution == attribution
