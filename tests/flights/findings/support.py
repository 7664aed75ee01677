"""Flights on one ticket, whose work is scripted."""

from tailplane.facts.diagnosis import Citation
from tailplane.facts.intent import Intent, PinnedRepository
from tailplane.facts.lifecycle import Ended, Opened
from tailplane.facts.loop import LandingProposed
from tailplane.flights.findings import findings_for
from tailplane.flights.leases import PreviewPort, claim
from tailplane.runner.equipment import equip
from tailplane.runner.preview import preview_prompt
from tailplane.settings import load_settings
from tests.flights.lifecycle.scripted import envelope


def opened(*chain, key="item:shop#1", consults=(), repository=None, note="", model=None, **rules):
    """The chain `None` is no work kind."""
    chain = tuple(filter(None, chain or ["investigate"]))
    family = {"kind": next(iter(chain), None), "chain": chain, "consults": (*chain[:1], *consults)}
    return Opened(
        intent=Intent(text="The tax is wrong", key=key),
        envelope=envelope().model_copy(update=family | rules),
        repository=repository,
        environment="dev",
        note=note,
        model=model,
    )


def pinned(folder, commit=None, name="shop"):
    return PinnedRepository(name=name, commit=commit or folder.git("rev-parse", "HEAD"), path=str(folder.path))


def cited(source, first, quote):
    return Citation(source=source, first=first, last=first + quote.count("\n"), quote=quote)


def proposal(text="Round once.", *citations, title="Tax"):
    return LandingProposed(title=title, description=text, citations=citations)


class Airfield:
    def __init__(self, store):
        self.store = store

    def flown(self, opening=None, *facts, ending="landed"):
        ended = [Ended(ending=ending)] if ending else []
        return self.store.records.create(opening or opened(), *(facts or [proposal()]), *ended)

    def claim(self, opening=None):
        return claim(self.store, self.store.records.create(opening or opened()), "scripted", ["dev"])

    def handed(self, opening=None):
        return [finding.provenance.flight for finding in self.claim(opening).findings]

    def instructions(self, opening=None, **settings):
        opening = opening or opened()
        equipment = equip(load_settings().model_copy(update=settings))
        findings = findings_for(self.store, [opening])
        prompt = preview_prompt(opening, PreviewPort(self.store, opening), equipment, findings)
        return prompt.partition("\n\n# Message\n\n")[0]

    def sql(self, statement):
        with self.store.database.writing() as connection:
            connection.exec_driver_sql(statement)
