"""What a runner brings to every flight from its own machine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tailplane.agent.model.options import ModelOptions
from tailplane.code.checkout import Checkout
from tailplane.logs.redaction import Redactor
from tailplane.own_secrets import redactor_for
from tailplane.runner.checkouts import Checkouts
from tailplane.settings import Settings, home


@dataclass(frozen=True)
class Equipment:
    redactor: Redactor
    options: ModelOptions
    environment: str | None = None
    checkouts: Checkouts | None = None
    """None on the machine that opens the flights, where a claim's path can be used as it is."""
    is_the_users_command: bool = False
    """Whether the user started this process for the flight, so that its environment is theirs and not a server's."""


def equip(settings: Settings) -> Equipment:
    return Equipment(
        redactor=redactor_for(settings),
        options=ModelOptions(
            settings.input_price, settings.output_price, settings.context_tokens, settings.reply_tokens
        ),
        environment=settings.environment,
    )


def equip_for_a_fleet(settings: Settings, checkouts: Sequence[Checkout]) -> Equipment:
    # Not a server's folder of mirrors, which may be in the same home and is pruned by other rules.
    return replace(equip(settings), checkouts=Checkouts(checkouts, home() / "mirrors"))
