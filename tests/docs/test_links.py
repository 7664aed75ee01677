"""Every link within the project leads somewhere."""

import re
from itertools import pairwise
from urllib.parse import urlsplit

from tests.support.manual import PAGES, ROOT, inline, tokens


def anchors(page):
    """As GitHub makes them."""
    headings = [text.content for opening, text in pairwise(tokens(page)) if opening.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for token in inline(page, "link_open", "image"):
        link = urlsplit(token.attrs.get("href") or token.attrs["src"])
        if not link.scheme:
            yield ((ROOT / page).parent / link.path if link.path else ROOT / page).resolve(), link.fragment


def test_every_relative_link_and_anchor_resolves():
    broken = [
        f"{page} -> {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]

    assert broken == []


def test_the_readme_leads_to_every_page_directly_or_through_an_index():
    indexes = [target for target, _ in links("README.md") if target.name == "README.md"]
    linked = {target for page in ["README.md", *indexes] for target, _ in links(page)}

    assert [page for page in PAGES if page.startswith("docs/") and (ROOT / page).resolve() not in linked] == []


def test_the_architecture_names_every_package():
    named = {code.content for code in inline("docs/reference/architecture.md", "code_inline")}

    assert {path.stem for path in ROOT.glob("src/tailplane/[a-z]*") if path.name != "py.typed"} - named == set()


def test_the_security_model_points_at_code_that_exists():
    spans = [code.content for code in inline("docs/operations/security.md", "code_inline")]
    paths = [span for span in spans if re.fullmatch(r"(?!src/)\w[\w/]*(/|\.py)", span)]

    assert paths
    assert [path for path in paths if not (ROOT / "src/tailplane" / path).exists()] == []
