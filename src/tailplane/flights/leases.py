"""Handing a ready flight to a runner, and taking that runner's facts."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import takewhile

from tailplane.facts.changes import Landed, LandingFailed, Preserved
from tailplane.facts.claim import Claim
from tailplane.facts.diagnosis import Seen
from tailplane.facts.errors import BadInput, LeaseLost
from tailplane.facts.fleet import Advert
from tailplane.facts.lifecycle import Admitted, Ended, Leased, Opened, Released, Task
from tailplane.facts.loop import LoopEnded, Notice
from tailplane.facts.reading import seconds_worked
from tailplane.facts.record import Fact, RunnerFact, current_attempt, every, opening_of
from tailplane.facts.standing import Standing, is_to_be_preserved
from tailplane.flights.destinations.flights import catch_up_narrowings
from tailplane.flights.findings import findings_for
from tailplane.flights.opening import awaiting_report
from tailplane.flights.settling import settle
from tailplane.store.home import Store
from tailplane.store.records import LockedRecord

MOST_RUNNERS_LOST = 10
_LOST = "Its runner was lost, so another takes it over."


def claim(
    store: Store, flight: int, runner: str, environments: Collection[str], holder: str | None = None
) -> Claim | None:
    """None when the flight waits for no runner, or for one in another environment."""
    with store.records.locked(flight) as record:
        standing = record.standing
        if standing.waiting != "runner" or standing.environment not in (None, *environments):
            return None
        facts = _lease(record, runner, holder)
    return _claim(store, standing, facts)


def claim_for_host(store: Store, flight: int, runner: str, environments: Collection[str]) -> Claim:
    """Claim the flight for one call by an outside agent. The caller holds its lock, so any lease on it is stale."""
    with store.records.locked(flight) as record:
        _check_hosted(record, environments)
        if record.standing.leased:
            release(record, "Its last call was cut off.")
        standing, facts = record.standing, _lease(record, runner)
    return _claim(store, standing, facts)


def hand_back(store: Store, claimed: Claim, reason: str = "The call is over.") -> None:
    StorePort(store, claimed.flight, claimed.generation).hand_back(reason)


def release(record: LockedRecord, reason: str) -> None:
    record.append(Released(reason=reason))
    _offer_again(record)


def hold_landing(record: LockedRecord, reason: str) -> None:
    """Ends a landing that was cut short. The work keeps its approvals, and waits for a person to resume it."""
    record.append(failed := LandingFailed(reason=reason, mendable=True))
    settle(record, failed)


def interrupt_judged(store: Store, flight: int) -> bool:
    """At Ctrl-C, leave a flight open if its work is already judged. Otherwise do nothing, and return False."""
    with store.records.locked(flight) as record:
        standing = record.standing
        if standing.stage != "evaluated":
            return False
        if (standing.leased and not standing.holder) or standing.waiting == "runner":
            if not is_to_be_preserved(record.facts()):
                hold_landing(record, "The landing was interrupted, and part of it may have been written.")
            elif standing.leased:
                release(record, "It was interrupted while putting the work aside.")
        return True


def _offer_again(record: LockedRecord) -> None:
    if record.standing.stage == "ready":
        record.append(*awaiting_report(opening_of(record.facts()).envelope))


def _check_hosted(record: LockedRecord, environments: Collection[str]) -> None:
    standing, flight = record.standing, record.standing.flight
    if standing.ending:
        raise BadInput(f"Flight {flight} has ended, {standing.ending}: call open_investigation to start another.")
    if opening_of(record.facts()).envelope.loop.executor != "host":
        raise BadInput(f"Flight {flight} is not an outside agent's to work on: call open_investigation to start one.")
    if standing.waiting == "question":
        raise BadInput(f"Flight {flight} waits for an answer: have the user run `tailplane answer {flight} TEXT`.")
    if standing.stage not in ("ready", "leased"):
        raise BadInput(f"Flight {flight} takes no calls now: have the user run `tailplane show {flight}` to see why.")
    if standing.environment not in (None, *environments):
        raise BadInput(f"Flight {flight} is for {standing.environment}: serve it with TAILPLANE_ENVIRONMENT set so.")


def _task(standing: Standing) -> Task:
    return "work" if standing.stage == "ready" else "land"


def _lease(record: LockedRecord, runner: str, holder: str | None = None) -> list[Fact]:
    """Returns the facts before the lease."""
    facts, standing = record.facts(), record.standing
    record.append(Leased(generation=standing.generation + 1, runner=runner, task=_task(standing), holder=holder))
    return facts


def _claim(store: Store, standing: Standing, facts: Sequence[Fact]) -> Claim:
    """Build the claim from the flight as it was before the lease. Call it once the lease is committed."""
    flight, generation, task = standing.flight, standing.generation + 1, _task(standing)
    spent = seconds_worked(store.records.entries(flight)) if task == "work" else 0
    findings = findings_for(store, facts, flight) if task == "work" else ()
    return Claim.of(
        facts, flight, generation, task=task, opened_at=standing.opened_at, seconds_spent=spent, findings=findings
    )


def _check_task(record: LockedRecord, fact: RunnerFact) -> None:
    """Refuse a fact outside the lease's task: a worker may not land, and a lander may not change judged work."""
    standing, task = record.standing, "work"
    if standing.stage == "evaluated":
        task = "preserve" if is_to_be_preserved(record.facts()) else "land"
    needed = (
        "land" if isinstance(fact, Landed | LandingFailed) else "preserve" if isinstance(fact, Preserved) else "work"
    )
    if not isinstance(fact, Notice) and needed != task:
        raise BadInput(f"This lease on flight {standing.flight} is to {task}, so it takes no `{fact.kind}`.")


