import pytest

from tailplane.runner.verifying.kept_tests import tests_touched as touched

RUST = """/// ```
/// assert_eq!(rate(), DOC);
/// ```
fn rate() -> u8 { CODE }

#[cfg(test)]
mod tests {
    #[test]
    fn it() {

        assert_eq!(rate(), TEST);
    }
}

fn later() -> u8 { LATER }
"""
PYTHON = 'def rate():\n    """\n    >>> rate()\n    DOC\n    """\n    return CODE\n'
PYPROJECT = '[project]\nname = "CODE"\n[tool.pytest.ini_options]\naddopts = "TEST"\n'
SETUP = "[options]\nname = CODE\n[tool:pytest]\naddopts = TEST\n"
PACKAGE = '{"main": "CODE", "scripts": {"test": "TEST"}}'
MAKEFILE = "all:\n\tcc CODE\n\ncheck:\n\t./run TEST\n"


@pytest.mark.parametrize(
    ("path", "text", "tests"),
    [
        ("src/lib.rs", RUST, ("TEST", "DOC")),
        ("rate.py", PYTHON, ("DOC",)),
        ("checks.py", "A = CODE\nclass A(unittest.TestCase):\n    b = TEST\n", ("TEST",)),
        *((path, "TEST", ("TEST",)) for path in ("tests/expected.csv", "test_cases.json", "testdata/a.gen.go")),
        ("pyproject.toml", PYPROJECT, ("TEST",)),
        ("setup.cfg", SETUP, ("TEST",)),
        ("package.json", PACKAGE, ("TEST",)),
        ("Makefile", MAKEFILE, ("TEST",)),
        *((path, "TEST", ("TEST",)) for path in ("tests/data.json", "a_test.go", "jest.config.js", "a/conftest.py")),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_an_edit_to_a_test_or_its_settings_counts(path, text, tests, newline):
    old = text.replace("\n", newline).encode()

    edits = {word: old.replace(word.encode(), b"x") for word in ("CODE", "LATER", "TEST", "DOC") if word in text}

    assert tuple(word for word, new in edits.items() if touched(path, old, new)) == tests
    assert touched(path, old, None)


@pytest.mark.parametrize(
    ("path", "sound", "broken"),
    [
        ("pyproject.toml", PYPROJECT, PYPROJECT.replace('"CODE"', '"CODE')),
        ("package.json", PACKAGE, PACKAGE.replace("}}", "},}")),
    ],
)
def test_a_manifests_syntax_may_be_mended_but_not_its_settings_with_it(path, sound, broken):
    assert touched(path, broken.encode(), sound.encode()) is None
    assert touched(path, broken.replace("TEST", "x").encode(), sound.encode())
