"""One sentence on what stopped a proof, and what would help."""

import re
from collections.abc import Sequence
from pathlib import Path

from tailplane.facts.claim import Claim
from tailplane.facts.envelope import DEFAULT_RUNS
from tailplane.facts.proof import Proof
from tailplane.reports.wording import counted
from tailplane.rules.values import written_duration
from tailplane.sandbox.bubblewrap import NoSandbox
from tailplane.sandbox.limits import MIB
from tailplane.sandbox.relocated import MOST_IGNORED_BYTES

_IN_THE_JOB = "run `tailplane run --prove -- COMMAND` in the failing job"
_NO_NETWORK = re.compile(
    r"(?i)network is unreachable|name resolution|name or service not known|could not resolve host|EAI_AGAIN"
    r"|ENETUNREACH|\bENOTFOUND\b|UnknownHostException|no such host|failed to lookup address"
)
_NOT_INSTALLED = re.compile(
    r"(?:No module named|Cannot find (?:module|package)|no matching package named) ['`]?(@?\w[\w./-]{0,80})"
    r"|(?<![\w.-])([\w.-]{1,80}): (?:command )?not found"
)


def out_of_runs(claim: Claim) -> str:
    allowed, most = claim.running.runs or DEFAULT_RUNS, claim.envelope.loop.budget.runs or DEFAULT_RUNS
    # Twice a small budget would still be too few to confirm anything.
    enough = min(max(2 * allowed, DEFAULT_RUNS), most)
    more = f"allow more with --runs {enough}" if allowed < most else "raise `budget.runs` in the rules"
    return f"The budget of {counted(allowed, 'run')} ended before the proof did: {more}."


def out_of_time(claim: Claim, seconds: int) -> str:
    quicker = "run a quicker command" if claim.running.own_job else "give a quicker command with --tests"
    return (
        f"The {written_duration(seconds)} for experiments ended before the proof did: {quicker}, "
        "or raise `budget.proof-time` in the rules."
    )


def no_sandbox(lack: NoSandbox) -> str:
    return f"There is no sandbox, because {lack.why}: {lack.remedy}, or use `tailplane run --prove -- COMMAND`."


def without_large_files(obstacle: str | None, paths: Sequence[Path]) -> str | None:
    """For a proof that was not confirmed, whose runs may have needed them."""
    if not paths:
        return obstacle
    names = ", ".join(f"`{path}`" for path in paths[:3]) + (f" and {len(paths) - 3} more" if paths[3:] else "")
    said = (
        f"The runs went without {names}, since nothing ignored that is over {MOST_IGNORED_BYTES // MIB} MiB is copied."
    )
    return f"{obstacle} {said}" if obstacle else said


def not_installed(printed: str) -> str | None:
    """The program or module that a run's output says it could not find."""
    missing = _NOT_INSTALLED.search(printed)
    return (missing[1] or missing[2]) if missing else None


def dead_end(proof: Proof, claim: Claim, at_the_head: Sequence[str], lack: str | None) -> str | None:
    """For a proof that the planner ended. `at_the_head` is why, and what, the runs of the failing commit printed."""
    if proof.confirmed:
        return proof.obstacle or (lack if proof.attribution == "unknown" else None)
    is_own, printed = claim.running.own_job is not None, "\n".join(at_the_head)
    if proof.verdict == "not-reproduced":
        if is_own:
            return "It may be a rare flake, or need what the runs' copies lack: caches, build output or git history."
        return f"It may be a rare flake, or need something that only the job had: {_IN_THE_JOB}."
    reproduced = proof.with_cause.failed > 0
    is_sandboxed = not (is_own or claim.running.unsandboxed)
    if is_sandboxed and proof.verdict == "undecided" and _NO_NETWORK.search(printed):
        return f"The command needs a network, and the sandbox has none: {_IN_THE_JOB}."
    if reproduced:
        return (lack if proof.verdict == "undecided" else None) or proof.obstacle
    if missing := not_installed(printed):
        if is_sandboxed:
            return (
                f"The command cannot find `{missing}` in the sandbox: install the dependencies in the checkout, "
                f"and not as links to other folders, or {_IN_THE_JOB}."
            )
        where = (
            "if it is build output, make the command build it" if is_own else "install the dependencies in the checkout"
        )
        return f"The command cannot find `{missing}` here: {where}."
    if not is_own and at_the_head and "no such test" in at_the_head[0]:
        return "The test was not found here: if the step runs in a subfolder, add --tests 'cd DIR && COMMAND'."
    why = f" ({at_the_head[0].rstrip('.')})" if at_the_head and at_the_head[0] else ""
    advice = "replay the flight for its output" if is_own else f"check the installed dependencies, or {_IN_THE_JOB}"
    return f"Here the step neither passes nor fails as it did in the log{why}: {advice}."
