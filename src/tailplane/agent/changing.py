"""Runs a call so that the workspace ends up with all of its change or none, and the record says which."""

from tailplane.agent.edit_checks import screened_changes
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.prompting.text import paragraphs
from tailplane.agent.tools.base import Output, Tool
from tailplane.facts.errors import BadInput


def run_in_workspace(call: Tool, sources: Sources) -> Output:
    """What changed is read from the tree, so no tool can leave a change off the record."""
    workspace = sources.workspace
    before = workspace.tree
    try:
        output = call.run(sources)
        if workspace.tree == before:
            return output
        try:
            return output._replace(changed=screened_changes(sources, before))
        except BadInput as fault:
            # A command has run by now, and what it printed is still evidence.
            workspace.tree = before
            text = paragraphs(f"None of its changes were kept. {fault}", output.text)
            return output._replace(summary=f"{output.summary}; its changes were refused", text=text, changed=())
    except BaseException:
        workspace.tree = before
        raise
