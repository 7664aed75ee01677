import pytest

from tailplane.flights.access import local_person
from tailplane.flights.intents.builds import BuildRequest
from tailplane.flights.opening import Options
from tailplane.flights.service import LocalService, ServerService
from tailplane.own_secrets import redactor_for
from tailplane.settings import load_settings
from tests.flights.lifecycle.scripted import ScriptedFlight, envelope
from tests.support.cli import SHOP_LOG
from tests.support.listed import at_a_gate, with_a_question

SECRET = "walnut-4711"
TYPED = f"kept-word {SECRET}"


@pytest.fixture(params=["local", "server"])
def service(request):
    settings = load_settings().with_flags(redact=[r"walnut-\d+"])
    local = LocalService(lambda: settings)
    server = ServerService(local.store, settings, redactor_for(settings), local_person())
    yield local if request.param == "local" else server
    local.store.database.close()


def waiting(service, **loop):
    return ScriptedFlight(service.store, envelope(**loop)).n


def rejected(service):
    service.decide(flight := at_a_gate(service).n, "review", "No.", None, approved=False)
    return flight


def with_a_caveat(service):
    intent, _ = LocalService().resolve_build(BuildRequest(str(SHOP_LOG)))
    service.open_resolved(Options("diagnose"), intent.model_copy(update={"caveats": (TYPED,)}), None)


OPERATIONS = {
    "caveat": with_a_caveat,
    "stop": lambda service: service.stop(waiting(service), TYPED),
    "withdraw": lambda service: service.withdraw(waiting(service), TYPED),
    "resume": lambda service: service.resume(rejected(service), TYPED),
    "answer": lambda service: service.answer(with_a_question(service).n, TYPED, None),
    "changed files": lambda service: service.answer(waiting(service, executor="human"), "Done.", [f"src/{TYPED}"]),
    "decide": lambda service: service.decide(at_a_gate(service).n, "review", TYPED, None, approved=True),
}


@pytest.mark.parametrize("operation", OPERATIONS)
def test_the_service_redacts_text_before_it_is_recorded(service, operation, outside_any_checkout):
    OPERATIONS[operation](service)

    record = "".join(entry.fact.model_dump_json() for entry in service.entries(1))
    assert "kept-word" in record
    assert SECRET not in record
