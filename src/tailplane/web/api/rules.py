"""Reading and changing the rules."""

from tailplane.facts.envelope import Envelope
from tailplane.flights.rulebook.applying import Application
from tailplane.flights.rulebook.in_force import applied_documents
from tailplane.rules.compose import compose
from tailplane.rules.loading.shipped import shipped_texts
from tailplane.web.api.routing import Service, api_router
from tailplane.web.api.shapes import Documents, RuleForecast, RulesInForce, RuleVersion, Text
from tailplane.web.site import Here

router = api_router("rules")


@router.get("/rules")
def show_rules(site: Here) -> RulesInForce:
    applied = applied_documents(site.store)
    return RulesInForce(documents=applied.texts if applied.newest else dict(shipped_texts()), versions=applied.versions)


@router.get("/rules/envelope")
def show_envelope(service: Service, kind: Text | None = None) -> Envelope:
    """A work kind composed with root, or root's own envelope."""
    return compose(service.rules(), kind, {})


@router.post("/rules/diff")
def diff_rules(service: Service, body: Documents) -> RuleForecast:
    """Compare with the rules in force, and change nothing."""
    comparison, result, lost = service.compare_rules(body.documents)
    return RuleForecast(**comparison._asdict(), result=result, commands_lost=lost)


@router.post("/rules/apply")
def apply_rules(service: Service, body: Documents) -> Application:
    """A change waits at a gate of `flight` if it loosens the rules, or is not an admin's or their approver's."""
    return service.apply_rules(body.documents)


@router.get("/rules/history")
def list_rule_versions(
    service: Service, document: Text | None = None, repository: Text | None = None
) -> list[RuleVersion]:
    """Newest first."""
    return [RuleVersion(**one._asdict()) for one in service.rule_history(document, repository)]


@router.get("/rules/version")
def show_rule_version(service: Service, document: Text, version: int, repository: Text | None = None) -> RuleVersion:
    return RuleVersion(**service.rule_version(document, version, repository)._asdict())
