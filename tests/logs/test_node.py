from tailplane.logs.outcomes import read_results
from tests.support.failures import failures_in


def tape(name, *pairs):
    report = (
        "not ok 1 should be deeply equivalent\n  ---\n    operator: deepEqual\n    expected: {}\n    actual: {}\n  ..."
    )
    return "\n".join([f"# {name}", *(report.format(*pair) for pair in pairs), ""])


def test_tapes_stock_words_do_not_join_unrelated_tests():
    found = failures_in(tape("adds", (3, 2), (5, 4)) + tape("greets", ("'hi'", "'ho'")))
    assert sorted(each.tests for each in found) == [("adds",), ("greets",)]
    assert found[0].fingerprint != found[1].fingerprint


def test_numbers_that_became_strings_are_one_entry():
    assert [each.count for each in failures_in("".join(tape(f"reads {n}", (n, f"'{n}'")) for n in (4, 5, 6)))] == [3]


def test_long_objects_are_shown_by_what_differs():
    pair = "{ host: 'example', paths: [ 'a', 'b' ], port: 80 }", "{ paths: [ 'a', 'b' ], host: 'example', port: 81 }"
    assert failures_in(tape("parses", pair))[0].summary.endswith("(expected: { port: 80, … }, actual: { port: 81, … })")


def test_a_file_that_node_cannot_parse_is_the_place_of_the_error():
    log = "/app/cart.js:9\n}}\n ^\n\nSyntaxError: Unexpected token '}'\n    at wrapSafe (node:internal/loader:14:18)"
    assert failures_in(log)[0].locations[0] == "/app/cart.js:9"


def test_a_runs_outcomes_name_tapes_tests_as_the_diagnosis_does():
    log = f"TAP version 13\n{tape('adds', (3, 2))}ok 2 should be truthy\n# greets\nok 3 should be truthy\n1..3\n"
    assert read_results(log).tests == {"adds": "failed", "greets": "passed"}
