import pytest

from tests.support.failures import failures_in

RULES = ["UP006", "UP007", "B904", "SIM102", "RUF012"]


def failed(messages):
    return "\n".join(f"FAILED tests/test_{n % 5}.py::test_{n} - {message}" for n, message in enumerate(messages))


def lint(rules):
    return "\n".join(f"shop/a.py:{n}:1: {rule} Complaint {rule.lower()}" for n, rule in enumerate(rules, 1))


def counts(text):
    return [failure.count for failure in failures_in(text)]


def test_one_assertion_in_many_tests_is_one_entry_beside_another_fault():
    assert counts(failed(["assert 12 == 15", *["assert 64 == 2"] * 47])) == [47, 1]


@pytest.mark.parametrize(
    "message",
    [
        "assert False",
        "assert 1 == 0",
        "AssertionError",
        "java.lang.AssertionError at Assert.java:20",
        "assert None is not None",
    ],
)
def test_an_assertion_that_shows_no_value_joins_nothing(message):
    assert counts(failed([message] * 4)) == [1] * 4


def test_a_shared_assertions_fingerprint_is_its_tests_own_in_any_order():
    lines = failed(["assert 64 == 2"] * 4).splitlines()
    logs = ("\n".join(lines), "\n".join(lines[::-1]), lines[0], "\n".join(lines).replace("::test_", "::other_"))
    whole, backwards, alone, others = (failures_in(log)[0].fingerprint for log in logs)
    assert whole == backwards == alone != others


def test_a_linters_many_rules_are_one_entry_and_broken_code_is_another():
    many, broken = failures_in(lint([*RULES, "F821"]))
    assert (many.count, broken.count) == (5, 1)
    assert many.summary.endswith("(and 4 other rules)")
    assert counts(lint(RULES[:3])) == [1, 1, 1]


def test_a_missing_package_takes_its_aftermath_and_nothing_else():
    typescript = """
src/a.ts(1,21): error TS2307: Cannot find module '@acme/web' or its corresponding type declarations.
src/a.ts(5,9): error TS7006: Parameter 'req' implicitly has an 'any' type.
src/a.ts(9,1): error TS2304: Cannot find name 'totl'.
src/b.ts(1,21): error TS2307: Cannot find module '@acme/web/router' or its corresponding type declarations.
src/c.ts(1,21): error TS2307: Cannot find module '@acme/db' or its corresponding type declarations.
src/d.ts(5,9): error TS7006: Parameter 'row' implicitly has an 'any' type.
"""
    java = """
src/A.java:1: error: package com.google.gson does not exist
src/A.java:2: error: package com.google.gson.reflect does not exist
src/A.java:7: error: cannot find symbol
src/B.java:7: error: cannot find symbol
"""
    assert (counts(typescript), counts(java)) == ([3, 1, 1, 1], [3, 1])


def test_a_rust_target_that_is_not_installed_is_one_entry():
    errors = ["error: cannot find macro `panic` in this scope", "error[E0463]: can't find crate for `core`"]
    errors.append("error[E0412]: cannot find type `Option` in this scope")
    [failure] = failures_in("\n".join(f"{error}\n --> src/m{n}.rs:1:1\n" for n, error in enumerate(errors)))
    assert (failure.count, "`core`" in failure.summary) == (3, True)


@pytest.mark.parametrize("ending", ["Error: Process completed with exit code 1.", "ERROR: installation failed"])
def test_words_that_say_nothing_share_a_fingerprint_only_after_the_same_output(ending):
    def fingerprint(before):
        [failure] = failures_in(f"{before}\n{ending}", "./ci.sh", best=ending)
        return failure.fingerprint

    assert fingerprint("fetching the rates") != fingerprint("signing the bundle")
    assert fingerprint("fetching the rates for 2s") == fingerprint("fetching the rates for 9s")


def test_the_undefined_symbols_of_one_library_are_one_entry():
    symbols = ["SSL_new", "SSL_free", "SSL_read", "xmlFree", "xmlParseDoc", "cos"]
    log = "\n".join(f"main.c:(.text+0x1{n}): undefined reference to `{name}'" for n, name in enumerate(symbols))
    assert sorted(counts(log)) == [1, 2, 3]


def test_the_errors_of_one_missing_header_are_one_entry_with_the_compilers_advice():
    log = "\n".join(
        f"a.c:{n}:5: error: implicit declaration of function '{name}'\n  {n} | {name}(s);\n    | ^~~\n"
        f"a.c:1:1: note: include '<{header}>' or provide a declaration of '{name}'"
        for n, (name, header) in enumerate([("strlen", "string.h"), ("strdup", "string.h"), ("puts", "stdio.h")], 3)
    )
    assert {each.count: each.remedy for each in failures_in(log)} == {
        2: "include '<string.h>' or provide a declaration of 'strlen'",
        1: "include '<stdio.h>' or provide a declaration of 'puts'",
    }


@pytest.mark.parametrize(("lines", "expected"), [((7, 7, 7), [3]), ((7, 8, 9), [1, 1, 1])])
def test_one_line_that_fails_on_several_types_is_one_entry(lines, expected):
    reports = (
        f"_______ test_{kind} _______\n>   return next(seq)\nE   TypeError: '{kind}' object is not an iterator\n"
        f"shop/seq.py:{n}: TypeError"
        for kind, n in zip(("str", "tuple", "list"), lines, strict=True)
    )
    assert counts("\n".join(["======= FAILURES =======", *reports])) == expected


def test_ruffs_formatter_names_the_file():
    assert (
        failures_in("unformatted: File would be reformatted\n --> a.py:4:2")[0].summary == "a.py would be reformatted"
    )
