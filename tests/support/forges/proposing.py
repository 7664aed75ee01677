"""A checkout, a scripted model and rules, for flights that land inside the store."""

from tests.support.cli import as_json, use
from tests.support.forges.git_folder import GitFolder
from tests.support.models import Reply, ScriptedModel, say
from tests.support.rules import kind, loop


def proposing(move, to, obligations=None, **settings):
    """A work kind that has one proposing move."""
    document = kind(loop(moves=[move, "propose-landing"]), obligations, to=to)
    document["destinations"][to] |= {name.replace("_", "-"): value for name, value in settings.items()}
    return document


def checkout_in(folder):
    checkout = GitFolder(folder / "shop")
    checkout.commit("Start", {"shop/tax.py": "RATE = 0.2\n"})
    return checkout


def scripted(monkeypatch, calls, *words, code=0):
    """Runs a command with a model that makes all the calls in one reply. Gives the flight and the model."""
    with ScriptedModel("openai", *([Reply(calls=tuple(calls))] if calls else []), say("Done.")) as model:
        use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name})
        return as_json(*words, code=code), model


def refusals(flight):
    return [fact["refused"] for fact in as_json("facts", flight) if fact["kind"] == "loop.tool-call"]
