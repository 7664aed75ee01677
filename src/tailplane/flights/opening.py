"""Opening a flight: its rules, model and environment are chosen once, here, and checked against root."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from tailplane.agent.model.options import ModelOptions, qualify
from tailplane.agent.model.providers import check_price
from tailplane.code.checkout import check_folders
from tailplane.facts.envelope import DEFAULT_RUNS, Envelope
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import Intent, ItemSubject, PinnedRepository, RunSubject
from tailplane.facts.lifecycle import Checkpoint, Held, Opened
from tailplane.facts.people import Person
from tailplane.facts.record import Fact
from tailplane.facts.testing import Running
from tailplane.flights.rulebook.in_force import rules_in_force
from tailplane.flights.rulebook.narrowings import NARROWING_NOTICES, InForce, narrowings_in_force
from tailplane.reports.work_items import default_action
from tailplane.rules.compare.obligations import unproduced
from tailplane.rules.compose import compose
from tailplane.rules.documents import Rules
from tailplane.rules.loading.shipped import shipped_rules
from tailplane.rules.scopes import hides
from tailplane.settings import NO_MODEL
from tailplane.store.home import Store
from tailplane.store.records import new_record

_SUBJECTS = {
    "repository": "text about a repository",
    "tracker": "a work item",
    "ci-run": "a CI run",
    "log": "a log",
    "change": "a change",
}
_UNSANDBOXED = "Opened with --unsandboxed: any code that it runs has the user's own files and network."
_NO_TESTS = "The agent cannot run tests, because there is no test command: give one with --tests."
_CANNOT_OPEN = "As it was opened, this flight cannot open"
# An intent that comes from an earlier flight holds these as they were true of that one, so each plan says them afresh.
_OF_ONE_PLAN = (_UNSANDBOXED, _NO_TESTS, _CANNOT_OPEN, *NARROWING_NOTICES)


@dataclass(frozen=True)
class Options:
    """What whoever opens a flight may choose. Each front end builds one, and `plan_under` acts on it."""

    kind: str | None = None
    model: str | None = None
    """Named for this flight, so the rules may refuse it."""
    environment: str | None = None
    running: Running = field(default_factory=Running)


@dataclass(frozen=True, kw_only=True)
class Choices(Options):
    """The options, with who chose them and the defaults of the machine or the parent flight."""

    person: Person
    default_model: str | None = None
    """From the settings, so the loop's own model replaces it."""
    default_environment: str | None = None
    """The one that this machine advertises, for when the rules allow several."""
    prices: ModelOptions | None = None
    """The prices that the runner will use, if the opener knows them."""
    runs_anywhere: bool = False
    """Another flight or a fleet's server opens it, and nobody knows yet which machine will run it."""
    redactions: tuple[int, ...] = ()


def inherited_choices(rules: Rules, earlier: Opened, kind: str | None) -> Choices:
    """For a flight that `earlier` proposes, or that carries on its work."""
    return Choices(
        kind,
        # It stays its opener's, who could otherwise approve their own work once someone else had resumed it.
        person=Person(earlier.by),
        default_model=earlier.model,
        environment=earlier.environment,
        running=_handed_down(earlier.running, envelope_of(rules, kind)),
        runs_anywhere=True,
        redactions=earlier.redactions,
    )


def open_flight(store: Store, planned: Opened, *inherited: Fact) -> int:
    return store.records.create(planned, *inherited, *awaiting_report(planned.envelope))


def open_within(connection: Connection, planned: Opened, *inherited: Fact) -> int:
    """As `open_flight`, in the caller's transaction."""
    return new_record(connection, planned, *inherited, *awaiting_report(planned.envelope)).standing.flight


def plan_flight(
    store: Store, choices: Choices, intent: Intent, repository: PinnedRepository | None, *, preview: bool = False
) -> Opened:
    """With no model, the kind's `without-model` flies in its place, except in a preview of the prompt."""
    rules = rules_in_force(store)
    narrowed = partial(narrowings_in_force, store, rules, intent, preview=preview)
    planned = plan_under(rules, choices, intent, repository, narrowed, preview=preview)
    _check_source(planned.envelope, intent, planned.repository)
    return planned


