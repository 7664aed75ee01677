"""The tool that asks for a change in a tracker."""

from tailplane.agent.evidence.sources import Sources
from tailplane.agent.tools.base import Output, Refusal, Tool, ToolSpec
from tailplane.agent.tools.recording import whole
from tailplane.facts.envelope import TrackerAction
from tailplane.facts.errors import BadInput
from tailplane.facts.loop import DESCRIPTION_CHARS
from tailplane.facts.proposals import WorkItemProposed
from tailplane.reports.work_items import MOST_PROPOSALS, objection_to, writable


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
        from tailplane.forges.items.writers import check_values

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
