"""Flights of kinds that extend the built-in ones, flown by a scripted model, for tests of where they land."""

import json

import pytest

from tailplane.rules.loading.shipped import shipped_texts
from tests.forges.test_openapi import DESCRIPTION, Description
from tests.support.cli import as_json, use
from tests.support.forges.git_folder import GitFolder
from tests.support.models import ScriptedModel, say
from tests.support.rules import write_rules


class Crash(BaseException):
    """Nothing catches it, so the lease is left as a killed process leaves it."""


def shop_with_a_branch(path):
    """`fix` is checked out, and main has moved on since it left."""
    folder = GitFolder(path)
    folder.commit("Start", {"tax.py": "RATE = 0.1\n"})
    folder.git("branch", "fix")
    folder.commit("Elsewhere", {"later.py": "LATER = 1\n"})
    folder.git("checkout", "-q", "fix")
    folder.commit("Raise", {"tax.py": "RATE = 0.2\n" + "".join(f"BAND_{n} = {n}\n" for n in range(60))})
    return folder


def apply_kind(tmp_path, document):
    """As `mine`."""
    texts = shipped_texts()
    kinds = {name: texts[f"work-kinds/{name}"] for name in ("investigate", "survey", "review")}
    as_json("rules", "apply", write_rules(tmp_path / "rules", texts["root"], mine=document, **kinds))


def fly(monkeypatch, intent, repo, *script, kind="mine", code=0):
    with ScriptedModel("openai", *script, say("Done.")) as model:
        use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name})
        return as_json("fly", intent, "--kind", kind, "--repo", repo, code=code), model


def check_against_openapi(requests):
    if not DESCRIPTION.exists():
        pytest.skip("GitHub's description is not here: run .ci/fetch-github-openapi")
    description = Description()
    for request in requests:
        description.check(request)
        if request.body:
            body = description._operation(request)[1]["requestBody"]["content"]["application/json"]
            description._validate(json.loads(request.body), body["schema"])
