import subprocess

import pytest

from tests.support.cli import as_json, tailplane, use
from tests.support.forges.gitlab import SHOP, GitLabServer
from tests.support.forges.gitlab_trace import trace

OUTPUT = """\
=================================== FAILURES ===================================
__________________________________ test_guest __________________________________
>       code = order["currency"]
E       KeyError: 'currency'

shop/invoice.py:5: KeyError
=========================== short test summary info ============================
FAILED tests/test_invoice.py::test_guest - KeyError: 'currency'
========================= 1 failed, 3 passed in 0.02s ==========================
"""


@pytest.fixture
def gitlab(monkeypatch, shop):
    with GitLabServer(prefix="/gitlab") as server:
        use(monkeypatch, server.env())
        server.add_project(SHOP, shop)
        yield server


@pytest.fixture
def pipeline(gitlab):
    green = gitlab.add_pipeline(commit="HEAD~1", status="success")
    green.add_job("test", trace("pytest", "4 passed in 0.02s", exit_code=0), status="success")
    pipeline = gitlab.add_pipeline()
    pipeline.add_job("test", trace("pytest", f"token is {gitlab.token}\n{OUTPUT}"))
    pipeline.add_job("audit", trace("audit", "error: 3 advisories"), allow_failure=True)
    return pipeline


def test_a_pipeline_url_is_diagnosed_with_no_checkout(gitlab, pipeline):
    flight = as_json("diagnose", pipeline.url)

    [failure] = flight["failures"]
    assert (failure["job"], failure["url"]) == ("test", pipeline.jobs[0].url)
    assert (flight["repository"], flight["commit"]) == (SHOP, pipeline.commit)
    assert "KeyError: 'currency'" in tailplane("show", 1).out
    replay = tailplane("replay", 1).out
    assert '+    code = order["currency"]' in replay
    assert gitlab.token not in replay
    assert len(as_json("flights", "--intent", pipeline.url)) == 1


def test_the_current_branch_is_found_by_the_origin_remote(gitlab, pipeline, shop, monkeypatch):
    subprocess.run(["git", "remote", "add", "origin", f"{gitlab.url}/{SHOP}.git"], cwd=shop, check=True)
    monkeypatch.chdir(shop)
    assert as_json("diagnose")["run"]["id"] == pipeline.id


@pytest.mark.parametrize(("token", "state"), [(None, "ok"), ("wrong", "broken"), ("", "absent")])
def test_doctor_checks_the_token(monkeypatch, token, state):
    with GitLabServer() as gitlab:
        use(monkeypatch, gitlab.env() | ({} if token is None else {"GITLAB_TOKEN": token}))
        checks = as_json("doctor", code=None)["checks"]
    assert {check["name"]: check["state"] for check in checks}["gitlab"] == state
