"""Markdown, diffs and ledgers as HTML."""

import re

import pytest

from tailplane.web.diff_files import diff_files
from tailplane.web.ledger_graph import graph_of
from tailplane.web.rendering import templates
from tests.support.cited_flights import MARKUP, ledger_of


def drawn(source, value):
    return templates.from_string(source).render(value=value)


@pytest.mark.parametrize(
    "text",
    [
        MARKUP,
        "[a](javascript:alert(1))",
        "[a]( JaVaScRiPt:alert(1))",
        "[a](&#106;avascript:alert(1))",
        "<javascript:alert(1)>",
        "[a](data:text/html,x) [b](//example.com) [c](/sign-out)",
        "[a][r] ![b][r]\n\n[r]: https://example.com/a.png",
        '```"><img src=x>\ncode\n```',
    ],
)
def test_markdown_makes_no_tag_or_link_of_these(text):
    assert set(re.findall(r"<(\w+)", drawn("{{ value | markdown }}", text))) <= {"div", "p", "pre", "code"}


def test_markdown_keeps_its_structure_and_an_image_is_only_a_link():
    html = drawn("{{ value | markdown }}", "# A\n**b** __init__ ![c](https://example.com/c.png)\n\n|d|\n|-:|\n|e|")
    assert "<h3>A</h3>\n<p><strong>b</strong> __init__ " in html
    assert '<a href="https://example.com/c.png" rel="noopener noreferrer nofollow"' in html
    assert "<td>e</td>" in html
    assert "<img" not in html


def test_a_diff_is_numbered_by_file_and_stays_text():
    patch = (
        f"diff --git a/<i>.sql b/<i>.sql\n--- a/<i>.sql\n+++ b/<i>.sql\n@@ -7,2 +9,2 @@\n same\n--- note\n+{MARKUP}\n"
        "diff --git a/old b/old\n--- a/old\n+++ /dev/null\n@@ -1,700 +0,0 @@\n" + "-gone\n" * 700
    )
    first, second = diff_files(patch)
    assert [(row.kind, row.old, row.new) for row in first.rows[1:]] == [
        ("same", 7, 9),
        ("removed", 8, None),
        ("added", None, 10),
    ]
    assert (second.path, second.removed, len(second.rows)) == ("old", 700, 701)
    html = drawn("{{ value | diff }}", patch)
    assert "&lt;i&gt;.sql" in html
    assert html.count("-gone") == 700
    assert "<img" not in html


@pytest.mark.parametrize(("hypotheses", "maps"), [(3, 1), (150, 150)])
def test_every_entry_of_a_ledger_is_told_in_words_once_and_no_nodes_overlap(hypotheses, maps):
    ledger = ledger_of(hypotheses)
    graph = graph_of(ledger)
    assert len(graph.maps) == maps
    for one in graph.maps:
        assert one.width <= 800
        assert len({(x, y) for _, x, y in one.nodes}) == len(one.nodes)
    html = drawn('{% from "ledger.html" import ledger_graph %}{{ ledger_graph(value) }}', ledger)
    words = re.sub(r"(?s)<svg.*?</svg>", "", html)
    entries = [one.id for one in (*ledger.hypotheses, *ledger.evidence, *ledger.gaps)]
    assert sorted(re.findall(r' id="ledger-(\w+)"', words)) == sorted(entries)
    third = hypotheses // 3
    assert f"{third} supported, {third} open, {third} ruled out" in words
    assert [words.count(f">{verb} by<") for verb in ("supported", "refuted", "blocked")] == [third] * 3
