"""A repository's remote, through git. A token travels in git's environment, bound to its own forge's address."""

import os
import re
import subprocess
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from tailplane.code.program import UNSAFE_GIT_VARIABLE, git_output, resolve_commit
from tailplane.facts.errors import BadInput, ServiceError, check_room
from tailplane.facts.intent import PinnedRepository
from tailplane.forges.proxies import is_direct
from tailplane.logs.redaction import MARKER

if TYPE_CHECKING:
    from tailplane.forges.service import Hosted

TRANSFER_SECONDS = 600
HEADS = "refs/heads/"
_DENIED = re.compile(
    r"returned error: 40[13]|authentication failed|could not read Username|refusing to allow"
    r"|permission denied|not allowed to push code",
    re.IGNORECASE,
)
_SETTINGS = (
    ("core.hooksPath", os.devnull),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("protocol.ext.allow", "never"),
    ("push.pushOption", ""),
)


def init_for(folder: Path, commit: str) -> None:
    """Make a repository that can hold `commit`, whose length says which hash it uses."""
    git_output(folder, "init", "--quiet", "--template=", f"--object-format={'sha256' if len(commit) == 64 else 'sha1'}")


@contextmanager
def fetched(pinned: PinnedRepository) -> Iterator[Path]:
    """A repository that holds the pinned commit: the checkout if it still does, or else a temporary one."""
    if pinned.commit is None:
        raise BadInput(f"No commit of {pinned.name} is pinned: open the flight in its checkout, or add --repo.")
    if pinned.path and resolve_commit(Path(pinned.path), pinned.commit):
        yield Path(pinned.path)
        return
    if not pinned.origin:
        raise BadInput(
            f"Commit {pinned.commit[:12]} is not in {pinned.path or 'any checkout'}, and {pinned.name} has no remote "
            "to fetch it from: put the checkout back."
        )
    with TemporaryDirectory(prefix="tailplane-fetched-") as folder:
        init_for(Path(folder), pinned.commit)
        Origin(pinned.origin, Path(folder)).fetch(pinned.commit, "--depth=1")
        yield Path(folder)


class Origin:
    """`folder` is a repository of tailplane's own, as objects are fetched into it."""

    def __init__(self, url: str, folder: Path) -> None:
        from tailplane.forges.registry import hosted_at

        self.hosted = hosted_at(url)
        self.url = self.hosted.url if self.hosted and self.hosted.token else url
        self._folder = folder

    def branches(self) -> tuple[dict[str, str], str | None]:
        """Each branch's commit, and the default branch."""
        listing = self._git("list the branches of", "ls-remote", "--symref", "--", self.url, "HEAD", f"{HEADS}*")
        default = re.search(rf"^ref: {HEADS}(.+)\tHEAD$", listing, re.MULTILINE)
        tips = re.findall(rf"^(\w+)\t{HEADS}(.+)$", listing, re.MULTILINE)
        return {name: commit for commit, name in tips}, default[1] if default else None

    def fetch(self, wanted: str, *options: str) -> None:
        quiet = ("--quiet", "--no-tags", "--no-recurse-submodules")
        self._git(f"fetch {wanted} from", "fetch", *quiet, *options, "--", self.url, wanted)

    def fetch_branches(self) -> None:
        """Fetch each branch as both `name` and `origin/name`, so that either spelling resolves."""
        options = ("--quiet", "--prune", "--no-recurse-submodules", "--update-head-ok")
        places = (f"+{HEADS}*:{HEADS}*", f"+{HEADS}*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")
        self._git("fetch", "fetch", *options, "--", self.url, *places)

    def create_branch(self, branch: str, commit: str) -> None:
        # A lease on nothing: the push is refused if the branch has come to exist, even where it would fast-forward.
        only_new = f"--force-with-lease={HEADS}{branch}:"
        alone = ("--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        self._git(f"push {branch} to", "push", only_new, *alone, "--", self.url, f"{commit}:{HEADS}{branch}")

    def _git(self, doing: str, *arguments: str) -> str:
        try:
            done = subprocess.run(
                ["git", "-C", str(self._folder), *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=_environment(self.hosted),
                timeout=TRANSFER_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise ServiceError(f"git took too long to {doing} {self.url}; check your network.") from None
        if done.returncode:
            check_room(self._folder, done.stderr.decode(errors="replace"))
            raise self._refusal(doing, done.stderr.decode(errors="replace"))
        return done.stdout.decode(errors="replace")

    def _refusal(self, doing: str, errors: str) -> ServiceError:
        hosted, what = self.hosted, f"{doing} {self.url}"
        if hosted and hosted.token:
            if _DENIED.search(errors):
                return ServiceError(
                    f"The token from {hosted.token.name} may not {what}; "
                    f"it must be valid and have {hosted.forge.push_access}."
                )
            errors = errors.replace(_basic(hosted), MARKER).replace(hosted.token.reveal(), MARKER)
        said = re.findall(r"^(?:remote: +|fatal: |ssh: | ! )(\S.*?)\s*$", errors, re.MULTILINE)[:3]
        advice = "check the remote and your access to it"
        if hosted:
            advice = f"check {hosted.forge.token_variable} and your network"
        return ServiceError(f"git could not {what} ({' '.join(' '.join(said).split())[:400]}); {advice}.")


def _environment(hosted: "Hosted | None") -> dict[str, str]:
    environment = {
        name: value
        for name, value in os.environ.items()
        if not (UNSAFE_GIT_VARIABLE.fullmatch(name) or name.startswith(("GIT_TRACE", "GIT_CURL_VERBOSE")))
    }
    environment |= {"GIT_TERMINAL_PROMPT": "0", "LANGUAGE": "en", "GIT_TRACE2_CONFIG_PARAMS": "", "GIT_ASKPASS": ""}
    settings = list(_SETTINGS)
    if hosted:
        settings.append((f"http.{hosted.url}.followRedirects", "false"))
    if hosted and is_direct(hosted.url):
        settings.append((f"http.{hosted.url}.proxy", ""))
    if hosted and hosted.token:
        url = hosted.url
        # The user's own logins and rewrites are set aside, so that it is the token that is accepted or refused.
        settings += [
            ("credential.helper", ""),
            (f"url.{url}.insteadOf", url),
            (f"url.{url}.pushInsteadOf", url),
            (f"http.{url}.extraHeader", ""),
            (f"http.{url}.extraHeader", f"Authorization: Basic {_basic(hosted)}"),
        ]
        if certificates := os.environ.get("SSL_CERT_FILE"):
            settings.append(("http.sslCAInfo", certificates))
    first = int(environment.get("GIT_CONFIG_COUNT") or 0)
    for number, (key, value) in enumerate(settings, first):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return environment | {"GIT_CONFIG_COUNT": str(first + len(settings))}


def _basic(hosted: "Hosted") -> str:
    assert hosted.token
    return b64encode(f"{hosted.forge.git_user}:{hosted.token.reveal()}".encode()).decode()
