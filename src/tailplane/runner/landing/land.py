"""Works a flight's second claim: takes work that was judged to the destination that the rules name."""

from tailplane.facts.changes import Landed, LandingFailed, Preserved
from tailplane.facts.claim import Claim
from tailplane.facts.errors import BadInput, ServiceError, needing_room
from tailplane.facts.standing import is_to_be_preserved
from tailplane.runner.equipment import Equipment
from tailplane.runner.journal import Journal


def land(claim: Claim, journal: Journal, equipment: Equipment) -> None:
    preserving = is_to_be_preserved(claim.earlier)
    outcome: Landed | LandingFailed | Preserved
    try:
        with needing_room("temporary files"):
            claim = equipment.checkouts.localise(claim) if equipment.checkouts else claim
            outcome = _preserve(claim, journal) if preserving else _deliver(claim, journal, equipment)
    except (BadInput, ServiceError, OSError) as error:
        reason = equipment.redactor.redact(str(error))
        if preserving:
            outcome = Preserved(summary=f"The work could not be pushed for keeping. {reason}")
        else:
            # A check that the forge will not take is given up, as the next run posts another.
            is_given_up = claim.envelope.destination.kind == "check-run" and isinstance(error, BadInput)
            outcome = LandingFailed(reason=reason, mendable=not is_given_up)
    journal.report(outcome)


def _deliver(claim: Claim, journal: Journal, equipment: Equipment) -> Landed:
    match claim.envelope.destination.kind:
        case "check-run":
            from tailplane.runner.landing.check_run import land_check_run

            return land_check_run(claim, journal)
        case "work-item-tracker":
            from tailplane.runner.landing.work_items import land_work_items

            return land_work_items(claim, journal)
        case "pull-request":
            from tailplane.runner.landing.pull_request import land_pull_request

            return land_pull_request(claim, journal, equipment.redactor)
        case kind:
            raise BadInput(f"This runner cannot land at a `{kind}` destination: upgrade it.")


def _preserve(claim: Claim, journal: Journal) -> Preserved:
    from tailplane.runner.landing.pull_request import preserve

    return preserve(claim, journal)