def plan_under(
    rules: Rules,
    choices: Choices,
    intent: Intent,
    repository: PinnedRepository | None,
    narrowed: Callable[[PinnedRepository], InForce],
    *,
    preview: bool = False,
) -> Opened:
    """Plan under the given rules. It may run under the store's write lock, so it must use no git or network."""
    envelope = envelope_of(rules, choices.kind)
    repository = _repository(envelope, repository)
    _check_subject(envelope, intent, repository)
    environment = _environment(envelope, choices)
    model = _model(envelope, choices)
    kind, asked_for = choices.kind, envelope
    if envelope.loop.executor == "frontier" and model is None and not preview:
        kind = envelope.without_model
        if kind is None:
            work = f"The work kind {envelope.kind}" if envelope.kind else "A flight with no work kind"
            raise BadInput(f"{work} needs a model: name one with --model, or `tailplane config set model NAME`.")
        _check_subject(envelope_of(rules, kind), intent, repository)
    own = narrowed(repository) if repository else InForce()
    envelope = compose(rules, kind, own.narrowings)
    if not preview and (problem := _unreachable(envelope, intent, repository)):
        raise _refusal(f"destinations.{envelope.destination.name}", problem)
    if model and choices.prices and envelope.loop.budget.cost is not None and not preview:
        check_price(model, choices.prices)
    here = not choices.runs_anywhere and environment in (None, choices.default_environment)
    running = Running() if preview else _plan_running(envelope, choices.running, repository, here)
    caveats = (
        *(caveat for caveat in intent.caveats if not caveat.startswith(_OF_ONE_PLAN)),
        *own.notices,
        *_lost_rounds(asked_for, envelope, intent),
        *_running_caveats(envelope, running),
        *_unopenable(rules, envelope, running, repository),
    )
    return Opened(
        intent=intent.model_copy(update={"caveats": caveats}),
        repository=repository,
        envelope=envelope.model_copy(update={"versions": envelope.versions | own.versions}),
        model=model,
        environment=environment,
        by=choices.person.name,
        running=running,
        redactions=choices.redactions,
    )


def _lost_rounds(asked_for: Envelope, flown: Envelope, intent: Intent) -> Iterator[str]:
    """A build's first pass reads the same with --deep as without. Other first passes say what they lack."""
    is_build = intent.subject is not None and not isinstance(intent.subject, ItemSubject)
    if is_build and "loop.ledger" in asked_for.produces and "loop.ledger" not in flown.produces:
        yield f"--deep was ignored, because the rounds of {asked_for.kind} need a model: name one with --model."


def _unopenable(rules: Rules, parent: Envelope, running: Running, repository: PinnedRepository | None) -> Iterator[str]:
    """Warnings of child flights that could not open, given now, while opening this one again costs nothing."""
    for kind in parent.destination.opens:
        child = compose(rules, kind)
        try:
            _plan_running(child, _handed_down(running, child), repository, here=False)
        except BadInput as error:
            yield f"{_CANNOT_OPEN} {kind}. {error}"


def envelope_of(rules: Rules, kind: str | None) -> Envelope:
    if kind is not None and kind not in rules.work_kinds:
        if kind in shipped_rules().work_kinds:
            raise BadInput(
                f"There is no work kind {kind!r}, because the applied rules replace the built-in ones and leave it "
                f"out: `tailplane rules adopt {kind}` proposes adding it."
            )
        nearest = get_close_matches(kind, rules.work_kinds, n=1)
        advice = f"did you mean {nearest[0]}?" if nearest else "`tailplane rules show` lists them."
        raise BadInput(f"There is no work kind {kind!r}: {advice}")
    if kind is not None and rules.work_kinds[kind].abstract:
        raise BadInput(f"The work kind {kind} is abstract, so it cannot fly: choose one that extends it.")
    return compose(rules, kind)


