"""What was typed, as a request to a server: files become uploads, and the checkout a name and a commit."""

import gzip
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from pydantic import BaseModel

from tailplane.cli.backends.client import Client, Refused
from tailplane.cli.output import complain
from tailplane.code.checkout import Checkout, from_root
from tailplane.facts.errors import BadInput
from tailplane.facts.testing import Running
from tailplane.flights.intents.builds import BuildRequest, base_commit, checkout_at, pin_head, run_asked_for
from tailplane.flights.intents.files import display_name, opened_logs, store_reports
from tailplane.flights.intents.resolving import check_written, is_a_ticket, means_a_file, refuse_for_a_build
from tailplane.flights.intents.tickets import file_key, read_ticket
from tailplane.flights.opening import Options, envelope_of
from tailplane.logs.reading.archives import RawLog
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.reports.view import FlightView
from tailplane.rules.documents import Rules

_NAME_CHARS = 300


class Opener:
    def __init__(self, client: Client, redactor: Redactor, options: Options) -> None:
        if options.running != Running(runs=options.running.runs):
            raise BadInput("A server takes no --tests or --unsandboxed: leave it out, and name the tests in the rules.")
        self._client, self._redactor, self._options = client, redactor, options
        self._upload = _Uploader(client, redactor)

    def open(self, written: str, repo: Path | None, paths: Sequence[str], rules: Callable[[], Rules]) -> int:
        check_written(written)
        accepts, checkout = envelope_of(rules(), self._options.kind).accepts, checkout_at(repo)
        request: dict[str, object]
        if not means_a_file(written, accepts):
            request = {"intent": self._redactor.redact(written)}
        elif is_a_ticket(os.path.realpath(written), accepts):
            key = self._redactor.redact(file_key(written)) if Path(written).is_file() else None
            request = {"ticket": self._upload.ticket(written), "ticket_key": key}
        else:
            refuse_for_a_build(paths)
            return self.open_build(BuildRequest(written, repo))
        request["paths"] = from_root(checkout.root, paths) if checkout else paths
        flight = self._post(request, _repository(checkout))
        if checkout and (notice := checkout.uncommitted_notice()):
            complain(notice)
        return flight

    def open_build(self, build: BuildRequest) -> int:
        checkout = checkout_at(build.repo)
        run = run_asked_for(build, checkout)
        request: dict[str, object] = {
            "build": True,
            "wait": build.wait,
            "goal": self._redactor.redact(build.goal.strip()),
        }
        if build.source is not None and not run:
            request |= {"base": base_commit(build.base, checkout, pin_head(checkout))}
            request |= {"logs": [self._upload.log(build.source, *build.more_logs)]}
        else:
            base = checkout.resolve(build.base) if checkout and build.base else None
            request |= {"base": base or build.base, "intent": build.source or ""}
        request |= {
            "baseline": self._upload.log(build.baseline) if build.baseline else None,
            "base_logs": list(map(self._upload.log, build.base_logs)),
            "reports": self._upload.reports(build.junit),
        }
        if run:
            latest = {"name": run.repository, "host": run.host, "branch": run.branch}
            return self._post(request, None if build.source else latest)
        repository = _repository(checkout)
        if repository is None or build.repo or build.base:
            return self._post(request, repository)
        return self._post_even_without_source(request, repository)

    def _post_even_without_source(self, request: dict[str, object], repository: dict[str, str | None]) -> int:
        """Nobody asked for the checkout that the command happened to run in, and a log can be read without it."""
        try:
            return self._post(request, repository)
        except Refused as refusal:
            flight = self._post(request, None)
            complain(f"The log is read without this checkout's source. {refusal}")
            return flight

    def _post(self, request: dict[str, object], repository: dict[str, str | None] | None) -> int:
        chosen = {"kind": self._options.kind, "model": self._options.model, "environment": self._options.environment}
        if runs := self._options.running.runs:
            request = {**request, "runs": runs}
        return self._client.post(FlightView, "/flights", **request, **chosen, repository=repository).flight


def _repository(checkout: Checkout | None) -> dict[str, str | None] | None:
    """The server says whether it can get the commit: a remote-tracking branch here may be out of date."""
    if not (checkout and (pinned := pin_head(checkout))):
        return None
    host = checkout.origin.host if checkout.origin else None
    return {"name": pinned.name, "host": host, "commit": pinned.commit, "branch": pinned.branch}


class _Uploaded(BaseModel):
    upload: str


class _BlobsInMemory(list[bytes]):
    def put(self, blocks: Iterable[bytes]) -> str:
        if (content := b"".join(blocks)) not in self:
            self.append(content)
        return str(self.index(content))


@dataclass(frozen=True)
class _Uploader:
    """Sends files to a server, cleaned and redacted: only this machine knows its own secrets."""

    client: Client
    redactor: Redactor

    def log(self, *sources: str) -> str:
        with opened_logs(*sources) as logs, TemporaryFile() as packed:
            self._pack(logs, packed)
            packed.seek(0)
            return self._send(packed, display_name(*sources), "log")

    def ticket(self, source: str) -> str:
        from tailplane.flights.intents.tickets import from_text

        ticket = from_text(read_ticket(source), display_name(source), self.redactor)
        for caveat in ticket.caveats:
            complain(caveat)
        return self._send(ticket.text.encode(), source, "ticket")

    def reports(self, sources: Sequence[str]) -> list[str]:
        """Only the failed cases are sent."""
        reports, caveats = store_reports(sources, held := _BlobsInMemory(), self.redactor)
        for caveat in caveats:
            complain(caveat)
        return [self._send(held[int(report.blob)], report.name, "report") for report in reports]

    def _pack(self, logs: list[RawLog], packed: IO[bytes]) -> None:
        if logs[0].job is None:
            with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1) as stream:
                stream.writelines(clean(logs[0].chunks, self.redactor))
            return
        jobs = [self.redactor.redact(log.job or "") for log in logs]
        # As GitHub names them, which lets two jobs share a name but cannot hold a folder.
        numbered = not any("/" in job for job in jobs)
        with ZipFile(packed, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for number, (job, log) in enumerate(zip(jobs, logs, strict=True)):
                with archive.open(f"{number}_{job}.txt" if numbered else f"{job}.log", "w", force_zip64=True) as member:
                    member.writelines(clean(log.chunks, self.redactor))

    def _send(self, content: bytes | IO[bytes], source: str, holds: str) -> str:
        name = re.sub(r"[\x00-\x1f\x7f]", " ", self.redactor.redact(display_name(source)))[-_NAME_CHARS:]
        reply = self.client.send("POST", "/uploads", {"name": name, "holds": holds}, content=content)
        return self.client.parse(_Uploaded, reply).upload
