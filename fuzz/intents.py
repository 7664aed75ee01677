"""What a person opens a flight for, and a ticket's text. Nothing is fetched, and no file that it names is opened."""

from contextlib import suppress

from tailplane.code.checkout import Remote
from tailplane.facts.errors import BadInput
from tailplane.flights.intents.resolving import check_written, means_a_file, run_linked
from tailplane.flights.intents.tickets import decode_ticket, from_text
from tailplane.forges.addresses import parse_run_address
from tailplane.forges.items.addresses import find_address
from tailplane.forges.items.names import Link, item_key, parse_name
from tailplane.locate.mentions import mentions
from tailplane.locate.objects import File
from tailplane.locate.ticket import read_ticket
from tailplane.logs.redaction import Redactor

TRACKERS = {"JIRA_URL": "https://jira.example/jira", "GITEA_URL": "https://tea.example"}
"""The variables under which links to every kind of tracker are understood."""

_ORIGINS = (None, Remote("github.com", "acme/shop"), Remote("elsewhere.example", "acme/shop"))
_FILES = [File(path, "0" * 40, "source") for path in ("shop/cart.py", "web/[id] page.ts", "shop/Cart.java")]
_WRITTEN = """https://github.com/acme/shop/actions/runs/12/attempts/2/job/34?pr=5#step:3:1
<https://api.github.com/repos/acme/shop/actions/runs/12>
https://ghe.example:8443/acme/shop/pull/7/checks?check_run_id=9
github.com/acme/shop/actions?query=branch%3Amain
https://user:word@[::1]:80/acme/shop.git
https://gitlab.com/acme/team/shop/-/pipelines/12?ref=main
https://gitlab.com/acme/shop/-/merge_requests/3/diffs
gitlab.com/acme/shop/-/work_items/4
https://github.com/acme/shop/issues/007#issuecomment-1
https://tea.example/acme/shop/pulls/3
https://jira.example/jira/browse/SHOP-12
https://jira.example/jira/boards/1?selectedIssue=SHOP-12
acme/shop
acme/shop#12
gitlab:acme/team/shop#12
#12
jira:SHOP-12
./tickets/cart.md
C:\\logs\\build.log
Why is the cart's total wrong?"""
_TICKET = """# `Cart.total()` is wrong for \u201cempty\u201d carts
<!-- Describe the bug -->
See https://github.com/acme/shop/blob/main/shop/cart.py#L12 and web/[id] page.ts:3, or shop::cart.
```
Traceback (most recent call last):
  File "shop/cart.py", line 12, in total
\tat shop.Cart.total(Cart.java:7)
```
flask==3.0.1
"""


def seeds() -> list[bytes]:
    return [*map(str.encode, _WRITTEN.split("\n")), _TICKET.encode(), _TICKET.encode("utf-16")]


def read(data: bytes) -> None:
    with suppress(BadInput):
        _read_written(data.decode(errors="surrogateescape"))
    with suppress(BadInput):
        ticket = from_text(decode_ticket(data, "ticket"), "ticket", Redactor())
        mentions(read_ticket(ticket.text).text, _FILES)


def _read_written(written: str) -> None:
    check_written(written)
    means_a_file(written, None)
    run_linked(written, None)
    if run := parse_run_address(written):
        # Both go into requests and into the record.
        f"{run.host} {run.branch}".encode()
    name = parse_name(written)
    if isinstance(name, Link):
        name.key.encode()
    for origin in _ORIGINS:
        with suppress(BadInput):
            if name and (address := find_address(name, origin)):
                item_key(address).encode()
