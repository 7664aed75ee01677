"""A Jira on loopback: Cloud, with documents and a basic login, or Server, with text and a bearer token."""

import re
from base64 import b64encode

from tests.support.forges.github_http import Port, Reply

TOKEN, EMAIL = "loopback-jira-token-0123456789", "dev@example.com"
_PAGE = 50


def node(kind, *content, **attrs):
    children = [{"type": "text", "text": one} if isinstance(one, str) else one for one in content]
    return {"type": kind, "content": children, "attrs": attrs}


class JiraServer:
    def __init__(self, *, cloud=True, prefix=""):
        self.cloud, self.token, self.tickets, self.requests = cloud, TOKEN, {}, []
        self.login = "Basic " + b64encode(f"{EMAIL}:{TOKEN}".encode()).decode() if cloud else f"Bearer {TOKEN}"
        self._root = f"{prefix}/rest/api/{3 if cloud else 2}"
        self._api = Port(self._answer)
        self.host, self.url = self._api.host, self._api.url + prefix

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._api.close()

    def env(self):
        return {"JIRA_URL": self.url, "JIRA_TOKEN": TOKEN} | ({"JIRA_EMAIL": EMAIL} if self.cloud else {})

    def add_issue(self, key, title, body=None, comments=()):
        """Returns its URL."""
        self.tickets[key] = {"summary": title, "description": self._rich(body), "labels": []}, []
        for comment in comments:
            self.add_comment(key, comment)
        return f"{self.url}/browse/{key}"

    def add_comment(self, key, body, properties=()):
        written = {"author": {"displayName": "dev"}, "created": "2025-01-01T00:00:00.000+0000"}
        marks = [{"key": name, "value": {}} for name in properties]
        self.tickets[key][1].append(written | {"body": self._rich(body), "properties": marks})

    def _rich(self, body):
        return node("doc", node("paragraph", body)) if self.cloud and isinstance(body, str) else body

    def _answer(self, request):
        self.requests.append(request)
        signed_in = request.headers.get("authorization") == self.login
        if request.path == f"{self._root}/myself":
            return Reply(body={"displayName": "dev"}) if signed_in else Reply(401)
        found = re.fullmatch(rf"{self._root}/issue/([\w-]+)(/comment)?", request.path)
        if not (signed_in and found and found[1] in self.tickets):
            return Reply(404, {"errorMessages": ["No such issue, or no permission."]})
        fields, comments = self.tickets[found[1]]
        if not found[2]:
            return Reply(body={"key": found[1], "fields": fields})
        start = int(request.query.get("startAt", 0))
        page = comments[start : start + _PAGE]
        return Reply(body={"startAt": start, "maxResults": _PAGE, "total": len(comments), "comments": page})
