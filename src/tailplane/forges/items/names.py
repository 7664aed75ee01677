"""The shapes of links and of work items' short names. Telling them from text needs no settings and no HTTP client."""

import re
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import urlsplit

from tailplane.facts.intent import ItemAddress
from tailplane.forges.addresses import host_of

NUMBER = r"0*(?P<id>[1-9]\d{0,17})"
JIRA_KEY = r"(?P<project>[A-Za-z]\w*)-" + NUMBER
STEP = r"(?!\.\.?(?:[/#]|$))[\w.-]+"
_ISSUE = re.compile(
    rf"(?:(?P<tracker>github|gitlab|gitea|forgejo):)?(?P<project>{STEP}(?:/{STEP})+)?#{NUMBER}", re.ASCII | re.I
)
_TICKET = re.compile(rf"(?P<tracker>jira)[#:]{JIRA_KEY}", re.ASCII | re.I)
_IN_A_LINK = r"[^\s<>()\[\]\"'`|]"
# With no scheme, only its shape tells a link from a path: a host, then the page of a ticket, a run or a pull request.
_WITH_NO_SCHEME = re.compile(
    rf"""[\w-]+ (?: (?:\.[\w-]+)+ (?::\d+)? | :\d+ ) /
    (?: {_IN_A_LINK}+ /(?:issues|work_items|actions/runs|pull|-/(?:pipelines|jobs|merge_requests))/\d
      | (?:{_IN_A_LINK}+/)? browse/\w+-\d
    ) \S*""",
    re.VERBOSE,
)


class ShortName(NamedTuple):
    tracker: str | None
    project: str | None
    number: str


class Link(NamedTuple):
    host: str
    path: str
    query: str
    fragment: str

    @property
    def key(self) -> str:
        """A digest, because a link can hold a secret. A fragment counts only where it is a route."""
        route = self.fragment if self.fragment.startswith(("/", "!")) else ""
        place = f"{self.path.rstrip('/')}?{self.query}#{route}"
        return f"link:{self.host}/{sha256(place.encode(errors='replace')).hexdigest()[:32]}"


def parse_name(written: str) -> ShortName | Link | None:
    """None is text, even if it has a name or a link in it."""
    text = written.strip().lstrip("<(\"'`").rstrip(">)\"'`,;.")
    if re.search(r"\s", text):
        return None
    if found := _ISSUE.fullmatch(text) or _TICKET.fullmatch(text):
        tracker = found["tracker"] and found["tracker"].lower().replace("forgejo", "gitea")
        return ShortName(tracker, found["project"], found["id"])
    try:
        url = urlsplit(f"https://{text}" if _WITH_NO_SCHEME.fullmatch(text) else text)
        return Link(host_of(url), url.path, url.query, url.fragment)
    except ValueError:
        return None


def links_in(written: str) -> list[str]:
    """The distinct web addresses among other words, without the punctuation or Markdown around them."""
    links = []
    for word in re.findall(f"{_IN_A_LINK}+", written):
        if link := re.search(r"https?://.+", word) or _WITH_NO_SCHEME.fullmatch(word.lstrip("*")):
            links.append(link[0].rstrip("?!:,;.*"))
    return list(dict.fromkeys(links))


def item_key(address: ItemAddress) -> str:
    return f"{address.tracker}:{address.host}/{address.project}#{address.id}".lower()
