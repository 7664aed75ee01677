"""Versions that logs state, and which differences bear on a failure. Every sample is typed, not captured."""

import pytest

from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.logs.versions import VersionChange, bearing_on, read_versions, version_changes
from tests.support.failures import failures_in, numbered

ACTION = "Download action repository 'acme/setup@{}' (SHA:{})"
PIP = "Successfully installed a-1.0 b-1.0 c-1.0 d-1.0"
RAISED_IN = (
    'Traceback (most recent call last):\n  File "/v/site-packages/{}/core.py", line 3, in run\n    go()\n'
    '  File "{}", line 9, in go\n    stop()\nTypeError: bad operand'
)
WARNED = "a.c:3:5: error: pointer may be used after free [-Werror=use-after-free]"
RUFF = "a.py:1:8: UP035 [*] Import from `collections.abc` instead"


def changes(green, red):
    return version_changes(*(read_versions(clean([text.encode()], Redactor())) for text in (green, red)))


def said(green, red):
    return list(map(str, changes(green, red)))


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("Successfully installed six-1.0 Typing_Extensions-{}", "typing-extensions"),
        ("Requirement already satisfied: six>=1 in /v/lib (from a) ({})", "six"),
        (" + numpy=={}", "numpy"),
        ("  • Installing numpy ({})", "numpy"),
        ("  - Updating numpy (1.0.0 -> {})", "numpy"),
        ("  numpy   conda-forge/linux-64::numpy-{}-py311h64a_0", "numpy"),
        ("├── @acme/ui@{}", "@acme/ui"),
        ("│ └─┬ react@{}", "react"),
        ("+ react {}", "react"),
        ("   Compiling serde v{}", "serde"),
        ("go: downloading example.com/x/tools v{}", "example.com/x/tools"),
        ("[INFO] Downloaded from central: https://m.example/maven2/org/a/b/{0}/b-{0}.jar (2 kB)", "org.a:b"),
        ("|    +--- org.a:b:1.0 -> {}", "org.a:b"),
        ("Installing nokogiri {} with native extensions", "nokogiri"),
        ("  - Installing acme/log (v{}): Extracting archive", "acme/log"),
        ("#7 3.21 Setting up libssl3:amd64 ({}) ...", "libssl3"),
        ("(2/9) Installing musl ({})", "musl"),
        ("2024-05-06T09:00:00.0000000Z \x1b[1mSuccessfully set up CPython ({})\x1b[0m\r", "python"),
        ("platform linux -- Python {}, pytest-8.0.0, pluggy-1.5.0", "python"),
        ("node: v{}", "node"),
        ("go version go{} linux/amd64", "go"),
        ("rustc {} (abc 2024-05-06)", "rustc"),
        ('openjdk version "{}" 2024-04-16', "java"),
        ("-- The CXX compiler identification is GNU {}", "gcc"),
        ("Composer version {} 2024-05-06", "composer"),
    ],
)
def test_a_stated_version_is_compared(line, name):
    assert said(line.format("1.2.3"), line.format("1.4.0")) == [f"{name} 1.2.3 → 1.4.0"]


def test_images_and_actions_are_compared_after_tools():
    log = "Digest: sha256:{}\nStatus: Downloaded newer image for redis:7\nImage: ubuntu-{}\n{}\nnode: v{}"
    green = log.format("a" * 64, "22.04", ACTION.format("v1", "1" * 40), "20.1.0")
    red = log.format("b" * 64, "24.04", ACTION.format("v1", "2" * 40), "22.0.0")
    assert said(green, red) == [
        "node 20.1.0 → 22.0.0",
        "redis:7 sha256:aaaaaaaaaaaa → sha256:bbbbbbbbbbbb",
        "runner ubuntu-22.04 → ubuntu-24.04",
        "acme/setup v1 (111111111111) → v1 (222222222222)",
    ]


@pytest.mark.parametrize(
    ("green", "red"),
    [
        ("   Compiling serde v1.0.0", "    Finished dev"),
        ("go: downloading a.io/b v1.0.0", "go: downloading a.io/b v1.0.0\ngo: downloading a.io/b v1.1.0"),
        ("   Compiling shop v1.0.0 (/src/shop)", "   Compiling shop v1.1.0 (/src/shop)"),
        (f"Building editable for shop\n{PIP} shop-1.0", f"{PIP} shop-1.1"),
        ("+--- org.a:b:1.0-SNAPSHOT", "+--- org.a:b:1.1-SNAPSHOT"),
        ("Python 3.12", "Python 3.12.4"),
        (PIP, "Successfully installed x-1.0 y-1.0"),
        (f"{PIP}\nSuccessfully installed e-1.0 f-1.0", PIP),
        ("Image Release: https://a.example/u%2F20240101.1", "Image Release: https://a.example/u%2F20240108.1"),
    ],
    ids=["cached", "second", "own crate", "own package", "snapshot", "shorter", "other job", "cut short", "weekly"],
)
def test_noise_is_no_change(green, red):
    assert said(green, red) == []


