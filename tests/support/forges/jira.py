"""A Jira on loopback: Cloud, with documents and a basic login, or Server, with text and a bearer token."""

import re
from base64 import b64encode

from tests.support.forges.github_http import Port, Reply

TOKEN, EMAIL = "loopback-jira-token-0123456789", "dev@example.com"
CLOUD_ID = "11111111-2222-3333-4444-555555555555"
_PAGE = 50


def node(kind, *content, **attrs):
    children = [{"type": "text", "text": one} if isinstance(one, str) else one for one in content]
    return {"type": kind, "content": children, "attrs": attrs}


class JiraServer:
    """With `scopes`, the token is accepted only at the gateway, which is on a port of its own."""

    def __init__(self, *, cloud=True, prefix="", scopes=None):
        self.cloud, self.token, self.tickets, self.requests = cloud, TOKEN, {}, []
        self.login = "Basic " + b64encode(f"{EMAIL}:{TOKEN}".encode()).decode() if cloud else f"Bearer {TOKEN}"
        self._root = f"{prefix}/rest/api/{3 if cloud else 2}"
        self.scopes = scopes
        self._site = self._api = Port(self._answer if scopes is None else self._answer_as_if_signed_out)
        self.host, self.url = self._site.host, self._site.url + prefix
        if scopes is not None:
            self._api, self._root = Port(self._answer_within_scopes), f"/ex/jira/{CLOUD_ID}/rest/api/3"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for port in {self._api, self._site}:
            port.close()

    def env(self):
        gateway = {} if self.scopes is None else {"JIRA_API_URL": f"{self._api.url}/ex/jira/{CLOUD_ID}"}
        return {"JIRA_URL": self.url, "JIRA_TOKEN": TOKEN} | ({"JIRA_EMAIL": EMAIL} if self.cloud else {}) | gateway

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

    def _answer_as_if_signed_out(self, request):
        return Reply(401 if request.path.endswith("/myself") else 404)

    def _answer_within_scopes(self, request):
        reading = "read:jira-user" if request.path.endswith("/myself") else "read:jira-work"
        if (reading if request.method == "GET" else "write:jira-work") not in self.scopes:
            return Reply(401, {"code": 401, "message": "Unauthorized; scope does not match"})
        return self._answer(request)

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