def awaiting_report(envelope: Envelope) -> list[Held]:
    """The hold that keeps runners off work which a person or an outside agent does. Empty for other work."""
    checkpoint = Checkpoint(stage="ready", field=f"loops.{envelope.loop.name}.executor")
    match envelope.loop.executor:
        case "human":
            return [Held(waiting="person", reason="A person does this work, and reports on it.", checkpoint=checkpoint)]
        case "host":
            return [Held(waiting="host", reason="An outside agent does this work.", checkpoint=checkpoint)]
    return []


def _check_subject(envelope: Envelope, intent: Intent, repository: PinnedRepository | None) -> None:
    subject = intent.subject.type if intent.subject else "change" if intent.base else "repository"
    if envelope.accepts is None:
        return
    if subject not in envelope.accepts:
        taken = " or ".join(_SUBJECTS[one] for one in envelope.accepts) or "nothing"
        raise _refusal("accepts", f"{envelope.kind} takes {taken}, and this is {_SUBJECTS[subject]}.")
    if subject == "repository" and repository is None:
        raise _refusal("accepts", f"{envelope.kind} needs a repository with commits: run it in one, or add --repo.")


def _check_source(envelope: Envelope, intent: Intent, repository: PinnedRepository | None) -> None:
    """Refuse now the repository or folders that `locate` would fail on."""
    advice = "needs a repository with commits: commit its files, run this in one, or add --repo."
    if repository and repository.path and repository.commit:
        hidden = envelope.hidden
        check_folders(Path(repository.path), repository.commit, intent.paths, lambda path: not hides(hidden, path))
    elif intent.paths:
        raise BadInput(f"--path {advice}")
    elif envelope.loop.executor == "none" and (intent.subject is None or isinstance(intent.subject, ItemSubject)):
        raise BadInput(f"With no model, the first pass {advice}")


def _repository(envelope: Envelope, repository: PinnedRepository | None) -> PinnedRepository | None:
    allowed = envelope.repositories
    if repository is None and allowed and len(allowed) == 1:
        return PinnedRepository(name=allowed[0], commit=None)
    if repository and allowed is not None and repository.name.lower() not in map(str.lower, allowed):
        raise _refusal("repositories", f"{repository.name} is not allowed; the rules allow {_listed(allowed)}.")
    return repository


def _environment(envelope: Envelope, choices: Choices) -> str | None:
    allowed, named = envelope.environments, choices.environment or None
    if allowed is None or named in allowed:
        return named
    if named is None and len(allowed) == 1:
        return allowed[0]
    if named is None and choices.default_environment in allowed:
        return choices.default_environment
    problem = f"{named} is not allowed" if named else "no environment was named"
    raise _refusal("environments", f"{problem}; give --environment one of {_listed(allowed)}.")


def _model(envelope: Envelope, choices: Choices) -> str | None:
    if envelope.loop.executor != "frontier" or (choices.model == NO_MODEL and envelope.without_model):
        return None
    pinned = envelope.loop.model
    if pinned and choices.model and (choices.model == NO_MODEL or qualify(choices.model) != qualify(pinned)):
        raise _refusal(f"loops.{envelope.loop.name}.model", f"this work runs on {pinned}, so leave --model out.")
    named = pinned or choices.model or choices.default_model
    if named is None or named == NO_MODEL:
        return None
    if envelope.models is not None and qualify(named) not in map(qualify, envelope.models):
        raise _refusal("models", f"{named} is not allowed; the rules allow {_listed(envelope.models)}.")
    return qualify(named)


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(names) or "none"


def _unreachable(envelope: Envelope, intent: Intent, repository: PinnedRepository | None) -> str | None:
    destination, has_item = envelope.destination, intent.item is not None
    if destination.kind == "work-item-tracker":
        actions = set(destination.may_perform) - (set() if destination.may_write else {"field", "update"})
        if not actions:
            return "it may write nothing: list `may-perform`, and for `field` or `update` also `may-write`."
        if not has_item and "create" not in actions:
            return "it writes to a work item, and this is none: give an issue's or a ticket's URL."
        if not (envelope.loop.allows("propose-work-item") or default_action(destination, has_item)):
            return "nothing says which field gets the result: list one in `may-write`, or allow `propose-work-item`."
        return None if has_item else _missing_forge(intent, repository)
    if destination.kind == "check-run" and not isinstance(intent.subject, RunSubject):
        if not (repository and repository.commit):
            return "it posts on a commit, and there is none: run it in a checkout, or add --repo."
        return _missing_forge(intent, repository)
    return None


