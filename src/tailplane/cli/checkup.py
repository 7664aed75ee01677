"""The checks behind `doctor`."""

import asyncio
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from tailplane.agent.model.options import qualify
from tailplane.cli.backends import current_backend
from tailplane.cli.options import server_url
from tailplane.facts.errors import BadInput, TailplaneError, needing_extra
from tailplane.forges.gitea.service import Gitea
from tailplane.forges.gitlab.instance import SIGN_IN
from tailplane.forges.gitlab.service import GitLab
from tailplane.forges.jira.service import Jira
from tailplane.forges.registry import connect
from tailplane.reports.wording import ADD_A_MODEL, counted
from tailplane.rules.loading.problems import Problems
from tailplane.runner.equipment import equip
from tailplane.sandbox.bubblewrap import NoSandbox, check_sandbox
from tailplane.settings import Settings, home, load_settings
from tailplane.store.home import Store

State = Literal["ok", "absent", "broken"]
_AS_A_RUNNER = ", as a runner"


class Check(NamedTuple):
    name: str
    state: State
    """`absent` is something optional that is not set up."""
    detail: str


class Absent(Exception):
    pass


def check_up(model: str | None) -> Iterator[Check]:
    yield _check("git", _git)
    if server_url():
        yield (server := _check("server", _server))
        yield from _check_temporal()
        # A person's flights use the server's sandbox, forges and model. A runner's use its own.
        if server.detail.endswith(_AS_A_RUNNER):
            yield from _check_equipment(model)
        elif server.state == "ok":
            yield _check("rules", _rules)
        return
    yield (store := _check("store", lambda: Store(home()).database.where))
    if store.state == "ok":
        yield _check("rules", _rules)
    yield from _check_temporal()
    yield from _check_equipment(model)


def _check_equipment(model: str | None) -> Iterator[Check]:
    yield _check("sandbox", _sandbox)
    yield _check("github", _github)
    yield _check("gitlab", _gitlab)
    yield _check("gitea", _gitea)
    yield _check("jira", _jira)
    yield _check("model", lambda: _model(model))


def _check(name: str, probe: Callable[[], str]) -> Check:
    try:
        return Check(name, "ok", probe())
    except Absent as absent:
        return Check(name, "absent", str(absent))
    except TailplaneError as error:
        return Check(name, "broken", str(error))


def _check_temporal() -> Iterator[Check]:
    # Settings that cannot be read are reported by the checks that always need them.
    with suppress(BadInput):
        if (settings := load_settings()).temporal:
            yield _check("temporal", lambda: _temporal(settings))


def _temporal(settings: Settings) -> str:
    with needing_extra("fleet"):
        from tailplane.drivers.fleet.connection import Temporal
    return asyncio.run(Temporal(settings).check())


def _git() -> str:
    if not (git := shutil.which("git")):
        raise BadInput("git is not on the PATH: install it to read source and diffs.")
    return subprocess.run([git, "--version"], capture_output=True, text=True, check=False).stdout.strip()


def _server() -> str:
    from tailplane.cli.backends.client import Client, Refused
    from tailplane.web.access.authentication import FOR_PEOPLE
    from tailplane.web.api.shapes import Identity

    client = Client()
    try:
        caller = client.get(Identity, "/me")
    except Refused as refused:
        if not str(refused).startswith(FOR_PEOPLE):
            raise
        return f"{client.url}{_AS_A_RUNNER}"
    roles = "every role" if caller.roles is None else ", ".join(caller.roles) or "no role"
    return f"{client.url}, as {caller.name} ({roles})"


def _rules() -> str:
    try:
        rules = current_backend().rules()
    except Problems as faults:
        raise BadInput(
            f"The rules in force have {counted(len(faults.problems), 'fault')}, so no flight can open: "
            f"use the version of tailplane that applied them. The first is {faults.problems[0]}"
        ) from None
    return f"{'applied' if rules.versions else 'built-in'}, with {counted(len(rules.work_kinds), 'work kind')}"


def _sandbox() -> str:
    try:
        return check_sandbox()
    except NoSandbox as lack:
        raise Absent(str(lack)) from None


def _github() -> str:
    forge = connect(None)
    if not forge.credentials():
        raise Absent("No token. Log files work without one; for run URLs set GITHUB_TOKEN or run `gh auth login`.")
    return forge.check_access()


def _gitlab() -> str:
    forge = GitLab().ci()
    if not forge.credentials():
        raise Absent(f"No token. For pipeline URLs {SIGN_IN}.")
    return forge.check_access()


def _gitea() -> str:
    if not (instance := Gitea.configured()):
        raise Absent("Not set up. For Gitea or Forgejo issues set GITEA_URL and GITEA_TOKEN.")
    if not instance.token():
        raise Absent(f"No token, so only public issues on {instance.host} can be read: set {instance.token_variable}.")
    return instance.tracker().check_access()


def _jira() -> str:
    if not (instance := Jira.configured()):
        raise Absent("Not set up. For Jira tickets set JIRA_URL and JIRA_TOKEN, and on Jira Cloud JIRA_EMAIL.")
    if not instance.token():
        raise Absent(f"No token, so only public tickets on {instance.host} can be read: set JIRA_TOKEN.")
    return instance.tracker().check_access()


def _model(flag: str | None) -> str:
    settings = load_settings().with_flags(flag)
    if settings.model is None:
        raise Absent(f"None named, so you get the first pass. Add one with `{ADD_A_MODEL}`.")
    from tailplane.agent.model.providers import ping_model

    return ping_model(qualify(settings.model), equip(settings).options)
