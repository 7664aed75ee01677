"""From a project to the writer of its work items."""

from collections.abc import Callable

from tailplane.facts.changes import WorkItemProposed
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import ItemAddress
from tailplane.forges.gitea import instance as gitea
from tailplane.forges.github import instance as github
from tailplane.forges.github.repository import repository_path
from tailplane.forges.gitlab import instance as gitlab
from tailplane.forges.items.issue_writer import IssueWriter, issue_text
from tailplane.forges.items.item import TITLE_CHARS, ItemWriter, listed, usual_name
from tailplane.forges.jira import instance as jira
from tailplane.forges.jira.markup import rich_text
from tailplane.forges.jira.writer import JiraWriter
from tailplane.forges.write_access import api_for_writing
from tailplane.reports.prose import inert_line

_NEEDS = {
    "github": "`issues: write`",
    "gitlab": "the api scope and the Reporter role",
    "gitea": "the write:issue scope",
    "jira": "the Edit Issues, Create Issues or Add Comments permission",
}
_MOST_LABELS, _LABEL_CHARS = 20, 50


def writer_for(place: ItemAddress, before_write: Callable[[], None]) -> ItemWriter:
    api, token = api_for_writing(place, _NEEDS[place.tracker], before_write)
    project = place.project
    if place.tracker == "jira":
        site = jira.configured_instance()
        assert site is not None
        return JiraWriter(site, api, project, token.name)
    if place.tracker == "gitlab":
        lab = gitlab.configured_instance()
        web_url = f"{lab.api_url.partition(':')[0]}://{lab.host}/{lab.prefix}{project}/-/issues"
        return IssueWriter("gitlab", api, f"{gitlab.project_path(project)}/issues", web_url)
    if place.tracker == "gitea" and (tea := gitea.configured_instance()):
        root = tea.url
    else:
        root = f"{github.configured_instance().api_url.partition(':')[0]}://{place.host}"
    return IssueWriter(place.tracker, api, f"{repository_path(project)}/issues", f"{root}/{project}/issues")


def check_values(place: ItemAddress | None, proposal: WorkItemProposed) -> None:
    """Raise `BadInput` for what can be told with no request. The message quotes no value."""
    on_jira = place is not None and place.tracker == "jira"
    for field, value in proposal.fields.items():
        match usual_name(field):
            case "title" if not 0 < len(inert_line(value)) <= TITLE_CHARS:
                raise BadInput(f"A title holds 1 to {TITLE_CHARS} characters: write one that fits.")
            case "state" if not on_jira and value.strip().lower() not in ("open", "closed"):
                raise BadInput("A state is `open` or `closed`: give one of those.")
            case "labels" if not 0 < len(labels := listed(value)) <= _MOST_LABELS or (
                max(map(len, labels)) > _LABEL_CHARS
            ):
                raise BadInput(f"Give 1 to {_MOST_LABELS} labels, each of at most {_LABEL_CHARS} characters.")
            case "labels" if on_jira and any(" " in label for label in listed(value)):
                raise BadInput("A label in Jira holds no space: use hyphens.")
            case _ if on_jira:
                site = jira.configured_instance()
                rich_text(value, cloud=site is None or site.cloud)
            case _:
                issue_text(value)
