"""`/trends`: the failures that keep coming back, and what models cost."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from tailplane.reports.charts import bars, ceiling, days_until
from tailplane.reports.wording import VERDICTS
from tailplane.store.indexes.spend import spent_by
from tailplane.store.recurrences import recurrences
from tailplane.web.rendering import page
from tailplane.web.site import Here

router = APIRouter(include_in_schema=False)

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
        period=list(period.values()),
        causes=[(cause, bars(period, cause.builds, most_builds)) for cause in causes],
        most_builds=most_builds,
        verdicts=VERDICTS,
        daily={day.name: day for day in daily},
        spend=bars(period, {day.name: day.cost for day in daily}, top),
        top=top,
        kinds=kinds,
        models=models,
    )