class StorePort:
    """The record's port for one lease, whether its runner is in this process or behind the API."""

    def __init__(self, store: Store, flight: int, generation: int, holder: str | None = None) -> None:
        self._store = store
        self._flight = flight
        self._generation = generation
        self._holder = holder

    def report(self, *facts: RunnerFact, after: int | None = None) -> None:
        """Append one or more facts and settle each: an outcome is evaluated, and may land, before this returns.

        `after` is how many facts the lease had reported before these. A runner that heard no answer repeats them.
        """
        completes = isinstance(facts[-1], LoopEnded) and facts[-1].outcome == "completed"
        if completes and self._holds(self._store.records.standing(self._flight)):
            try:
                catch_up_narrowings(self._store, self._flight)
            # Not a store that is restarting, which is no fault of the work: its runner reports again.
            except BadInput as error:
                facts = (*facts[:-1], LoopEnded(outcome="failed", reason=str(error)))
        with self._store.records.locked(self._flight) as record:
            if after is not None and self._is_newest(record.standing) and after != record.standing.reported:
                if after + len(facts) <= record.standing.reported:
                    return
                raise LeaseLost(f"Facts of this lease on flight {self._flight} have gone missing, so it is void.")
            for fact in facts:
                self._require_held(record.standing)
                _check_task(record, fact)
                record.append(fact)
                settle(record, fact)
                if isinstance(fact, LoopEnded):
                    _offer_again(record)

    def check_lease(self) -> None:
        self._require_held(self._store.records.standing(self._flight))

    def put_blob(self, blocks: Iterable[bytes]) -> str:
        return self._store.blobs.put(blocks)

    def read_blob(self, digest: str) -> Iterator[bytes]:
        return self._store.blobs.read(digest)

    def recall(self, fingerprints: Sequence[str]) -> dict[str, Seen]:
        return self._store.sightings.before(self._store.records.standing(self._flight), fingerprints)

    def hand_back(self, reason: str) -> None:
        """End the lease, if it has not ended already."""
        with self._store.records.locked(self._flight) as record:
            if self._holds(record.standing):
                release(record, reason)

    def _is_newest(self, standing: Standing) -> bool:
        return (standing.generation, standing.holder) == (self._generation, self._holder)

    def _holds(self, standing: Standing) -> bool:
        return standing.leased and self._is_newest(standing)

    def _require_held(self, standing: Standing) -> None:
        if not self._holds(standing):
            raise LeaseLost(f"Flight {self._flight} was stopped or taken over: see `tailplane show {self._flight}`.")


class PreviewPort(StorePort):
    """For a flight that is only planned."""

    def __init__(self, store: Store, planned: Opened) -> None:
        super().__init__(store, flight=0, generation=0)
        self._standing = Standing(flight=0, opened_at=datetime.now(UTC)).after(planned)

    def report(self, *facts: RunnerFact, after: int | None = None) -> None:
        """There is no record to hold them."""

    def check_lease(self) -> None:
        """There is no lease to lose."""

    def recall(self, fingerprints: Sequence[str]) -> dict[str, Seen]:
        return self._store.sightings.before(self._standing, fingerprints)


def claim_in_turn(store: Store, flight: int, account: str, runner: Advert, generation: int) -> Claim | None:
    """The caller has checked that it is this runner's turn, when the flight was at `generation`."""
    with store.records.locked(flight) as record:
        standing = record.standing
        is_suited = standing.environment in (None, *runner.environments)
        if standing.leased and standing.holder and standing.generation == generation and is_suited:
            facts = record.facts()
            is_landing = standing.stage == "evaluated" and not is_to_be_preserved(facts)
            # Each try at landing has a count of its own.
            since = takewhile(lambda fact: not isinstance(fact, Admitted), reversed(current_attempt(facts)))
            lost = 1 + sum(one.reason == _LOST for one in every(since, Released))
            reason = f"{lost} runners were lost while on it, so it may be what kills them: check their logs."
            if lost < MOST_RUNNERS_LOST:
                release(record, _LOST)
            elif is_landing:
                hold_landing(record, reason)
            else:
                record.append(Ended(ending="failed", reason=reason))
    return claim(store, flight, runner.name, runner.environments, account)
