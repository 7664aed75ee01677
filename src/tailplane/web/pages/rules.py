"""`/rules`: each kind's envelope with the layer that set each value, and how the rules came to be so."""

import math
from itertools import groupby
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from tailplane.facts.errors import BadInput
from tailplane.flights.rulebook.in_force import approvers_of, rule_edits, rules_of
from tailplane.rules.loading.parsing import parse_narrowings
from tailplane.rules.origins import settings_of, spelt
from tailplane.store.rule_versions import RuleVersions, narrowed_repositories
from tailplane.web.rendering import page
from tailplane.web.site import Here

router = APIRouter(prefix="/rules")

PAGE_SIZE = 10


@router.get("")
def in_force(request: Request, site: Here, kind: str = "", repository: str = "") -> HTMLResponse:
    with site.store.database.reading() as connection:
        applied, repositories = RuleVersions(connection).in_force(), narrowed_repositories(connection)
        if repository and repository.lower() not in repositories:
            raise BadInput("No narrowing of that repository is recorded: choose one on the rules page.")
        narrowings = RuleVersions(connection, repository).in_force().texts if repository else {}
    rules, settings, fault = rules_of(applied), [], None
    try:
        settings = settings_of(rules, kind or None, parse_narrowings(narrowings, rules))
    except BadInput as error:
        fault = error.sentences()
    return page(
        request,
        "rules.html",
        404 if kind and kind not in rules.work_kinds else 200,
        rules=rules,
        built_in=not applied.newest,
        kind=kind,
        repository=repository.lower(),
        repositories=repositories,
        sections=[(name, list(rows)) for name, rows in groupby(settings, lambda one: one.path[:-1])],
        fault=fault,
        spelt=spelt,
    )


@router.get("/history")
def history(request: Request, site: Here, number: Annotated[int, Query(alias="page", ge=1)] = 1) -> HTMLResponse:
    changes, total = rule_edits(site.store, (number - 1) * PAGE_SIZE, PAGE_SIZE)
    approvers = {flight: approvers_of(site.store, flight) for edits in changes if (flight := edits[0].version.flight)}
    pages = math.ceil(total / PAGE_SIZE)
    return page(request, "rule_history.html", changes=changes, approvers=approvers, number=number, pages=pages)
