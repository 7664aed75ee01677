import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailplane.forges.addresses import RunAddress, parse_run_address
from tailplane.forges.items.names import links_in, parse_name

SHOP = "https://github.com/acme/shop"
LAB = "https://gitlab.com/acme/web/shop"


@pytest.mark.parametrize(
    ("text", "details"),
    [
        (f"{SHOP}/actions/runs/12", {"run_id": 12}),
        (f" <{SHOP}/actions/runs/12/>\n", {"run_id": 12}),
        (f"{SHOP}/actions/runs/12.", {"run_id": 12}),
        (f"({SHOP}/actions/runs/12).", {"run_id": 12}),
        (f"{SHOP}/actions/runs/12/workflow?pr=3", {"run_id": 12}),
        ("github.com/acme/shop/actions/runs/12", {"run_id": 12}),
        ("HTTPS://WWW.GitHub.com:443/acme/shop/actions/runs/12", {"run_id": 12}),
        ("https://api.github.com/repos/acme/shop/actions/runs/12", {"run_id": 12}),
        (f"{SHOP}/actions/runs/12/attempts/2", {"run_id": 12, "attempt": 2}),
        (f"{SHOP}/actions/runs/12/job/34?pr=5#step:4:17", {"run_id": 12, "job_id": 34}),
        (f"{SHOP}/runs/34?check_suite_focus=true", {"job_id": 34}),
        (f"{SHOP}/pull/5/checks?check_run_id=34", {"job_id": 34}),
        (f"{SHOP}/commit/0a1b2c/checks/34/logs", {"job_id": 34}),
        (f"{SHOP}/actions?query=is%3Afailure+branch%3Afix%2Ftax", {"branch": "fix/tax"}),
        (f"{SHOP}.git", {}),
        *[
            (f"{SHOP}/pull/5{tab}", {"pull_request": 5})
            for tab in ("", "/", "/checks", "/files?w=1#diff-0a", "/commits/0a1b2c", "#issuecomment-9")
        ],
    ],
)
def test_reads_urls_as_people_paste_them(text, details):
    assert parse_run_address(text) == RunAddress("github.com", "acme/shop", **details)


@pytest.mark.parametrize(
    ("text", "details"),
    [
        (f"{LAB}/-/pipelines/12", {"run_id": 12}),
        (f"<{LAB}/-/pipelines/12/failures>.", {"run_id": 12}),
        ("gitlab.com/acme/web/shop/-/pipelines/12/test_report?job_name=a", {"run_id": 12}),
        (f"{LAB}/-/jobs/34#L120", {"job_id": 34}),
        (f"{LAB}/-/jobs/34/raw", {"job_id": 34}),
        (f"{LAB}/-/merge_requests/5#note_9", {"pull_request": 5}),
        (f"{LAB}/-/merge_requests/5/pipelines", {"pull_request": 5}),
        (f"{LAB}/-/pipelines?page=1&ref=fix%2Ftax", {"branch": "fix/tax"}),
        (f"{LAB}.git", {}),
    ],
)
def test_reads_gitlab_urls_with_nested_groups(text, details):
    assert parse_run_address(text) == RunAddress("gitlab.com", "acme/web/shop", **details)


@pytest.mark.parametrize("name", ["acme/shop", "acme/next.js", "acme/.github", "a_b/c-d"])
def test_a_bare_name_is_on_the_default_host(name):
    assert parse_run_address(name) == RunAddress(None, name)


@pytest.mark.parametrize(
    ("origin", "host"),
    [
        ("http://127.0.0.1:8080", "127.0.0.1:8080"),
        ("git.example.com", "git.example.com"),
        ("https://github.com@other.example", "other.example"),
        ("http://[::1]:81", "[::1]:81"),
    ],
)
def test_keeps_the_host_that_the_url_really_names(origin, host):
    assert parse_run_address(f"{origin}/acme/shop/actions/runs/1").host == host


@pytest.mark.parametrize(
    "text",
    [
        *["", "-", "build.log", "logs/build.log", "./build", "../build", "acme/..", "/tmp/build", "a/b/c"],
        *["build.d/logs/today", r"C:\logs\build", "ftp://github.com/acme/shop", "https://github.com:x/acme/shop"],
        *[f"{SHOP}/issues/3", f"{SHOP}/commit/5/checks", f"{SHOP}/actions/runs/x", f"{SHOP}/actions/runs/{'9' * 5000}"],
        *[f"{LAB}/-/issues/3", f"{LAB}/../x/-/jobs/1", "https://gitlab.com/acme/-/jobs/1", "logs/a/b/-/jobs/1"],
        *["https://example.com/a/b/c", f"{LAB}{'/a.' * 2000}!", f"{SHOP}/-/jobs/1"],
        "https://github.com/acme/../actions/runs/1",
        "https://git\x1b[2J.example/acme/shop",
        "https://git\x07.example/acme/shop",
    ],
    ids=lambda text: ascii(text[:60]),
)
def test_anything_else_is_no_address(text):
    assert parse_run_address(text) is None


@given(st.sampled_from(["", "https://", f"{SHOP}/", f"{SHOP}/actions/runs/", f"{LAB}/"]), st.text())
def test_any_text_gives_none_or_a_name_that_stays_in_its_place(start, rest):
    address = parse_run_address(start + rest)
    assert address is None or not {"", ".", ".."} & set(address.repository.split("/"))


def test_parsing_loads_no_http_library():
    script = "import sys, tailplane.forges.addresses; sys.exit('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    "link",
    [
        "github.com/acme/shop/actions/runs/7/job/8",
        "www.github.com/acme/shop/pull/7",
        "gitlab.com/acme/web/shop/-/pipelines/7",
        "gitlab.com/acme/shop/-/jobs/7",
        "gitlab.com/acme/shop/-/merge_requests/7",
        "localhost:3000/acme/shop/actions/runs/7",
    ],
)
def test_a_link_with_no_scheme_is_found_among_words_and_a_path_is_not(link):
    assert links_in(f"Is ({link}) red for tests/git/pull/7.py, ./a.d/b/pull/7 or build.d/logs/today?") == [link]
    assert parse_run_address(link) == parse_run_address(f"https://{link}") is not None
    assert parse_name(link) == parse_name(f"https://{link}")
