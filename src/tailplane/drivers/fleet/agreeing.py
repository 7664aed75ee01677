"""Whether a runner is set up for its server's fleet. One that is not would get no flight, or fail every one."""

from tailplane.agent.model.providers import load_model
from tailplane.drivers.fleet.wire import Welcome
from tailplane.facts.errors import BadInput
from tailplane.settings import NO_MODEL, Settings


def check_agreement(settings: Settings, welcome: Welcome) -> None:
    if welcome.namespace != settings.temporal_namespace:
        raise BadInput(
            f"The server's flights are in Temporal's namespace {welcome.namespace}, and this runner's is "
            f"{settings.temporal_namespace}: give both the same temporal-namespace."
        )
    if (model := settings.model or welcome.model) and model != NO_MODEL:
        try:
            load_model(model)
        except BadInput as error:
            raise BadInput(f"{error} A runner whose flights need no model takes TAILPLANE_MODEL=none.") from None


def check_unmoved(first: Welcome, now: Welcome) -> None:
    if (first.namespace, first.fleet) != (now.namespace, now.fleet):
        raise BadInput(
            f"The server's fleet is now {now.fleet} in the namespace {now.namespace}, and was {first.fleet} in "
            f"{first.namespace}: give every server the same settings, and start this runner again."
        )
