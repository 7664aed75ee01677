from tailplane.hunks import parse_hunks

PATCH = "--- a/f\n+++ b/f\n@@ -3,3 +3,3 @@ def f():\n a\n-b\n+c\n\n@@ -9 +9,0 @@\n-d\n\\ No newline at end of file\n"


def test_lines_are_numbered_in_both_files():
    _, first, second = parse_hunks(PATCH)
    assert list(first.lines()) == [(" a", 3, 3), ("-b", 4, 4), ("+c", 5, 4), ("", 5, 5)]
    assert (second.old, len(second.new)) == (range(9, 10), 0)


def test_no_text_is_dropped():
    preamble, *hunks = parse_hunks(PATCH)
    assert preamble.header == ""
    assert [*preamble.rows, *(row for one in hunks for row in (one.header, *one.rows))] == PATCH.splitlines()
    assert parse_hunks("") == []
