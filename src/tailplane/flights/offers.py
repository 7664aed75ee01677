"""What a request to this server may choose from."""

from typing import NamedTuple

from tailplane.agent.model.options import qualify
from tailplane.facts.envelope import Envelope
from tailplane.flights.requests.opening import models_on_offer
from tailplane.flights.requests.repositories import offered_checkouts
from tailplane.flights.rulebook.in_force import rules_in_force
from tailplane.rules.compose import compose
from tailplane.settings import NO_MODEL, Settings
from tailplane.store.home import Store


class Offers(NamedTuple):
    kinds: dict[str, Envelope]
    """Those that a runner or a person works. An outside agent opens its own."""
    descriptions: dict[str, str]
    repositories: list[str]
    environments: tuple[str, ...]
    models: list[str]
    default_model: str | None


def offers_of(store: Store, settings: Settings) -> Offers:
    rules = rules_in_force(store)
    root = compose(rules, None)
    kinds = (compose(rules, name) for name, kind in sorted(rules.work_kinds.items()) if not kind.abstract)
    return Offers(
        kinds={kind.kind: kind for kind in kinds if kind.kind and kind.loop.executor != "host"},
        descriptions={name: kind.description for name, kind in rules.work_kinds.items()},
        repositories=[checkout.name for checkout in offered_checkouts(settings)],
        environments=root.environments or (),
        models=models_on_offer(root, settings),
        default_model=qualify(settings.model) if settings.model not in (None, NO_MODEL) and settings.model else None,
    )
