"""A CI runner's side of a job: the variables that it sets, and the Action's steps as it would run them."""

import json
import os
import re
import subprocess
from itertools import count
from pathlib import Path

from markdown_it import MarkdownIt
from ruamel.yaml import YAML

from tests.support.cli import SHOP_LOG, tailplane, use
from tests.support.forges import github_shapes as shapes

ROOT = Path(__file__).parents[2]
ACTION = YAML(typ="safe").load(ROOT / "action.yml")
PULL = 7
RED = SHOP_LOG.read_text()
OTHER_RED = RED.replace("currency", "country")
PROVOKING = "@acme/everyone closes #12, acme/shop#13, !4 and GH-5 <img src=x> ``` https://a.invalid/issues/6"
# A quote ends at the error's line, so the commands come just before it.
PROVOKING_LOG = RED.replace("E       KeyError: 'currency'", f"```\n/close\n/merge\nE       KeyError: {PROVOKING}")


def acts_on_nothing(markdown):
    """Whether a forge would find no name, reference, address or tag in the prose, and no command on any line."""
    tokens = [token for block in MarkdownIt().parse(markdown) for token in block.children or [block]]
    prose = " ".join(token.content for token in tokens if token.type not in ("code_inline", "fence"))
    tags = " ".join(token.content for token in tokens if token.type.startswith("html"))
    return not (re.search(r"@\w|[#!]\d|GH-\d|://", prose) or "<img" in tags or re.search("(?m)^/", markdown))


class GitHubRunner:
    def __init__(self, github, monkeypatch, folder):
        self.github, self.folder, self._monkeypatch = github, folder, monkeypatch
        self._summary, self._event = folder / "summary.md", folder / "event.json"
        self._pushes = count(1)

    def push(self, log=RED, fork=None, **details):
        """A finished run of the pull request, which is green if there is no log."""
        conclusion = "failure" if log else "success"
        if "pull" not in details:
            details["pull"] = self.github.add_pull_request(number=PULL, commit=f"{next(self._pushes):040x}", fork=fork)
        run = self.github.add_run(**{"conclusion": conclusion} | details)
        run.add_job("test", log or "2 passed\n", conclusion=conclusion)
        return run

    def start(self, run):
        """Set the variables of a `workflow_run` job or, for a run that is still going, of its last job."""
        self._summary.write_text("")
        self._event.write_text(json.dumps({"action": "completed", "workflow_run": shapes.run(run)}))
        variables = {
            "ACTIONS": "true",
            "SERVER_URL": self.github.url,
            "REPOSITORY": run.repository,
            "EVENT_NAME": "workflow_run" if run.conclusion else run.event,
            "EVENT_PATH": self._event,
            "RUN_ID": 999 if run.conclusion else run.id,
            "RUN_ATTEMPT": 1 if run.conclusion else run.attempt,
            "STEP_SUMMARY": self._summary,
        }
        use(self._monkeypatch, {f"GITHUB_{name}": str(value) for name, value in variables.items()})

    @property
    def summary(self):
        return self._summary.read_text("utf-8")

    def report(self, run, *words):
        """Run `tailplane ci`, which must exit 0, and return the job summary."""
        self.start(run)
        self.log = tailplane("ci", *words).out
        assert "met a bug" not in self.log, self.log
        return self.summary

    def step(self, name, workspace, contexts):
        """Run a step of action.yml with GitHub's shell options. `contexts` holds its expressions' values."""
        [step] = [step for step in ACTION["runs"]["steps"] if step.get("name") == name]
        env = {name: value for name, value in os.environ.items() if name not in ("GITHUB_TOKEN", "TAILPLANE_HOME")}
        env |= {name: contexts[text.strip("${} ")] if "${{" in text else text for name, text in step["env"].items()}
        env |= {"RUNNER_TEMP": str(self.folder), "GITHUB_ACTION_PATH": str(ROOT)}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        return subprocess.run(command, cwd=workspace, env=env, capture_output=True, text=True, check=True).stdout
