"""Flights whose work is already done, for testing how it lands."""

import shutil
import subprocess

import pytest

from tailplane.facts.changes import Manifest
from tailplane.facts.envelope import Budget, Destination, Envelope, Loop, Obligation
from tailplane.facts.intent import Intent
from tailplane.facts.lifecycle import Opened
from tailplane.facts.loop import LandingProposed, LoopEnded
from tailplane.flights.intents.builds import checkout_at, pin_head
from tailplane.flights.leases import StorePort, claim
from tailplane.settings import home
from tailplane.store.home import Store
from tests.support.forges.git_folder import GitFolder

PATCH = b"diff --git a/tax.py b/tax.py\n--- a/tax.py\n+++ b/tax.py\n@@ -1 +1 @@\n-RATE = 0.2\n+RATE = 0.21\n"
PROPOSAL = LandingProposed(title="Raise the rate", description="It went up.")


class Shop:
    """A checkout, and the bare repository that is its origin."""

    def __init__(self, folder):
        self.folder = GitFolder(folder / "shop")
        self.start = self.folder.commit("Start", {"tax.py": "RATE = 0.2\n"})
        self.bare = folder / "origin.git"
        self.git = self.folder.git
        self.git("clone", "-q", "--bare", "--template=", ".", str(self.bare))
        self.git("remote", "add", "origin", "../origin.git")
        self.store = Store(home())

    def remote(self, *words):
        return subprocess.check_output(["git", "-C", self.bare, *words], text=True).strip()

    def branches(self):
        return self.remote("for-each-ref", "--format=%(refname:short)").split()

    def remove_checkout(self):
        shutil.rmtree(self.folder.path)

    def opened(self, intent=None, pinned=None, **settings):
        obligations = {
            "finished": Obligation(check="machine", rule="loop-not-exhausted"),
            "ok": Obligation(check="human", approver="lead"),
        }
        envelope = Envelope(
            kind="mend",
            produces=("change.manifest", "landing.proposal", "loop.outcome"),
            loop=Loop(name="work", executor="frontier", budget=Budget(wall_clock=60)),
            obligations=obligations,
            destination=Destination(name="out", kind="pull-request", requires=tuple(obligations), **settings),
        )
        pinned = pinned or pin_head(checkout_at(self.folder.path))
        return Opened(intent=intent or Intent(text="Raise the rate"), repository=pinned, envelope=envelope)

    def at_gate(self, patch=PATCH, proposal=PROPOSAL, **settings):
        flight = self.store.records.create(self.opened(**settings))
        port = StorePort(self.store, flight, claim(self.store, flight, "test", ()).generation)
        manifest = Manifest(paths=("tax.py",), patch=port.put_blob([patch]) if patch else None, undone=not patch)
        port.report(proposal, manifest, LoopEnded(outcome="completed"))
        return flight


@pytest.fixture
def shop(tmp_path, outside_any_checkout):
    made = Shop(tmp_path)
    yield made
    made.store.database.close()
