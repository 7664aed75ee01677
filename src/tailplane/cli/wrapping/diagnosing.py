"""The process that diagnoses a wrapped command's failure. It reads a `Failed` from stdin, and writes to stderr."""

import gc
import logging
import os
import pickle
import shlex
import signal
import sys
import traceback
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from tailplane.cli.backends.local import LocalBackend
from tailplane.cli.ci.job_output import add_to_summary, log
from tailplane.cli.output import complain, print_json, use_utf8
from tailplane.cli.render.console import terminal
from tailplane.cli.render.flight import print_flight
from tailplane.cli.wrapping.bases import find_base, shallowness
from tailplane.cli.wrapping.uncommitted import Work, read_work
from tailplane.cli.wrapping.wrapper import Failed
from tailplane.code.checkout import Checkout
from tailplane.code.git import GitRepository
from tailplane.code.snapshots import snapshot_patch, take_snapshot
from tailplane.facts.envelope import Envelope
from tailplane.facts.errors import BadInput, ServiceError, TailplaneError
from tailplane.facts.intent import Intent, PinnedRepository
from tailplane.facts.proof import ProofEnded
from tailplane.facts.record import every
from tailplane.facts.testing import OwnJob, Running
from tailplane.facts.text import some_of
from tailplane.flights.intents.builds import checkout_at, pin_head
from tailplane.flights.intents.commands import command_intent, deploys
from tailplane.flights.opening import Options
from tailplane.logs.redaction import for_a_forge
from tailplane.own_secrets import redactor_for
from tailplane.reports.markdown import flight_as_markdown
from tailplane.reports.repairs import undo_as_markdown
from tailplane.reports.view import FlightView
from tailplane.runner.hidden import HiddenFiles
from tailplane.settings import Settings

_WORK_SECONDS, _WORK_BYTES = 20, 256 << 20


def diagnose(backend: LocalBackend, failed: Failed) -> FlightView:
    """Always on this machine, whatever TAILPLANE_URL says, since the environment that failed is here."""
    flight = _Opening(backend, failed).open()
    with suppress(KeyboardInterrupt):
        backend.run_and_trace(flight)
    return backend.view(flight)