def _missing_forge(intent: Intent, repository: PinnedRepository | None) -> str | None:
    from tailplane.forges.registry import home_of

    try:
        home_of(intent, repository)
    except BadInput as error:
        return str(error)
    return None


def _plan_running(envelope: Envelope, asked: Running, repository: PinnedRepository | None, here: bool) -> Running:
    """`here` is whether this machine would run the flight, and so whether its sandbox matters."""
    loop, field = envelope.loop, f"loops.{envelope.loop.name}.tests"
    ruled, given = (loop.tests or "").strip(), (asked.tests or "").strip()
    if ruled and given and given != ruled:
        raise _refusal(field, f"the rules fix the test command as `{ruled}`, so leave --tests out.")
    tests, demanding = ruled or given or None, _demanding_tests(envelope)
    if demanding and not (tests or envelope.repairs):
        raise _refusal(
            f"obligations.{demanding[0]}",
            f"the tests must pass, and no command runs them: add --tests COMMAND, or set `{field}` in the rules.",
        )
    if envelope.repairs and not (repository and repository.commit):
        raise BadInput("A repair needs a repository with commits: run this in one, or add --repo.")
    if demanding and not (repository and repository.commit):
        raise _refusal(
            f"obligations.{demanding[0]}", "the tests need a repository with commits: run this in one, or add --repo."
        )
    if (tests or envelope.repairs) and envelope.runs_tests and here and not asked.unsandboxed:
        from tailplane.sandbox.bubblewrap import check_sandbox

        check_sandbox()
    if envelope.runs_experiments and asked.unsandboxed and not tests:
        raise BadInput("A command taken from a log runs only in the sandbox: add --tests, or leave --unsandboxed out.")
    return asked.model_copy(update={"tests": tests, "runs": _runs(envelope, asked.runs)})


def _runs(envelope: Envelope, asked: int | None) -> int | None:
    loop, most = envelope.loop, envelope.loop.budget.runs or DEFAULT_RUNS
    if not envelope.runs_experiments:
        if asked:
            raise _refusal(f"loops.{loop.name}.moves", "this work may not `experiment`, so leave --runs out.")
        return None
    if asked and asked > most:
        raise _refusal(f"loops.{loop.name}.budget.runs", f"the rules allow at most {most} runs, so ask for no more.")
    return asked or min(DEFAULT_RUNS, most)


def _running_caveats(envelope: Envelope, running: Running) -> list[str]:
    if running.unsandboxed:
        return [_UNSANDBOXED]
    if "run-tests" in envelope.loop.moves and not (running.tests or envelope.repairs):
        return [_NO_TESTS]
    return []


def _handed_down(parents: Running, child: Envelope) -> Running:
    """A child flight runs its parent's test command, unless its own rules name one."""
    most = child.loop.budget.runs or DEFAULT_RUNS
    runs = min(parents.runs, most) if parents.runs and child.runs_experiments else None
    return Running(tests=None if child.loop.tests else parents.tests, unsandboxed=parents.unsandboxed, runs=runs)


def _refusal(field: str, sentence: str) -> BadInput:
    return BadInput(f"Refused at created, by `{field}`: {sentence}")


def _demanding_tests(envelope: Envelope) -> list[str]:
    """The `tests-pass` obligations that the work must meet."""
    loop, names = envelope.loop, []
    for name in dict.fromkeys([*envelope.destination.requires, *loop.discharges]):
        if envelope.obligations[name].rule != "tests-pass":
            continue
        if not (lack := unproduced(envelope.obligations[name], envelope)):
            names.append(name)
        elif loop.allows("edit") or loop.allows("write") or envelope.repairs:
            raise _refusal("produces", f"without `{lack[0]}`, `{name}` would never check the tests: add it.")
    return names
