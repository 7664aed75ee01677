"""A reply's text on its way to the record. This loads no provider, so the loop can start before one has loaded."""

import re
from threading import Lock

from tailplane.agent.prompting.text import shared_start
from tailplane.facts.claim import RecordPort
from tailplane.facts.loop import Prose
from tailplane.logs.redaction import Redactor

# A secret is recognised only once enough of it has come, so the end of an unfinished line waits.
_HELD_BACK = 64
_MAY_BE_HALF_A_SECRET = re.compile(r"(?<!\S)\S{12,}\Z")


class ProseStream:
    """Reports a reply's text as it streams, redacted. One thread adds text while another reports it."""

    def __init__(self, port: RecordPort, redactor: Redactor) -> None:
        self._port = port
        self._redactor = redactor
        self._lock = Lock()
        self._text = ""
        self._sent = ""
        self._closed = False

    def add(self, text: str) -> None:
        with self._lock:
            if not self._closed:
                self._text += text

    def flush(self) -> None:
        """Report the text so far, except an end that later text could turn into a secret."""
        with self._lock:
            redacted = self._redactor.redact(self._text)
            settled = max(redacted.rfind("\n"), redacted.rfind(" ", 0, max(len(redacted) - _HELD_BACK, 0))) + 1
            self._send(redacted[:settled])

    def finish(self, *, whole: bool) -> None:
        """Send the rest of the reply, and make ready for the next."""
        with self._lock:
            redacted = self._redactor.redact(self._text)
            self._text = ""
            self._send(redacted if whole else _MAY_BE_HALF_A_SECRET.sub("…", redacted))
            self._sent = ""

    def close(self) -> None:
        """Send what there is of an interrupted reply, and take no more."""
        self._closed = True
        self.finish(whole=False)

    def _send(self, settled: str) -> None:
        already_sent = shared_start(settled, self._sent)
        if batch := settled[already_sent:]:
            self._sent = settled
            self._port.report(Prose(text=batch))
