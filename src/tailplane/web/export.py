"""A flight as one HTML file that needs no server and makes no request."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from hashlib import sha256
from html.parser import HTMLParser
from importlib.resources import files

from markupsafe import Markup

from tailplane.facts.diagnosis import Citation
from tailplane.facts.errors import TailplaneError
from tailplane.facts.record import Fact
from tailplane.logs.redaction import Redactor
from tailplane.store.home import Store
from tailplane.web.pages.flight_parts import flight_values
from tailplane.web.remedies import for_a_page
from tailplane.web.rendering import templates
from tailplane.web.viewer.cited_text import source_of

_STYLES = ("base.css", "flight.css", "ledger.css", "viewer.css")
_SCRIPTS = ("replay.js", "viewer.js")
_LINES_AROUND = 40
_MOST_CITED_LINES = 400
_MOST_EXCERPT_CHARS = 4_000_000


def export_flight(store: Store, redactor: Redactor, flight: int) -> str:
    values = flight_values(store, flight, exported=True)
    body = templates.get_template("flight/body.html").render(values, csrf="", person=None)
    citations = _Citations()
    citations.feed(body)
    facts = store.records.facts(flight)
    styles, scripts = list(map(_static, _STYLES)), list(map(_static, _SCRIPTS))
    return templates.get_template("export.html").render(
        flight=flight,
        body=Markup(body),
        styles=styles,
        scripts=scripts,
        excerpts=_excerpts(store, redactor, facts, citations.found),
        policy=f"default-src 'none'; style-src {_hashes(styles)}; script-src {_hashes(scripts)}; "
        "base-uri 'none'; form-action 'none'",
    )


class _Citations(HTMLParser):
    """Collects the citations from the rendered page, so that every one that can be clicked gets its lines."""

    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found += (value for name, value in attrs if name == "data-cite" and value)


def _excerpts(store: Store, redactor: Redactor, facts: Sequence[Fact], cites: Iterable[str]) -> dict[str, object]:
    excerpts: dict[str, object] = {}
    room = _MOST_EXCERPT_CHARS
    for cite in dict.fromkeys(cites):
        cited = Citation.model_validate_json(cite)
        try:
            source = source_of(store.blobs, redactor, facts, cited)
            last = min(cited.last, cited.first + _MOST_CITED_LINES) if cited.quote else _MOST_CITED_LINES
            excerpts[cite] = source.excerpt(max(cited.first - _LINES_AROUND, 1), last + _LINES_AROUND)
        except TailplaneError as error:
            excerpts[cite] = {"detail": for_a_page(redactor.redact(str(error)))}
        if (room := room - len(str(excerpts[cite]))) < 0:
            break
    return excerpts


def _static(name: str) -> Markup:
    return Markup(files("tailplane.web").joinpath("static", name).read_text(encoding="utf-8"))


def _hashes(texts: Iterable[str]) -> str:
    return " ".join(f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'" for text in texts)