@dataclass
class _Opening:
    """Whatever keeps it from using the checkout or from proving becomes a caveat, and the diagnosis still comes."""

    backend: LocalBackend
    failed: Failed
    caveats: list[str] = field(default_factory=list)

    def open(self) -> int:
        backend, failed = self.backend, self.failed
        command = shlex.join(failed.request.command).encode(errors="replace").decode()
        intent = command_intent(command, failed.output, failed.status, backend.store.blobs, backend.redactor)
        if failed.dropped:
            self.caveats.append(
                f"The output was too long to keep: {failed.dropped:,} bytes of its middle were not read."
            )
        job, repository = None, None
        try:
            if (checkout := checkout_at(None)) and (repository := pin_head(checkout)):
                intent, repository, job = self._with_the_change(intent, repository, checkout)
        except (BadInput, ServiceError) as error:
            self.caveats.append(str(error))
        options = Options("diagnose", running=Running(own_job=job))
        if failed.request.prove:
            try:
                return self._open(self._proving(options, command), intent, repository)
            except BadInput as error:
                self.caveats.append(f"Nothing was run again. {error}")
        # A team's own `diagnose` may run code. That is not the user's asking, so it stays in the sandbox.
        if backend.plan(options, intent, repository, preview=True).envelope.may_run_code:
            options = Options("diagnose")
        return self._open(options, intent, repository)

    def _open(self, options: Options, intent: Intent, repository: PinnedRepository | None) -> int:
        return self.backend.open_resolved(options, intent.model_copy(update={"caveats": self.caveats}), repository)

    def _proving(self, options: Options, command: str) -> Options:
        if options.running.own_job is None:
            raise BadInput("Experiments need a git checkout with a commit, and a snapshot of any uncommitted work.")
        if deploys(command, Path.cwd()):
            raise BadInput("The command deploys or publishes: wrap only the part that builds or tests.")
        if self.backend.redacted(command) != command:
            raise BadInput("The command holds a secret, which the record would keep: pass it in a variable.")
        match self.failed.request.command:
            # Experiments are run by sh, and can select one test only from a script that is not quoted.
            case ["sh", "-c", script] if script.strip():
                command = script
        running = options.running.model_copy(update={"tests": command, "runs": self.failed.request.runs})
        return replace(options, kind="diagnose-prove", running=running)

    def _with_the_change(
        self, intent: Intent, repository: PinnedRepository, checkout: Checkout
    ) -> tuple[Intent, PinnedRepository, OwnJob]:
        work = self._work()
        envelope = self.backend.plan(Options("diagnose"), intent, repository, preview=True).envelope
        commit, patch = self._snapshot(checkout.root, work, envelope)
        folder, is_dirty = Path.cwd().resolve().relative_to(checkout.root), commit != work.head
        job = OwnJob(
            checkout=str(checkout.root),
            folder=folder.as_posix() if folder.parts else "",
            uncommitted=is_dirty,
            parent=work.head if is_dirty else None,
            patch=patch,
            shallowness=shallowness(checkout),
        )
        intent = intent.model_copy(update={"base": self._base(checkout, work, is_dirty)})
        return intent, repository.model_copy(update={"commit": commit}), job

    def _work(self) -> Work:
        if self.failed.work and self.failed.work.head != "(initial)":
            return self.failed.work
        if not (work := read_work(_WORK_SECONDS, _WORK_BYTES)):
            raise BadInput(
                f"The uncommitted files are unreadable or over {_WORK_BYTES >> 20} MB, so the source shown is the last "
                "commit's: see `git status`, and ignore what is not source."
            )
        if work.files:
            self.caveats.append("Uncommitted files were read after the command, so they include any that it wrote.")
        return work

    def _snapshot(self, root: Path, work: Work, envelope: Envelope) -> tuple[str, str | None]:
        """The commit to pin, and the blob from which it can be made again."""
        if not work.files:
            return work.head, None

        def hidden_at(commit: str) -> list[str]:
            files = HiddenFiles(GitRepository(root, commit), envelope.hidden, root, envelope.readable)
            return list(filter(files.is_hidden, kept))

        kept = dict(work.files)
        if hidden := [path for path in hidden_at(work.head) if kept[path]]:
            self.caveats.append(f"Uncommitted changes to secret or hidden files were left out: {some_of(hidden)}.")
            kept = {path: file for path, file in kept.items() if path not in hidden}
        if (commit := take_snapshot(root, work.head, kept)) == work.head:
            return commit, None
        # A patch shows a removed file's text, and a renamed secret file is known only from the snapshot.
        patch = None if hidden_at(commit) else snapshot_patch(root, commit)
        text = (patch or b"").decode(errors="replace")
        is_safe = patch and self.backend.redactor.redact(text) == text
        return commit, self.backend.store.blobs.put([patch]) if patch and is_safe else None

    def _base(self, checkout: Checkout, work: Work, is_dirty: bool) -> str | None:
        request = self.failed.request
        if request.base is None:
            base, lack = find_base(checkout, work.head, is_dirty=is_dirty)
        else:
            base = checkout.resolve(request.base)
            unknown = f"--base {request.base} is not a commit in the checkout: check its name, or fetch it."
            lack = None if base else shallowness(checkout) or unknown
        self.caveats += filter(None, [lack])
        return base


def _small_patch(backend: LocalBackend, flight: int) -> str | None:
    """The first undo with which the whole step passed, as Markdown."""
    endings = every((entry.fact for entry in backend.entries(flight)), ProofEnded)
    if not (blob := next((each.patch for each in endings if each.undo_mends and each.can_be_mended), None)):
        return None
    shown = undo_as_markdown(b"".join(backend.store.blobs.read(blob)))
    # The summary is redacted once more, and a patch that this would alter would not apply.
    return shown if shown and for_a_forge(shown) == shown else None


def _show(view: FlightView, patch: str | None) -> None:
    console = terminal(stderr=True)
    console.print()
    with redirect_stdout(sys.stderr):
        # These two services obey commands in a job's log, and a commit's or a model's words must not be one.
        if os.environ.get("GITHUB_ACTIONS") or os.environ.get("TF_BUILD"):
            with console.capture() as shown:
                print_flight(console, view)
            log(shown.get())
        else:
            print_flight(console, view)
        add_to_summary("\n\n".join(filter(None, [flight_as_markdown(view), patch])))


def main() -> None:
    gc.freeze()
    use_utf8()
    logging.captureWarnings(True)
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt_once)
    try:
        failed: Failed = pickle.load(sys.stdin.buffer)
        view = diagnose(backend := LocalBackend(None), failed)
        if failed.request.as_json:
            print_json(view.model_dump(mode="json"))
        _show(view, _small_patch(backend, view.flight))
    except KeyboardInterrupt:
        complain("The diagnosis was stopped.")
    except Exception as error:
        # The user's own settings may be what failed.
        redact = redactor_for(Settings.model_construct()).redact
        if isinstance(error, TailplaneError | OSError):
            complain(redact(f"There is no diagnosis. {error}"))
        else:
            print(redact(f"tailplane met a bug; please report it.\n{traceback.format_exc()}"), file=sys.stderr)


def _interrupt_once(number: int, _frame: object) -> None:
    """A signal to the whole job comes twice, as the wrapper passes it on, and must not cut the clean-up short."""
    signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


if __name__ == "__main__":
    main()
