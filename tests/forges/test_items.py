import pytest

from tailplane.code.checkout import Remote
from tailplane.facts.errors import BadInput
from tailplane.flights.intents.tickets import item_text
from tailplane.forges.items import item
from tailplane.forges.items.addresses import find_address
from tailplane.forges.items.names import item_key, parse_name
from tailplane.forges.jira.service import Jira
from tailplane.logs.redaction import Redactor
from tests.support.cli import refusal, tailplane, use
from tests.support.forges.github import GitHubServer
from tests.support.forges.gitlab import GitLabServer
from tests.support.forges.jira import JiraServer, node

SERVERS = {
    "github": (lambda: GitHubServer(enterprise=True), "acme/shop"),
    "gitlab": (lambda: GitLabServer(prefix="/gitlab"), "acme/web/shop"),
    "jira-cloud": (JiraServer, "ABC-12"),
    "jira-scoped": (lambda: JiraServer(scopes=["read:jira-work"]), "ABC-12"),
    "jira-server": (lambda: JiraServer(cloud=False, prefix="/jira"), "ABC-12"),
}
ONE_HOST = {f"{name}_URL": f"https://corp.test/{name.lower()}" for name in ("GITLAB", "GITEA", "JIRA")}


def read(written):
    return item_text(written, None, Redactor())


@pytest.mark.parametrize("name", SERVERS)
def test_an_item_is_read_with_every_page_of_comments(monkeypatch, name):
    start, project = SERVERS[name]
    notes = [f"Note {n}." for n in range(120)]
    with start() as server:
        use(monkeypatch, server.env())
        url = server.add_issue(project, "Tax", f"I sent\r\n{server.token}", [*notes, "<!-- tailplane -->\nMine"])
        text = read(url)
        assert text.startswith("# Tax\n\nI sent\n")
        assert server.token not in text
        assert text.rstrip().split("\n\n## Comment by dev, 2025-01-01\n\n")[1:] == notes
        assert "did not find" in refusal("fly", url[:-2] + "13")
        monkeypatch.setattr(item, "MAX_COMMENTS", 100)
        assert "save the part that matters" in refusal("fly", url)


@pytest.mark.parametrize(
    ("written", "origin", "key"),
    [
        ("<https://www.github.com/Acme/Shop/issues/12/#issuecomment-1>", None, "github:github.com/acme/shop#12"),
        ("github.com/acme/shop/issues/12", None, "github:github.com/acme/shop#12"),
        ("acme/shop#012", None, "github:github.com/acme/shop#12"),
        ("#12", ("github.com", "acme/shop"), "github:github.com/acme/shop#12"),
        ("https://corp.test/gitlab/a/b/c/-/work_items/12?x=1", None, "gitlab:corp.test/a/b/c#12"),
        ("a/b/c#12", None, "gitlab:corp.test/a/b/c#12"),
        ("#12", ("corp.test", "gitlab/a/b/c"), "gitlab:corp.test/a/b/c#12"),
        ("https://corp.test/gitea/a/b/issues/12", None, "gitea:corp.test/a/b#12"),
        ("a/b#12", ("corp.test", "gitea/a/other"), "gitea:corp.test/a/b#12"),
        ("forgejo:a/b#12", None, "gitea:corp.test/a/b#12"),
        ("jira#abc-1", None, "jira:corp.test/abc#abc-1"),
        ("https://corp.test/jira/secure/RapidBoard.jspa?selectedIssue=ABC-1", None, "jira:corp.test/abc#abc-1"),
        ("https://corp.test/wiki/a/issues/12", None, None),
        ("https://github.com@other.test/a/b/issues/12", None, None),
        ("https://github.com/a/../issues/12", None, None),
    ],
)
def test_spellings_share_a_key(monkeypatch, written, origin, key):
    use(monkeypatch, ONE_HOST | {"GITHUB_TOKEN": "unused"})
    address = find_address(parse_name(written), origin and Remote(*origin))
    assert (address and item_key(address)) == key


@pytest.mark.parametrize(
    ("written", "origin", "cause"),
    [("#1", None, "origin"), ("#1", Remote("other.test", "a/b"), "not a configured"), ("jira#A-1", None, "JIRA_URL")],
)
def test_a_name_with_no_tracker_is_refused(written, origin, cause):
    with pytest.raises(BadInput, match=cause):
        find_address(parse_name(written), origin)


def test_a_pasted_log_does_not_crowd_out_the_comments(github):
    text = read(github.add_issue("acme/shop", "Tax", "Start\n" + "a line of a log\n" * 130_000 + "End", ["Last"]))
    assert 990_000 < len(text) < 1_000_010
    assert text.startswith("# Tax\n\nStart\n")
    assert text.count("characters left out]") == 1
    assert text.endswith("End\n\n## Comment by dev, 2025-01-01\n\nLast\n")


def test_a_scoped_jira_token_keeps_the_sites_links_and_is_told_what_it_lacks(monkeypatch):
    with JiraServer(scopes=["read:jira-work"]) as jira:
        use(monkeypatch, jira.env())
        url = jira.add_issue("ABC-1", "Tax")
        address = find_address(parse_name(url), None)
        assert item_key(address) == f"jira:{jira.host}/abc#abc-1"
        assert Jira.configured().tracker().read(address).url == url
        assert "read:jira-user" in tailplane("doctor", code=1).out

        jira.scopes.append("read:jira-user")
        assert "accepts the token as dev" in tailplane("doctor").out

        monkeypatch.delenv("JIRA_API_URL")
        for said in (refusal("fly", url), tailplane("doctor", code=1).out):
            assert "JIRA_API_URL" in said
            assert f"{jira.url}/_edge/tenant_info" in said


def test_a_jira_document_keeps_its_code_and_links(monkeypatch):
    link = {"type": "text", "text": "this", "marks": [{"type": "link", "attrs": {"href": "https://a.test/x"}}]}
    steps = [node("listItem", node("paragraph", "Add"), node("bulletList", node("listItem", node("paragraph", "tea"))))]
    document = node(
        "doc",
        node("paragraph", node("mention", text="@dev"), " see ", link, node("hardBreak"), node("inlineCard", url="u")),
        node("orderedList", *steps),
        node("futurePanel", node("codeBlock", "if a:\n    b()", language="python")),
        node("table", node("tableRow", *(node("tableCell", node("paragraph", cell)) for cell in "ab"))),
    )
    with JiraServer() as jira:
        use(monkeypatch, jira.env())
        jira.add_issue("ABC-1", "Tax", document)
        jira.add_comment("ABC-1", "Mine", ["tailplane"])
        assert read("jira#ABC-1") == (
            "# Tax\n\n@dev see [this](https://a.test/x)\nu\n\n1. Add\n   - tea\n\n"
            "```python\nif a:\n    b()\n```\n\n| a | b |\n"
        )
