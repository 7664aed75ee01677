"""`/trends`: the failures that keep coming back, and what models cost."""

import math
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from tailplane.reports.wording import found_elsewhere
from tailplane.store.indexes.sightings import recurrences
from tailplane.store.indexes.spend import spent_by
from tailplane.web.rendering import page
from tailplane.web.site import Here

router = APIRouter()

_CAUSES = 10


@router.get("/trends")
def trends(request: Request, site: Here, days: Annotated[int, Query(ge=1, le=366)] = 30) -> HTMLResponse:
    today = datetime.now(UTC).date()
    since, period = today - timedelta(days - 1), days_until(today, days)
    with site.store.database.reading() as connection:
        causes = recurrences(connection, since, _CAUSES)
        daily, kinds, models = (spent_by(connection, field, since) for field in ("day", "kind", "model"))
    most_builds = max((max(cause.builds.values(), default=1) for cause in causes), default=1)
    top = ceiling(max((day.cost for day in daily), default=0))
    return page(
        request,
        "trends.html",
        since=since,
        period=list(period.values()),
        causes=[(cause, bars(period, cause.builds, most_builds)) for cause in causes],
        most_builds=most_builds,
        found_elsewhere=found_elsewhere,
        daily={day.name: day for day in daily},
        spend=bars(period, {day.name: day.cost for day in daily}, top),
        top=top,
        kinds=kinds,
        models=models,
    )


_FILLED = 0.72
_LEAST_HEIGHT = 1.5


class Bar(NamedTuple):
    day: str
    """In ISO form."""
    label: str
    value: float
    x: float
    y: float
    width: float
    height: float


def ceiling(most: float) -> float:
    """A round top for an axis, whose half is round too."""
    if most <= 0:
        return 1
    unit = 10.0 ** math.floor(math.log10(most))
    return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10) if step * unit >= most)


def days_until(last: date, count: int) -> dict[str, str]:
    """Each day's label by its ISO form, oldest first."""
    days = (last - timedelta(ago) for ago in reversed(range(count)))
    return {day.isoformat(): f"{day.day} {day:%b}" for day in days}


def bars(days: Mapping[str, str], values: Mapping[str, float], top: float) -> list[Bar]:
    """One for each day that `values` names. A value above zero is never too small to see."""
    slot, drawn = 100 / len(days), []
    width = round(slot * _FILLED, 2)
    for index, (day, label) in enumerate(days.items()):
        if (value := values.get(day)) is not None:
            height = round(max(100 * value / top, _LEAST_HEIGHT), 2) if value else 0
            x = round((index + (1 - _FILLED) / 2) * slot, 2)
            drawn.append(Bar(day, label, value, x, round(100 - height, 2), width, height))
    return drawn
