"""A team's fleet on PostgreSQL. Its server has no model key and no sandbox, and its flights name an environment."""

import os
import re
from base64 import b64decode
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.conftest import OUTSIDE_WORLD
from tests.support.cli import tailplane
from tests.support.fleet import Fleet
from tests.support.fleet_scripts import FleetModel
from tests.support.forges.git_folder import GitFolder
from tests.support.forges.git_hosting import ProposingGitHub
from tests.support.rules import PRODUCES, human, kind, loop, write_rules
from tests.support.waiting import until

TAX = "RATE = 0.2  # agreed with customer-4711\n"
TESTS = "grep -q 0.21 tax.py && test -f node_modules/rounding/index.js"
TOKEN_CAP = 16_000
_CHANGING = {"to": "pull-request", "produces": [*PRODUCES, "change.manifest"]}
_MOVES = ["read", "write", "propose-landing"]
_KINDS = {
    "look": kind(),
    "capped": kind(loop(budget={"tokens": TOKEN_CAP})),
    "change": kind(loop(moves=_MOVES), {"ok": human()}, **_CHANGING),
    "tested": kind(
        loop(moves=_MOVES, tests=TESTS),
        {"ok": human(), "green": {"check": "machine", "rule": "tests-pass"}},
        **_CHANGING,
    ),
}


class Team(Fleet):
    """`shop` is on the forge. `notes` is a checkout of the server's own, with no remote."""

    def __init__(self, folder, temporal, database, model, forge):
        self.temporal, self.model, self.forge = temporal, model, forge
        self.shop, self.notes = GitFolder(folder / "ann" / "shop"), GitFolder(folder / "offered" / "notes")
        self.notes.commit("Start", {"todo.txt": "Raise the rate.\n"})
        self.shop.commit("Start", {"tax.py": TAX})
        self.shop.git("clone", "-q", "--bare", "--template=", ".", str(bare := folder / "shop.git"))
        forge.add_repository("acme/shop")
        forge.host_repository("acme/shop", bare)
        self.shop.git("remote", "add", "origin", forge.origin)
        on_the_server = {
            "TAILPLANE_DATABASE_URL": database,
            "TAILPLANE_MODEL": model.name,
            "TAILPLANE_REDACT": r"customer-\d+",
            "TAILPLANE_REPOS": str(self.notes.path),
            "TAILPLANE_INPUT_PRICE": "1000",
            "TAILPLANE_OUTPUT_PRICE": "0",
            "PATH": str(_only_git(folder)),
        }
        super().__init__(folder, temporal, {}, forge.env() | on_the_server)
        self.approver = self.add_user("bob")

    def add_runner(self, *environments, flags=(), variables=None):
        own = self.forge.env() if variables is None else variables
        return super().add_runner(*environments, flags=flags, variables=self.model.env() | own)

    def open(self, intent, environment, *flags, kind="look"):
        words = ("--kind", kind, "--environment", environment, "--detach", *flags)
        return self.ask("fly", intent, *words, code=None)["flight"]

    def approve(self, flight):
        """Unlike the command, this does not wait for the landing."""
        [gate] = self.request("GET", f"/api/flights/{flight}/gates").json()
        decision = {"obligation": "ok", "shown": gate["shown"]}
        self.request("POST", f"/api/flights/{flight}/approve", self.approver, json=decision).raise_for_status()

    def holders(self, flight):
        return [lease["holder"] for lease in self.facts(flight, "flight.leased")]

    def landed_once(self, flight):
        view = self.ended(flight)
        assert view["ending"] == "landed", view["reason"]
        kinds = [fact["kind"] for fact in self.facts(flight)]
        assert [kinds.count(one) for one in ("landing.proposal", "loop.outcome", "flight.ended")] == [1, 1, 1]
        assert self.ask("verify", flight, code=None)["intact"]
        return view

    def hosted(self, *words):
        """Runs git in the forge's copy of the shop."""
        return self.shop.git("-C", str(self.forge.bare), *words)

    def pulls_of(self, flight):
        return [one for one in self.forge.opened if re.match(rf"tailplane/{flight}\b", one["branch"])]

    def workflow(self, flight, verb):
        return self.temporal.ask("workflow", verb, "--workflow-id", f"{self.name}/flights/{flight}")

    def workflow_becomes(self, flight, status):
        def state():
            return self.temporal.status_of(f"{self.name}/flights/{flight}")

        until(lambda: state() == status, f"flight {flight}'s workflow to be {status}")


def decoded(history):
    """Every string in Temporal's JSON, with each payload's bytes."""
    if isinstance(history, dict):
        if isinstance(history.get("data"), str):
            yield b64decode(history["data"]).decode(errors="replace")
        history = list(history.values())
    if isinstance(history, list):
        for part in history:
            yield from decoded(part)
    else:
        yield str(history)


@contextmanager
def team_in(folder, temporal, postgresql):
    """For a fixture that outlives a test, and so is set up before the environment is sealed."""
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            for name in [name for name in os.environ if OUTSIDE_WORLD.fullmatch(name)]:
                patch.delenv(name)
            patch.setenv("TAILPLANE_HOME", str(folder / "ann" / "home"))
            patch.setenv("GH_CONFIG_DIR", str(folder / "gh-config"))
            patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
            patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
            patch.setenv("SSL_CERT_DIR", str(folder / "certificates"))
            model, forge = stack.enter_context(FleetModel()), stack.enter_context(ProposingGitHub())
            team = stack.enter_context(Team(folder, temporal, postgresql.new_database(), model, forge))
            tailplane("rules", "init", rules := folder / "rules")
            team.ask("rules", "apply", write_rules(rules, (rules / "root.yaml").read_text(), **_KINDS))
        yield team


def _only_git(folder):
    (programs := folder / "programs").mkdir()
    (programs / "git").symlink_to(next(git for one in os.get_exec_path() if (git := Path(one, "git")).exists()))
    return programs
