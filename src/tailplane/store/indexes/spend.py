"""What models cost, summed by the UTC day of each request."""

from datetime import UTC, date, datetime
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from tailplane.facts.loop import ModelCalled
from tailplane.store.schema import spend

_SAME = [spend.c[name] == bindparam(f"same_{name}") for name in ("day", "kind", "model")]
_FREE_SHARE = select(spend.c.share).where(*_SAME).limit(1).with_for_update(skip_locked=True)
_ADD = (
    spend.update()
    .where(*_SAME, spend.c.share == bindparam("same_share"))
    .values({name: spend.c[name] + bindparam(f"more_{name}") for name in ("requests", "unpriced", "tokens", "cost")})
)


class Spent(NamedTuple):
    name: str
    """The day, the work kind or the model."""
    requests: int
    unpriced: int
    """Those of the requests whose price is unknown, which `cost` leaves out."""
    tokens: int
    cost: float


def index_spend(connection: Connection, kind: str | None, at: datetime, call: ModelCalled) -> None:
    """Add a call's cost to an unlocked row of its day, or to a new row, so that no flight waits for another."""
    key = {"day": at.astimezone(UTC).date().isoformat(), "kind": kind or "", "model": call.model}
    amounts = {
        "requests": 1,
        "unpriced": int(call.cost is None),
        "tokens": call.input_tokens + call.output_tokens,
        "cost": call.cost or 0.0,
    }
    same = {f"same_{name}": value for name, value in key.items()}
    if share := connection.scalar(_FREE_SHARE, same):
        more = {f"more_{name}": amount for name, amount in amounts.items()}
        connection.execute(_ADD, {**same, **more, "same_share": share})
    else:
        connection.execute(spend.insert(), key | amounts)


def spent_by(connection: Connection, field: str, since: date) -> list[Spent]:
    """The totals by `day`, `kind` or `model`, the most costly first."""
    sums = (func.sum(spend.c[name]) for name in Spent._fields[1:])
    query = select(spend.c[field], *sums).where(spend.c.day >= since.isoformat()).group_by(spend.c[field])
    # Rounded, since a sum's last digits depend on the order of its rows.
    found = [
        Spent(name, int(requests), int(unpriced), int(tokens), round(cost, 9))
        for name, requests, unpriced, tokens, cost in connection.execute(query)
    ]
    return sorted(found, key=lambda one: (-one.cost, one.name))
