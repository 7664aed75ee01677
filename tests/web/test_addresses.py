"""Every page, with each parameter of its address mistyped."""

import html
import re
from importlib import import_module

from tailplane.web.app import PAGES
from tests.support.listed import at_a_gate
from tests.support.server import Idle, make_site, session_for

MISTYPED = ("abc", "-1", "9" * 30, "a\0b", "0001-01-01")
A_VALIDATORS_WORDS = re.compile("valid (integer|date|bool)|unable to|Input should|Value error|greater than|less than")


def in_the_query(takes):
    return [field.alias for field in takes.query_params] + [
        name for one in takes.dependencies for name in in_the_query(one)
    ]


def test_no_address_gets_a_fault_or_a_validators_words():
    at_a_gate(site := make_site(Idle))
    browser, asked = session_for(site), 0
    routes = [route for name in PAGES for route in import_module(f"tailplane.web.{name}").router.routes]
    # A stream that is asked for rightly does not end.
    for route in (route for route in routes if "GET" in route.methods and not route.path.endswith("/events")):
        path = dict.fromkeys(route.param_convertors, "1")
        query = {"source": "log", "words": "a", "cause": "a"}
        for name in (*path, *in_the_query(route.dependant)):
            for value in MISTYPED:
                address = route.path.format_map(path | {name: value.replace("\0", "%00")})
                reply = browser.get(address, params=query if name in path else query | {name: value})
                asked += 1
                assert reply.status_code in (200, 303, 400, 404, 422), (route.path, name, value[:30])
                assert not A_VALIDATORS_WORDS.search(html.unescape(reply.text)), (route.path, name, value[:30])
    assert asked > 200
