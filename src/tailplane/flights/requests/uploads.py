"""Files sent ahead of a request. A request names one by an id that only its sender can use, never by a hash."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import BinaryIO, Literal

from sqlalchemy import select

from tailplane.facts.base import Frozen
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import ItemSubject, StoredLog, StoredReport
from tailplane.facts.people import Person
from tailplane.flights.intents.builds import store_logs
from tailplane.flights.intents.files import store_sent_report
from tailplane.flights.intents.tickets import decode_ticket, from_text
from tailplane.forges.items.item import MAX_ITEM_BYTES
from tailplane.logs.junit import MAX_REPORT_BYTES
from tailplane.logs.reading.archives import open_logs
from tailplane.logs.redaction import Redactor
from tailplane.store.home import Store
from tailplane.store.schema import uploads

KEPT_FOR = timedelta(days=1)
Holds = Literal["log", "ticket", "report"]


class Upload(Frozen):
    name: str
    holds: Holds
    logs: tuple[StoredLog, ...] = ()
    ticket: ItemSubject | None = None
    report: StoredReport | None = None
    caveats: tuple[str, ...] = ()


def keep_upload(store: Store, person: Person, stream: BinaryIO, name: str, holds: Holds, redactor: Redactor) -> str:
    """Only what has been cleaned and redacted is stored."""
    name = redactor.redact(name)
    if holds == "log":
        upload = Upload(name=name, holds=holds, logs=store_logs(open_logs(stream, name), store.blobs, redactor))
    elif holds == "report":
        report = store_sent_report(stream.read(MAX_REPORT_BYTES + 1), name, store.blobs, redactor)
        upload = Upload(name=name, holds=holds, report=report)
    else:
        ticket = from_text(decode_ticket(stream.read(MAX_ITEM_BYTES + 1), name), name, redactor)
        subject = ItemSubject(address=None, title=ticket.title, blob=store.blobs.put([ticket.text.encode()]))
        upload = Upload(name=name, holds=holds, ticket=subject, caveats=ticket.caveats)
    key, now = secrets.token_hex(16), datetime.now(UTC)
    with store.database.writing("uploads") as connection:
        connection.execute(uploads.delete().where(uploads.c.at < now - KEPT_FOR))
        row = {"upload": key, "by": person.name, "at": now, "body": upload.model_dump_json()}
        connection.execute(uploads.insert(), row)
    return key


def find_upload(store: Store, person: Person, key: str, holds: Holds) -> Upload:
    fresh = uploads.c.at >= datetime.now(UTC) - KEPT_FOR
    with store.database.reading() as connection:
        body = connection.scalar(
            select(uploads.c.body).where(uploads.c.upload == key, uploads.c.by == person.name, fresh)
        )
    if body is None:
        raise BadInput(f"You have no upload {key} from the last day: upload the file again.")
    upload = Upload.model_validate_json(body)
    if upload.holds != holds:
        raise BadInput(f"{upload.name} was uploaded as a {upload.holds}: upload it again as a {holds}.")
    return upload
