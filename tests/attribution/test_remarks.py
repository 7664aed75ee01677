import pytest

from tailplane.attribution.edits import Edit
from tailplane.attribution.evidence import Evidence, OtherBuild, PassingRun
from tailplane.attribution.judge import judge
from tailplane.attribution.links import relevant_edits
from tailplane.facts.diagnosis import Failure

FAILURE = Failure(category="test", summary="KeyError: 'week'", tests=("t",), fingerprint="f")


@pytest.mark.parametrize(
    ("path", "hunk", "is_felt"),
    [
        ("a.py", "+# why\n+", False),
        ("a.py", "-x = 1\n+x = 1  # why", False),
        ("a.py", ' def f():\n+    """One.\n+\n+    Two.\n+    """\n     pass', False),
        ("a.py", ' def f():\n     """One.\n-    Two.\n+    Three.\n     """', False),
        ("a.ts", "+/**\n+ * Why.\n+ * @param a\n+ */\n+// more", False),
        ("ci.yml", "+  # why", False),
        ("a.py", '-x = "a # b"\n+x = "a # c"', True),
        ("a.py", ' SQL = """\n+# heading\n """', True),
        ("a.py", ' run(\n+    """text"""\n )', True),
        ("a.py", "-x = 1\n+# x = 1", True),
        ("a.py", "-x = 1\n+    x = 1", True),
        ("a.py", "-x = 1  # type: ignore\n+x = 1", True),
        ("a.py", ' def f():\n+    """\n+    >>> f()\n+    """', True),
        ("a.c", "+#include <a.h>", True),
        ("a.c", "+/*\n run();\n+*/", True),
        ("a.go", "+//go:build linux", True),
        ("tests/data/a.yml", "+# why", True),
    ],
)
def test_only_comments_and_docstrings_are_not_felt(path, hunk, is_felt):
    edits = [Edit(path, f"@@ -5,3 +5,4 @@\n{hunk}")]
    assert bool(relevant_edits(FAILURE, edits)) == is_felt
    assert relevant_edits(FAILURE.model_copy(update={"category": "lint"}), edits) == edits


@pytest.mark.parametrize(("confidence", "expected"), [(0.9, "base-broken"), (0.4, "unknown")])
def test_an_unsure_headline_is_excused_only_by_a_pass_of_its_commit(confidence, expected):
    failure = FAILURE.model_copy(update={"confidence": confidence})
    assert judge(failure, Evidence(base=OtherBuild("main", failures=[failure]))).attribution == expected
    assert judge(failure, Evidence(rerun=PassingRun("attempt 2", is_later=True))).attribution == "flaky"
