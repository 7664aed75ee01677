"""Files sent to a server. Each is cleaned and redacted first, since only this machine knows its own secrets."""

import gzip
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from pydantic import BaseModel

from tailplane.cli.backends.client import Client
from tailplane.cli.output import complain
from tailplane.flights.intents.files import display_name, opened_logs
from tailplane.flights.report_files import store_reports
from tailplane.flights.ticket_files import read_ticket
from tailplane.logs.reading.archives import RawLog
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor

_NAME_CHARS = 300


class _Uploaded(BaseModel):
    upload: str


class _Held(list[bytes]):
    def put(self, blocks: Iterable[bytes]) -> str:
        if (content := b"".join(blocks)) not in self:
            self.append(content)
        return str(self.index(content))


@dataclass(frozen=True)
class Uploader:
    client: Client
    redactor: Redactor

    def log(self, *sources: str) -> str:
        with opened_logs(*sources) as logs, TemporaryFile() as packed:
            self._pack(logs, packed)
            packed.seek(0)
            return self._send(packed, display_name(*sources), "log")

    def ticket(self, source: str) -> str:
        from tailplane.flights.ticket_text import from_text

        ticket = from_text(read_ticket(source), display_name(source), self.redactor)
        for caveat in ticket.caveats:
            complain(caveat)
        return self._send(ticket.text.encode(), source, "ticket")

    def reports(self, sources: Sequence[str]) -> list[str]:
        """Only the failed cases are sent."""
        reports, caveats = store_reports(sources, held := _Held(), self.redactor)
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
