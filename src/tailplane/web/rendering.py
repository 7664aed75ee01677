"""Templates to pages. Everything is escaped unless a filter made it safe."""

from datetime import UTC
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tailplane.reports.causes import FIRST_PASS
from tailplane.reports.escaping import printable
from tailplane.reports.gates import offers
from tailplane.reports.ledger import caveats, citation_in, open_items
from tailplane.reports.proofs import RESULTS, run_text, strip_of
from tailplane.reports.standing import OBLIGATION_STATES, ledger_as_it_stands, on_resume, started_from, status_of
from tailplane.reports.wording import counted, dollars, goes_to, place, shortened
from tailplane.web.diff_files import diff_files
from tailplane.web.ledger_graph import graph_of
from tailplane.web.markup import markdown, sentence, whole_markdown
from tailplane.web.remedies import advises_another_model, for_a_page

templates = Environment(
    loader=PackageLoader("tailplane.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def _diff(patch: str | bytes) -> Markup:
    return Markup(templates.get_template("diff.html").render(files=diff_files(patch)))


templates.globals |= {"FIRST_PASS": FIRST_PASS, "OBLIGATION_STATES": OBLIGATION_STATES, "RESULTS": RESULTS}
templates.filters |= {"diff": _diff, "graph": graph_of, "cited": citation_in}
_TEXT_FILTERS = (counted, dollars, for_a_page, markdown, place, printable, sentence, shortened, whole_markdown)
_RESULT_FILTERS = (caveats, goes_to, offers, on_resume, open_items, run_text, started_from, status_of, strip_of)
templates.filters |= {one.__name__: one for one in (*_TEXT_FILTERS, *_RESULT_FILTERS, ledger_as_it_stands)}
templates.filters["advice"] = lambda message: sentence(for_a_page(message))
templates.tests["advising_another_model"] = advises_another_model
templates.filters["moment"] = lambda at: f"{at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    """A template also gets `path`, and once signed in, `person` and the `csrf` token for its forms."""
    state = request.state
    shared = {"path": request.url.path, "person": getattr(state, "person", None), "csrf": getattr(state, "csrf", "")}
    return HTMLResponse(templates.get_template(template).render(shared | values), status)
