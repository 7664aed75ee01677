"""Jira as a row of the registry."""

from typing import TYPE_CHECKING, Self
from urllib.parse import parse_qs, urlsplit

from tailplane.facts.errors import BadInput
from tailplane.facts.intent import ItemAddress
from tailplane.facts.people import Credential
from tailplane.forges.credentials import token_in
from tailplane.forges.http import Api
from tailplane.forges.items.item import ItemWriter, listed
from tailplane.forges.items.names import JIRA_KEY, Link
from tailplane.forges.jira.instance import Instance, configured_instance
from tailplane.forges.service import TrackerService

if TYPE_CHECKING:
    from tailplane.forges.jira.tickets import JiraTickets


class Jira(TrackerService):
    name = "jira"
    token_variable = "JIRA_TOKEN"
    item_page = rf"(?:browse|rest/api/\w+/issue|(?:.+/)?(?:issues|portal/\d+)|(?>(?:.+?/)??queues/).+)/{JIRA_KEY}"
    item_access = "the Edit Issues, Create Issues or Add Comments permission"

    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self.host, self.prefix = instance.host, f"{urlsplit(instance.url).path}/".lstrip("/")

    @classmethod
    def configured(cls) -> Self | None:
        return cls(instance) if (instance := configured_instance()) else None

    def token(self) -> Credential | None:
        return token_in("JIRA_TOKEN", "JIRA_API_TOKEN")

    def item(self, project: str, number: str) -> ItemAddress:
        return super().item(project.upper(), f"{project.upper()}-{number}")

    def item_at(self, link: Link) -> ItemAddress | None:
        selected = parse_qs(link.query).get("selectedIssue")
        return super().item_at(link._replace(path=f"/{self.prefix}browse/{selected[0]}") if selected else link)

    @staticmethod
    def check_value(field: str, value: str) -> None:
        from tailplane.forges.jira.markup import rich_text

        if field == "labels" and any(" " in label for label in listed(value)):
            raise BadInput("A label in Jira holds no space: use hyphens.")
        instance = configured_instance()
        rich_text(value, cloud=instance is None or instance.cloud)

    def tracker(self) -> "JiraTickets":
        from tailplane.forges.jira.tickets import JiraTickets

        return JiraTickets(self._instance, self.token())

    def writer(self, api: Api, token: Credential, project: str) -> ItemWriter:
        from tailplane.forges.jira.writer import JiraWriter

        return JiraWriter(self._instance, api, project, token.name)
