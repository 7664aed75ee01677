"""Tools that propose flights, rule documents, names and changes in a tracker. Nothing is done until the work lands."""

from pydantic import Field

from tailplane.agent.evidence.sources import Sources
from tailplane.agent.tools.base import Output, Refusal, Tool, ToolSpec
from tailplane.agent.tools.recording import whole
from tailplane.facts.changes import DocumentProposed, FlightProposed, WorkItemProposed
from tailplane.facts.envelope import TrackerAction
from tailplane.facts.errors import BadInput
from tailplane.facts.lifecycle import Opened
from tailplane.facts.loop import DESCRIPTION_CHARS
from tailplane.facts.record import newest
from tailplane.facts.text import clip
from tailplane.reports.work_items import MOST_PROPOSALS, objection_to, writable
from tailplane.rules.loading.parsing import check_document
from tailplane.rules.proposing import NO_APPROVER, flights_refusal, registration_of, rule_approvers

_DOCUMENT_CHARS = 65_536
_PROBLEM_CHARS = 2000
_REGISTERING = (
    "Propose a name to register. `name` is repositories/OWNER/NAME or environments/NAME, and `content` says in a "
    "sentence what it is. Call it once for each name."
)


class ProposeFlight(Tool):
    """Propose one flight to follow this one. `intent` says in words what it is for: no file or link in it is read. To
    hand on this flight's own ticket with its findings, give the ticket's name alone, exactly as the task has it.
    `note` is your advice to that flight's agent. A proposal cannot be taken back."""

    name = "propose_flight"
    move = "propose"
    records = True

    kind: str
    intent: str
    note: str | None = None

    @classmethod
    def spec(cls, sources: Sources) -> ToolSpec:
        spec, destination = super().spec(sources), sources.assignment.claim.envelope.destination
        limits = f"Kinds: {', '.join(destination.opens) or 'none'}. Flights: at most {destination.cap_per_pass}."
        return spec._replace(description=f"{spec.description} {limits}")

    def run(self, sources: Sources) -> Output:
        note = (self.note or "").strip()
        proposal = FlightProposed(
            work_kind=self.kind.strip(),
            intent=whole("intent", self.intent.strip(), DESCRIPTION_CHARS, sources),
            note=note and whole("note", note, DESCRIPTION_CHARS, sources),
        )
        if proposal in sources.flights_proposed:
            return Output("already proposed", "")
        destination, opened = (
            sources.assignment.claim.envelope.destination,
            newest(sources.assignment.claim.earlier, Opened),
        )
        proposed = [*sources.flights_proposed, proposal]
        if refusal := flights_refusal(destination, len(opened.ancestors) if opened else 0, proposed):
            raise Refusal(refusal)
        return Output(f"recorded, {len(proposed)} of at most {destination.cap_per_pass}", "", facts=(proposal,))


class ProposeDocument(Tool):
    """Propose a rule document, for a person to approve. `name` is root or work-kinds/NAME, and `content` is its whole
    YAML text, which replaces any document of that name. A later call with the same name replaces this one."""

    name = "propose_document"
    move = "propose-document"
    records = True

    # `name` is the tool's own, so the argument of that name goes by another here.
    document: str = Field(alias="name")
    content: str

    @classmethod
    def spec(cls, sources: Sources) -> ToolSpec:
        spec, destination = super().spec(sources), sources.assignment.claim.envelope.destination
        return spec._replace(description=_REGISTERING) if destination.kind == "airspace-registration" else spec

    def run(self, sources: Sources) -> Output:
        envelope, name = sources.assignment.claim.envelope, self.document.strip()
        content = whole("content", self.content, _DOCUMENT_CHARS, sources)
        if content != self.content or sources.redact(name) != name:
            raise Refusal("the document holds what looks like a secret. Leave it out.")
        try:
            match envelope.destination.kind:
                case "airspace-registration":
                    registration_of(name)
                case "envelope-change" if rule_approvers(envelope):
                    check_document(name := name.removesuffix(".yaml"), content)
                case "envelope-change":
                    raise BadInput(NO_APPROVER)
                case other:
                    raise BadInput(f"this work goes to `{other}`, which takes no documents.")
        except BadInput as error:
            raise Refusal(clip(" ".join(error.sentences()), _PROBLEM_CHARS)) from None
        return Output("recorded", "", facts=(DocumentProposed(name=name, content=content),))


class ProposeWorkItem(Tool):
    """Ask for a change in the tracker, which is made once the work is accepted. `field` sets one field of this
    flight's work item, `update` sets several, `comment` comments on it, and `create` makes a new item. `fields` maps
    each field's name to its text, in Markdown; separate labels with commas. A field's last value stands."""

    name = "propose_work_item"
    move = "propose-work-item"
    records = True

    action: TrackerAction
    fields: dict[str, str]

    @classmethod
    def spec(cls, sources: Sources) -> ToolSpec:
        spec, destination = super().spec(sources), sources.assignment.claim.envelope.destination
        takes = {action: writable(destination, action) for action in destination.may_perform}
        names = {name: {"type": "string"} for names in takes.values() for name in names}
        spec.parameters["properties"]["fields"]["properties"] = names
        allowed = "; ".join(f"{action} ({', '.join(names)})" for action, names in takes.items())
        return spec._replace(description=f"{spec.description} Allowed here: {allowed or 'nothing'}.")

    def run(self, sources: Sources) -> Output:
        from tailplane.forges.writing import check_values

        destination, item = sources.assignment.claim.envelope.destination, sources.assignment.claim.intent.item
        spelling = {name.casefold(): name for name in writable(destination, self.action)}
        fields = {spelling.get(name.strip().casefold(), name): value for name, value in self.fields.items()}
        proposal = WorkItemProposed(action=self.action, fields=fields)
        if objection := objection_to(proposal, destination, item is not None):
            raise Refusal(objection)
        if sources.work_items_proposed >= MOST_PROPOSALS:
            raise Refusal(f"{MOST_PROPOSALS} changes are proposed already, which is the most.")
        fields = {name: whole(name, value, DESCRIPTION_CHARS, sources) for name, value in fields.items()}
        proposal = WorkItemProposed(action=self.action, fields=fields)
        try:
            check_values(item, proposal)
        except BadInput as error:
            raise Refusal(str(error)) from None
        return Output("recorded, to be written when the flight lands", "", facts=(proposal,))
