"""Runs the tailplane command on a case, and `git bisect run` beside it."""

import json
import os
import re
import shlex
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.proof.judging import Grade, Json, judge_attribution, judge_proof
from benchmarks.proof.making import Case, copy_of
from benchmarks.proof.projects import install_command
from benchmarks.proof.shell import OFFLINE, Run, Unmade, must, run, timed

LIMIT_SECONDS = 900
ADDRESSES = (
    *("GITHUB_SERVER_URL", "GITHUB_API_URL", "GITLAB_URL", "GITEA_URL", "FORGEJO_URL", "JIRA_URL"),
    *("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OLLAMA_BASE_URL"),
)
WITHHELD = re.compile(r"^(TAILPLANE_|GITHUB_|GITLAB_|CI_|CI$|VIRTUAL_ENV$)|_(TOKEN|API_KEY)$")
MANIFEST = re.compile(r"^\+\+\+ b/(requirements.*|setup\.(py|cfg)|pyproject\.toml|package(-lock)?\.json)$", re.M)
NEVER_PATCHED = ("wrong-test", "old-flake", "new-flake", "polluter", "not-reproduced")


@dataclass
class Score:
    name: str
    kind: str
    held_out: bool
    plain: Grade | None = None  # The attribution without --prove.
    plain_answer: str = ""
    grade: Grade | None = None
    reason: str = ""
    runs: int | None = None
    wall: float | None = None
    cpu: float | None = None  # Only tailplane's own: the system does not count a sandbox's processes with it.
    bisect_wall: float | None = None
    bisect_cpu: float | None = None
    patch: str | None = None  # green, red, none, or unwanted for a kind that must get none.


@dataclass(frozen=True)
class Session:
    """The command, with a home of its own and nothing of the user's services."""

    program: str
    case: Case
    folder: Path
    environment: dict[str, str]

    def call(self, words: str, saved_as: str) -> tuple[Run, str]:
        """Return the run, whose output is stderr, and stdout. Both are kept beside the case."""
        out = self.case.folder / saved_as
        command = f"{shlex.quote(self.program)} {words} > {shlex.quote(str(out))}"
        done = timed(command, self.folder, self.environment, LIMIT_SECONDS)
        out.with_suffix(".stderr").write_text(done.output)
        return done, out.read_text()

    def flight(self, verb: str, options: str, saved_as: str) -> tuple[Run, Json | None]:
        log, repo, baseline = (
            shlex.quote(str(self.case.folder / one)) for one in ("failing.log", "repo", "passing.log")
        )
        inputs = f"{log} --repo {repo} --base {self.case.truth['base']} --baseline {baseline}"
        done, text = self.call(f"{verb} {inputs} {options} --json", saved_as)
        if must("git status --porcelain && git rev-parse HEAD", self.case.folder / "repo").output.split() != [
            self.case.truth["head"]
        ]:
            raise Unmade(f"The checkout was changed. Delete {self.case.folder} to make it again.")
        try:
            flight = json.loads(text)
        except json.JSONDecodeError:
            return done, None
        return done, flight if "failures" in flight else None


@contextmanager
def session(program: str, case: Case) -> Iterator[Session]:
    # A port that is held and never listened on refuses every connection.
    with TemporaryDirectory() as folder, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        environment = {name: value for name, value in os.environ.items() if not WITHHELD.search(name)}
        environment |= dict.fromkeys(ADDRESSES, f"http://127.0.0.1:{closed.getsockname()[1]}") | OFFLINE
        environment |= {"TAILPLANE_HOME": f"{folder}/home", "TAILPLANE_MODEL": "none"}
        yield Session(program, case, Path(folder), environment)


def first_failure(flight: Json | None) -> Json:
    return flight["failures"][0] if flight and flight["failures"] else {}


def no_flight(done: Run) -> str:
    last = "".join(done.output.strip().splitlines()[-1:])
    return f"no flight ({'timed out' if done.timed_out else f'exit {done.status}'}): {last}"


def score_plain(program: str, case: Case, score: Score) -> None:
    with session(program, case) as tailplane:
        done, flight = tailplane.flight("diagnose", "--model none", "plain.json")
    failure = first_failure(flight)
    score.plain = judge_attribution(failure, case.truth)
    score.plain_answer = failure.get("attribution", "no failure found") if flight else no_flight(done)


def score_proof(tailplane: Session, score: Score) -> None:
    case = tailplane.case
    done, flight = tailplane.flight("diagnose", "--prove --model none", "proof.json")
    failure = first_failure(flight)
    score.grade, score.reason = judge_proof(failure, case.truth) if flight else ("undecided", no_flight(done))
    if failure.get("proof"):
        score.runs, score.wall, score.cpu = len(failure["proof"]["runs"]), done.wall, done.cpu


def score_bisect(case: Case, score: Score, cache: Path) -> None:
    command = case.row.project.command
    with TemporaryDirectory(dir=cache) as folder:
        copy = Path(folder, "repo")
        copy_of(case, copy, cache)
        # Someone who bisects has built the project before.
        run(command, copy)
        # Mocha's exit status is its count of failures, and 125 or more means something else to git.
        script = shlex.quote(f"{command} || exit 1")
        done = run(f"git bisect start HEAD {case.truth['base']} && git bisect run sh -c {script}", copy, LIMIT_SECONDS)
    if f"{case.truth['commit']} is the first bad commit" not in done.output:
        raise Unmade(f"git bisect disagrees with the truth:\n{done.output[-1500:]}")
    score.bisect_wall, score.bisect_cpu = done.wall, done.cpu


def score_fix(tailplane: Session, score: Score, cache: Path) -> None:
    case = tailplane.case
    done, flight = tailplane.flight("fix", "", "fix.json")
    if not flight:
        score.patch = no_flight(done)
        return
    shown, patch = tailplane.call(f"diff {flight['flight']}", "fix.patch")
    if not shown.green or not re.search(r"^--- ", patch, re.M):
        score.patch = "none"
    elif case.row.kind in NEVER_PATCHED:
        score.patch = "unwanted"
    else:
        score.patch = "green" if mends(case, patch, cache) else "red"


def mends(case: Case, patch: str, cache: Path) -> bool:
    """Whether the project's own command passes, outside tailplane, in a copy with the patch applied."""
    project = case.row.project
    with TemporaryDirectory(dir=cache) as folder:
        copy = Path(folder, "repo")
        copy_of(case, copy, cache)
        Path(folder, "fix.patch").write_text(patch)
        # The files of node_modules are links to those that other cases share.
        reinstall = ["rm -rf node_modules", install_command(project)] if MANIFEST.search(patch) else []
        done = run(" && ".join(["git apply ../fix.patch", *reinstall, project.command]), copy)
    (case.folder / "fix.log").write_text(done.output)
    return done.green
