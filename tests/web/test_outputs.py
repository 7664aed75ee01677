"""A tool call's stored output, through the API."""

from tests.support.cli import SHOP_LOG, as_json, tailplane
from tests.support.models import call, cite, diagnosis, say
from tests.support.server import add_user, client_for, make_site


def test_the_api_gives_only_the_outputs_of_the_flight_that_is_named(serve):
    serve(call("read_log", first=1, last=30), say("Found."), diagnosis(cite("log", 25, "KeyError: 'currency'")))
    tailplane("diagnose", SHOP_LOG)
    tailplane("diagnose", SHOP_LOG, "--model", "none")
    (fact,) = [one for one in as_json("facts", 1) if one.get("tool")]
    site = make_site()
    client = client_for(site, add_user(site, "ana", "admin"))

    own, other = (client.get(f"/api/flights/{flight}/outputs/{fact['blob']}") for flight in (1, 2))

    assert (own.status_code, "KeyError" in own.text) == (200, True)
    assert (other.status_code, "Flight 2 has no such output" in other.json()["detail"]) == (404, True)
