"""The client and the test server could share a mistake, so both are held to GitHub's own description."""

import json
import os
import re
from pathlib import Path
from urllib.parse import unquote

import pytest
from jsonschema import Draft4Validator, ValidationError

from tailplane.facts.errors import BadInput
from tailplane.flights.intents.tickets import item_text
from tailplane.forges.addresses import parse_run_address
from tailplane.logs.redaction import Redactor

# Read at import, because the variable is cleared for the tests themselves.
DESCRIPTION = Path(
    os.environ.get("TAILPLANE_TEST_GITHUB_OPENAPI") or Path(__file__).parents[2] / ".cache" / "github-openapi.json"
)


def allow_null(node):
    """OpenAPI 3.0's `nullable`, in JSON Schema's terms."""
    return {"anyOf": [{"type": "null"}, node]} if node.get("nullable") is True else node


class Description:
    def __init__(self):
        self.document = json.loads(DESCRIPTION.read_bytes(), object_hook=allow_null)

    def check(self, request):
        """Return the path template of the operation that the exchange conforms to."""
        template, operation, values = self._operation(request)
        parameters = {one["name"]: one for one in map(self._resolve, operation.get("parameters", []))}
        assert set(request.query) <= {name for name, one in parameters.items() if one["in"] == "query"}
        for name, value in (values | request.query).items():
            schema = self._resolve(parameters[name]["schema"])
            self._validate(int(value) if schema.get("type") == "integer" else value, schema)
        response = self._resolve(operation["responses"][str(request.reply.status)])
        if "content" in response:
            self._validate(request.reply.body, response["content"]["application/json"]["schema"])
        return template

    def _operation(self, request):
        for template, methods in self.document["paths"].items():
            pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template.replace("{path}", "(?P<path>.+)"))
            if request.path.startswith(template.partition("{")[0]) and (found := re.fullmatch(pattern, request.path)):
                values = {name: unquote(value) for name, value in found.groupdict().items()}
                return template, methods[request.method.lower()], values
        raise AssertionError(f"GitHub has no {request.path}")

    def _resolve(self, node):
        if "$ref" not in node:
            return node
        _, _, section, name = node["$ref"].split("/")
        return self.document["components"][section][name]

    def _validate(self, value, schema):
        Draft4Validator(schema | {"components": self.document["components"]}).validate(value)


def use_every_endpoint(github, forge, shop):
    github.add_repository("acme/shop", shop.folder)
    github.add_run(commit=shop.commits[0], conclusion="success")
    added = github.add_run(commit=shop.commits[2], branch="fix")
    job = added.add_job(log="text")
    added.add_job(conclusion=None)
    forge.check_access()
    item_text(github.add_issue("acme/shop", "Title", "Body", ["A comment"]), None, Redactor())
    for text in ("acme/shop", added.url, job.url):
        run = forge.find_run(parse_run_address(text))
    list(forge.job_log(run, forge.jobs(run)[0]))
    repository = forge.repository(run.repository, run.commit)
    for revisions in (None, forge.last_green_run(run).commit):
        repository.changes(revisions)
        repository.log(revisions, "shop", 5)
    repository.at_default_branch()
    pull = github.add_pull_request(commit=shop.commits[2], base="release/1.0")
    forked = github.add_pull_request(number=483, commit=shop.commits[2], base="release/1.0", fork="other/shop")
    for one in (pull, forked):
        run = forge.find_run(parse_run_address(github.add_run(pull=one).add_job(log="text").url))
        for ask in (forge.merge_built, forge.other_attempts, forge.runs_of_commit, forge.base_runs):
            ask(run)
    repository.search("total", None, 5)
    repository.read("big.txt")
    for path in ("shop", "absent.py"):
        with pytest.raises(BadInput):
            repository.read(path)


@pytest.mark.service
@pytest.mark.skipif(
    not DESCRIPTION.exists(), reason="GitHub's OpenAPI description is absent: run .ci/fetch-github-openapi"
)
def test_requests_and_replies_match_githubs_description(github, forge, shop):
    use_every_endpoint(github, forge, shop)
    description = Description()
    assert len({description.check(request) for request in github.requests}) == 21

    spoiled = next(request for request in github.requests if request.path.endswith("/jobs"))
    spoiled.reply.body["jobs"][0]["conclusion"] = "failed"
    with pytest.raises(ValidationError):
        description.check(spoiled)
