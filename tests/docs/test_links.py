"""Every link within the project leads somewhere."""

import re
from itertools import pairwise
from urllib.parse import urlsplit

from tests.support.manual import PAGES, ROOT, inline, tokens

# What the docs name in the reader's repository or home folder.
READERS_PATHS = re.compile(
    r"\.(?!ci/).*|shop/.*|(rules/)?work-kinds/|(actions|workflows|refs/heads|leases|mirrors|repositories)/"
    r"|conftest\.py|setup\.py|_version\.py"
)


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
    named = {code.content for code in inline("docs/development/architecture.md", "code_inline")}

    assert {path.stem for path in ROOT.glob("src/tailplane/[a-z]*") if path.name != "py.typed"} - named == set()


def source_paths(page):
    for code in inline(page, "code_inline"):
        if re.fullmatch(r"[\w.][\w./-]*(/|\.py)", code.content):
            yield code.content


def test_every_source_path_in_a_page_exists():
    roots = [ROOT, ROOT / "src/tailplane"]
    paths = {(page, path) for page in PAGES for path in source_paths(page) if not READERS_PATHS.fullmatch(path)}

    assert len(paths) > 30
    assert sorted((page, path) for page, path in paths if not any((root / path).exists() for root in roots)) == []
