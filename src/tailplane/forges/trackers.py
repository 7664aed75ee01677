"""From a work item's address to the tracker that was configured for it."""

from tailplane.facts.errors import BadInput
from tailplane.facts.intent import ItemAddress
from tailplane.forges.gitea import instance as gitea
from tailplane.forges.gitea.issues import GiteaIssues
from tailplane.forges.github import instance as github
from tailplane.forges.github.issues import GitHubIssues
from tailplane.forges.gitlab import instance as gitlab
from tailplane.forges.gitlab.issues import GitLabIssues
from tailplane.forges.items.item import Tracker
from tailplane.forges.jira import instance as jira
from tailplane.forges.jira.tickets import JiraTickets


def tracker_for(address: ItemAddress) -> Tracker:
    """Make no request yet. An address that was recorded under other settings is refused."""
    match address.tracker:
        case "github" if address.host in (hub := github.configured_instance()).answers_for:
            return GitHubIssues(hub, github.find_token(hub.host))
        case "gitlab" if address.host == (lab := gitlab.configured_instance()).host:
            return GitLabIssues(lab, gitlab.find_token())
        case "gitea" if (tea := gitea.configured_instance()) and address.host == tea.host:
            return GiteaIssues(tea, gitea.find_token(tea))
        case "jira" if (site := jira.configured_instance()) and address.host == site.host:
            return JiraTickets(site, jira.find_token())
    variable = "GITHUB_SERVER_URL" if address.tracker == "github" else f"{address.tracker.upper()}_URL"
    raise BadInput(f"{address.host} is not a configured tracker, so it was not contacted: set {variable} to its URL.")
