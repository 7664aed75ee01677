"""Reading and changing the rules."""

from tailplane.facts.envelope import Envelope
from tailplane.flights.rulebook import applying
from tailplane.flights.rulebook.folders import compare_with_in_force
from tailplane.flights.rulebook.in_force import applied_documents, one_version, rule_history, rules_in_force
from tailplane.rules.compose import compose
from tailplane.rules.loading.shipped import shipped_texts
from tailplane.web.access import Signed
from tailplane.web.api.routing import api_router
from tailplane.web.api.shapes import Documents, RuleForecast, RulesInForce, RuleVersion, Text
from tailplane.web.site import Here

router = api_router("rules")


@router.get("/rules")
def show_rules(site: Here) -> RulesInForce:
    applied = applied_documents(site.store)
    return RulesInForce(documents=applied.texts if applied.newest else dict(shipped_texts()), versions=applied.versions)


@router.get("/rules/envelope")
def show_envelope(site: Here, kind: Text | None = None) -> Envelope:
    """A work kind composed with root, or root's own envelope."""
    return compose(rules_in_force(site.store), kind, {})


@router.post("/rules/diff")
def diff_rules(site: Here, person: Signed, body: Documents) -> RuleForecast:
    """Compare with the rules in force, and change nothing."""
    comparison, result, lost = compare_with_in_force(body.documents, applied_documents(site.store), person)
    return RuleForecast(**comparison._asdict(), result=result, commands_lost=lost)


@router.post("/rules/apply")
def apply_rules(site: Here, person: Signed, body: Documents) -> applying.Application:
    """A change waits at a gate of `flight` if it loosens the rules, or is not an admin's or their approver's."""
    return applying.apply_rules(site.store, body.documents, person)


@router.get("/rules/history")
def list_rule_versions(site: Here, document: Text | None = None, repository: Text | None = None) -> list[RuleVersion]:
    """Newest first."""
    return [RuleVersion(**one._asdict()) for one in rule_history(site.store, document, repository)]


@router.get("/rules/version")
def show_rule_version(site: Here, document: Text, version: int, repository: Text | None = None) -> RuleVersion:
    return RuleVersion(**one_version(site.store, document, version, repository)._asdict())
