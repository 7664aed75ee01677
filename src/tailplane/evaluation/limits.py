"""What the user's own root forbids, which a throw-away home would not know."""

from collections.abc import Sequence

from tailplane.agent.model.options import qualify
from tailplane.evaluation.cases import Case
from tailplane.facts.envelope import Envelope
from tailplane.facts.errors import BadInput
from tailplane.flights.opening import envelope_of
from tailplane.flights.rulebook.in_force import rules_in_force
from tailplane.rules.loading.shipped import shipped_rules
from tailplane.settings import home
from tailplane.store.home import Store, database_url
from tailplane.store.sqlite import FILE_NAME


def own_root() -> Envelope:
    has_a_store = database_url() or (home() / FILE_NAME).exists()
    return envelope_of(rules_in_force(Store(home())) if has_a_store else shipped_rules(), None)


def check_allowed(root: Envelope, models: Sequence[str], cases: Sequence[Case]) -> None:
    for model in models:
        if root.models is not None and model not in map(qualify, root.models):
            raise BadInput(f"The rules do not allow the model {model}: add it to root's `models`, or leave it out.")
    for name in (case.build.checkout.name for case in cases if case.build.checkout):
        if root.repositories is not None and name.lower() not in map(str.lower, root.repositories):
            raise BadInput(f"The rules do not allow the repository {name}: add it to root's `repositories`.")
