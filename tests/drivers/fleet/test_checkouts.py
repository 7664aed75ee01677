"""Where a runner gets a flight's commit, with real git."""

import pytest

from tailplane.code.checkout import Checkout
from tailplane.facts.claim import Claim
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import Intent, PinnedRepository
from tailplane.facts.testing import Running
from tailplane.flights.intents.builds import resolve_run
from tailplane.forges.addresses import parse_run_address
from tailplane.rules.compose import compose
from tailplane.rules.loading.shipped import shipped_rules
from tailplane.runner.checkouts import Checkouts
from tailplane.runner.commands import with_sandbox_required
from tests.support.cli import use
from tests.support.forges.git_folder import GitFolder
from tests.support.forges.git_hosting import ProposingGitHub

QUESTION = Intent(text="Why?")


@pytest.fixture
def servers(tmp_path):
    folder = GitFolder(tmp_path / "server" / "shop")
    folder.head = folder.commit("Start", {"tax.py": "RATE = 0.2\n"})
    return folder


@pytest.fixture
def forge(servers, monkeypatch):
    with ProposingGitHub() as forge:
        forge.add_repository("acme/shop", servers.path)
        forge.host_repository("acme/shop", servers.path / ".git")
        use(monkeypatch, forge.env())
        yield forge


def claim_of(pinned, intent=QUESTION, kind="investigate", **more):
    envelope = compose(shipped_rules(), kind)
    return Claim(flight=1, generation=1, intent=intent, repository=pinned, envelope=envelope, model=None, **more)


@pytest.mark.parametrize("origin", [None, "{path}", "file://{path}"])
@pytest.mark.parametrize("task", ["work", "land"])
def test_a_path_that_the_server_names_is_not_opened_though_it_is_there(servers, tmp_path, origin, task):
    origin = origin and origin.format(path=servers.path)
    pinned = PinnedRepository(name="shop", commit=servers.head, path=str(servers.path), origin=origin)

    with pytest.raises(BadInput, match="start the runner with --repo and a checkout in a folder named shop"):
        Checkouts([], tmp_path / "shelf").localise(claim_of(pinned, kind="implement", task=task))


def test_an_offered_checkout_brings_its_own_remote(servers, tmp_path):
    servers.git("clone", "-q", ".", str(bare := tmp_path / "shop.git"), "--bare")
    servers.git("clone", "-q", str(bare), str(own := tmp_path / "shop"))
    pinned = PinnedRepository(name="shop", commit=servers.head, path=str(servers.path), origin=str(servers.path))

    supplied = Checkouts([Checkout(own)], tmp_path / "shelf").localise(claim_of(pinned)).repository

    assert (supplied.path, supplied.origin) == (str(own), str(bare))


def test_a_mirror_gets_a_head_and_a_base_that_are_on_no_branch(servers, forge, tmp_path):
    loose = []
    for name in ("base", "head"):
        loose.append(servers.commit(name, {"tax.py": name}))
        servers.git("update-ref", f"refs/pull/1/{name}", "HEAD")
        servers.git("reset", "-q", "--hard", servers.head)
    namesake = GitFolder(tmp_path / "namesake")
    namesake.git("remote", "add", "origin", "https://forge.invalid/acme/shop.git")
    checkouts = Checkouts([Checkout(namesake.path)], tmp_path / "home" / "shelf")
    pinned = PinnedRepository(name="acme/shop", commit=loose[1], origin=forge.origin)
    assert checkouts.offered_for(pinned) is None

    supplied = checkouts.localise(claim_of(pinned, Intent(text="Review it.", base=loose[0]))).repository

    [mirror] = [path for path in checkouts.mirrors.iterdir() if path.is_dir()]
    assert (supplied.path, [Checkout(mirror).resolve(one) for one in loose]) == (str(mirror), loose)


def test_a_runner_with_the_wrong_token_says_which(servers, forge, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "an-expired-token")
    pinned = PinnedRepository(name="acme/shop", commit=servers.head, origin=forge.origin)

    with pytest.raises(BadInput, match=r"This runner cannot get acme/shop at .*The token from GITHUB_TOKEN may not"):
        Checkouts([], tmp_path / "shelf").localise(claim_of(pinned))


def test_a_run_is_diagnosed_from_its_forge_with_no_mirror(servers, forge, tmp_path):
    intent, pinned, _ = resolve_run(parse_run_address(forge.add_run().url), Checkout(servers.path), wait=False)
    assert pinned.path

    assert Checkouts([], tmp_path / "shelf").localise(claim_of(pinned, intent, "diagnose")).repository.path is None
    assert not (tmp_path / "shelf").exists()


def test_the_opener_cannot_switch_a_runners_sandbox_off():
    assert not with_sandbox_required(claim_of(None, running=Running(unsandboxed=True))).running.unsandboxed


def test_a_runner_keeps_the_runs_asked_for_and_diagnoses_without_a_sandbox(monkeypatch):
    monkeypatch.setenv("PATH", "")
    asked = Running(tests="make test", unsandboxed=True, runs=80)
    claim = with_sandbox_required(claim_of(None, kind="prove", running=asked))
    assert claim.running == Running(tests="make test", runs=80)
