"""Writes a store with this release, and what its commands say of it, for every later release to open.

Usage: python -m tests.store.releases.write_release    (once for each release; the model is scripted)
"""

import gzip
import json
import os
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path
from shutil import copy
from tempfile import TemporaryDirectory

import pytest

from tailplane.store.sqlite import FILE_NAME
from tests.cli.diagnose.test_prove import Shop
from tests.conftest import OUTSIDE_WORLD
from tests.support import cited_flights
from tests.support.cli import SHOP_LOG, as_json, shop_in, tailplane, use
from tests.support.forges.proposing import proposing
from tests.support.models import Reply, call, cite, diagnosis, fail, say
from tests.support.rules import PRODUCES, human, kind, loop, write_rules

ROOT = Path(__file__).parents[3]
RELEASES = ROOT / "tests" / "fixtures" / "releases"
FIX = {"path": "shop/invoice.py", "old": 'order["currency"]', "new": 'order.get("currency", "EUR")'}
FOUND = call("propose_landing", title="Guests have no currency", description="See shop/invoice.py:11.")


def apply_rules():
    tailplane("rules", "init", "rules")
    edits = kind(loop(moves=["edit", "propose-landing"]), {"ok": human()}, produces=[*PRODUCES, "change.manifest"])
    kinds = {
        "gated": kind(obligations={"ok": human()}),
        "edits": edits,
        "fans-out": proposing("propose", "flight", opens="survey"),
    }
    write_rules(Path("rules"), Path("rules/root.yaml").read_text(), **kinds)
    as_json("rules", "apply", "rules")


def fly_everything(patch):
    def scripted(words, *script):
        return cited_flights.scripted(patch, (*words, "--repo", "shop"), *script)["flight"]

    shop_in(Path.cwd())
    for command in ("clone --bare shop shop.git", f"-C shop remote add origin {Path.cwd()}/shop.git"):
        subprocess.run(["git", *command.split()], check=True, capture_output=True)
    copy(SHOP_LOG, "ci.log")
    as_json("diagnose", "ci.log", "--repo", "shop", "--base", "HEAD~1")
    as_json("investigate", "Why is total_line wrong for guests?", "--repo", "shop")
    answer = diagnosis(cite("log", 25, "E       KeyError: 'currency'"), cite("log", 3, "Not in the log"))
    reading = call("read_file", saying="Reading.", path="shop/invoice.py")
    as_json("dispute", scripted(("diagnose", "ci.log"), reading, say("Found."), answer), "--reason", "Too quick.")
    scripted(("diagnose", "ci.log"), fail(401, "No such key."))
    decided = ("decide_hypothesis", {"hypothesis": "H1", "verdict": "supported", "cites": ["E1"]})
    guess, stop = call("add_hypothesis", statement="No currency"), call("request_stop", reason="goal_answered")
    scripted(("investigate", "Why?"), guess, reading, say("Maybe."), Reply(calls=(decided,)), FOUND, stop, say("."))
    asked = scripted(("fly", "Which currency?"), call("ask", question="Euros?"), say("Waiting."))
    cited_flights.scripted(patch, ("answer", asked, "Yes."), FOUND, say("Done."))
    child = call("propose_flight", kind="survey", intent="Where is the currency read?", note="Start at the invoice.")
    parent = scripted(("fly", "Split it", "--kind", "fans-out"), child, FOUND, say("Done."))
    as_json("approve", parent, "open-flights")
    changed = scripted(("fly", "Mend it", "--kind", "edits"), call("edit_file", **FIX), FOUND, say("Done."))
    as_json("approve", changed, "ok")
    rejected = scripted(("fly", "Look", "--kind", "gated"), FOUND, say("Done."))
    as_json("reject", rejected, "ok", "--reason", "Not so.", code=None)
    as_json("stop", rejected, code=None)
    tests = ("--tests", "true", "--unsandboxed")
    pushed = scripted(("fly", "Mend", "--kind", "implement", *tests), call("edit_file", **FIX), FOUND, say("Done."))
    as_json("approve", pushed, "push")
    write_rules(Path("rules"), Path("rules/root.yaml").read_text(), looser=kind())
    as_json("rules", "apply", "rules", code=3)
    return scripted(("fly", "Look again", "--kind", "gated"), FOUND, say("Done."))


def prove_and_fix(patch):
    # The record keeps the command, so that must not hold this machine's path to Python.
    patch.setenv("PATH", str(Path(sys.base_prefix, "bin")), prepend=os.pathsep)
    patch.delenv("VIRTUAL_ENV", raising=False)
    cart = Shop(Path.cwd() / "cart")
    cart.break_tax()
    build = (cart.log, "--repo", cart.path, "--base", cart.base, "--tests", "python3 -S -m unittest", "--unsandboxed")
    proved, fix = as_json("diagnose", *build, "--prove"), as_json("fix", *build, code=3)
    assert proved["failures"][0]["proof"]["confirmed"]
    assert fix["waiting"] == "gate"
    return {"proved": proved["flight"], "fix": fix["flight"]}


def answers():
    flights = [one["flight"] for one in as_json("flights", "--limit", 100)]
    kinds = sorted(path.stem for path in Path("rules/work-kinds").iterdir() if path.stem != "looser")
    asked = [["failures"], *([command, flight] for flight in flights for command in ("show", "facts"))]
    asked += [["rules", "show", name] for name in kinds]
    return [{"command": words, "answer": as_json(*words, code=None)} for words in asked]


def write(folder):
    with TemporaryDirectory(prefix="release-") as scratch, pytest.MonkeyPatch.context() as patch:
        for name in filter(OUTSIDE_WORLD.fullmatch, list(os.environ)):
            patch.delenv(name)
        use(patch, {"TAILPLANE_HOME": f"{scratch}/home", "LOGNAME": "example", "GIT_CONFIG_GLOBAL": os.devnull})
        patch.setattr("platform.node", lambda: "laptop")
        patch.chdir(scratch)
        apply_rules()
        # These go first, while no model is set.
        with_proofs = prove_and_fix(patch)
        at_a_gate = fly_everything(patch)
        token = as_json("users", "add", "approver", "--role", "lead", "--role", "maintainer")["token"]
        said = {"at_a_gate": at_a_gate, **with_proofs, "token": token, "answers": answers()}
        with closing(sqlite3.connect(Path("home", FILE_NAME))) as store:
            store.execute("VACUUM INTO 'whole.sqlite'")
        folder.mkdir(parents=True)
        (folder / f"{FILE_NAME}.gz").write_bytes(gzip.compress(Path("whole.sqlite").read_bytes(), mtime=0))
        (folder / "said.json.gz").write_bytes(gzip.compress(json.dumps(said).encode(), mtime=0))


if __name__ == "__main__":
    release = RELEASES / tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    if release.exists():
        sys.exit(f"{release} is what users of that release have stored: raise the version instead of replacing it.")
    write(release)