def test_a_whole_list_shows_what_came_and_went():
    assert said(f"{PIP} e-1.0", f"{PIP} f-2.0") == ["e 1.0 is no longer installed", "f 2.0 is newly installed"]


def test_a_dependency_built_from_source_is_not_the_project():
    log = "Collecting lxml\n  Created wheel for lxml: size=1\nSuccessfully installed lxml-{}"
    assert said(log.format("4.0"), log.format("5.0")) == ["lxml 4.0 → 5.0"]


def package(name, after="2.0", ecosystem="python"):
    return VersionChange("package", name, "1.0", after, ecosystem)


def tool(name, before, after):
    return VersionChange("tool", name, before, after)


def raised(error):
    return f'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    go()\n{error}'


def bears(change, text):
    return bearing_on([change], failures_in(text)[0], numbered(text)) == [change]


@pytest.mark.parametrize(
    ("change", "bearing", "near_miss"),
    [
        (
            package("numpy"),
            raised("AttributeError: module 'numpy' has no attribute 'float_'"),
            raised("ValueError: numpy arrays only"),
        ),
        (
            package("pyyaml"),
            RAISED_IN.format("shop", "/v/site-packages/yaml/reader.py"),
            RAISED_IN.format("yaml", "shop/cart.py"),
        ),
        (
            package("six", None),
            raised("ModuleNotFoundError: No module named 'six'"),
            raised("ModuleNotFoundError: No module named 'sixty'"),
        ),
        (
            package("scipy"),
            raised("ModuleNotFoundError: No module named 'scipy.misc'"),
            raised("ModuleNotFoundError: No module named 'scipy'"),
        ),
        (
            tool("python", "3.11.9", "3.12.0"),
            raised("ModuleNotFoundError: No module named 'distutils'"),
            raised("SyntaxError: invalid syntax"),
        ),
        (tool("gcc", "11.4.0", "13.2.0"), WARNED, "a.c:3:5: error: too few arguments to function 'sum'"),
        (package("ruff"), RUFF, "a.py:1:1: F401 [*] `os` imported but unused"),
        (
            VersionChange("image", "runner", "ubuntu-22.04", "ubuntu-24.04", "runner"),
            "E: Package 'libtinfo5' has no installation candidate",
            raised("KeyError: 'currency'"),
        ),
    ],
)
def test_a_change_bears_only_on_what_it_could_cause(change, bearing, near_miss):
    assert (bears(change, bearing), bears(change, near_miss)) == (True, False)


@pytest.mark.parametrize(
    ("change", "text"),
    [
        (tool("gcc", "13.1.0", "13.2.0"), WARNED),
        (tool("go", "1.21.0", "1.22.0"), WARNED),
        (package("pytest"), RAISED_IN.format("shop", "/v/site-packages/pytest/a.py")),
        (package("pyyaml"), RAISED_IN.format("a", "/v/site-packages/yaml/b.py").replace("Type", "yaml.Scanner")),
        (package("pandas"), RAISED_IN.format("a", "/v/site-packages/pandas/b.py").replace("Type", "Key")),
        (package("numpy"), raised("AssertionError: module 'numpy' gave 2")),
        (package("urllib3"), RAISED_IN.format("a", "/v/site-packages/urllib3/b.py") + ": Connection refused"),
    ],
    ids=["minor release", "another language", "test runner", "malformed file", "wrong key", "assertion", "network"],
)
def test_a_bystander_does_not_bear(change, text):
    assert not bears(change, text)


@pytest.mark.parametrize(("ref", "expected"), [("v1", True), ("v2", False)])
def test_an_action_bears_when_its_tag_moved_but_not_when_the_workflow_was_edited(ref, expected):
    (change,) = changes(ACTION.format("v1", "1" * 40), ACTION.format(ref, "2" * 40))
    text = "TypeError: x is not a function\n    at run (/w/_actions/acme/setup/v1/dist/index.js:4:2)"
    assert bears(change, text) is expected


def test_an_action_pinned_to_another_commit_was_edited():
    (change,) = changes(ACTION.format("1" * 40, "1" * 40), ACTION.format("2" * 40, "2" * 40))
    assert not bears(change, "TypeError: x\n    at run (/w/_actions/acme/setup/2222/dist/index.js:4:2)")


def test_more_versions_than_are_kept_are_no_change_when_their_order_differs():
    lines = [f" + numpy==1.{n}.0\n" for n in range(20)]
    assert said("".join(lines), "".join(reversed(lines))) == []
