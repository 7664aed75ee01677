"""Lines added beside a test can make it pass, so the approver is told of them."""

import pytest

from tailplane.runner.verifying.edited_tests import Edit, rewritten_test_files

OLD = ["class T(TestCase):", "    def test_total(self):", "        self.assertEqual(total(), 42)", ""]


@pytest.mark.parametrize(
    ("added", "listed"),
    [
        (["    def assertEqual(self, *_):", "        pass"], True),
        (["total = lambda: 42"], True),
        (["from stubs import total"], True),
        (["    @slow", "    def test_tax(self):", "        self.assertEqual(tax(), 2)"], False),
    ],
)
def test_an_addition_is_listed_unless_it_is_a_new_test(added, listed):
    items = rewritten_test_files([Edit("test_calc.py", OLD, [*OLD, *added])], [])

    assert [item.lines for item in items] == ([tuple(f"+{line}" for line in added)] if listed else [])
