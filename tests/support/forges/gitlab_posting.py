"""The GitLab test server, with commit statuses and merge-request notes."""

import json

from tests.support.forges.comment_posting import Comments, answer_more_methods
from tests.support.forges.github_http import Refusal, Reply
from tests.support.forges.gitlab import GitLabServer

ACCOUNT = 1


class GitLabPostingServer(GitLabServer):
    def __init__(self, **options):
        super().__init__(**options)
        answer_more_methods(self._api, "PUT", "DELETE")
        self.comments = Comments(ACCOUNT)
        self.statuses = []
        self.read_only = False
        self.unseen_notes = set()

    def routes(self, project):
        notes = r"/merge_requests/(\d+)/notes"
        return super().routes(project) | {
            r"GET /repository/commits/(\w+)/statuses": self._list_statuses,
            r"POST /statuses/(\w+)": lambda request, sha: self._create_status(project, self._sent(request), sha),
            rf"GET {notes}": self._list_notes,
            rf"POST {notes}": lambda request, iid: Reply(201, _note(self.comments.add(iid, **self._sent(request)))),
            rf"PUT {notes}/(\d+)": self._edit_note,
            rf"DELETE {notes}/(\d+)": lambda _, __, note: self.comments.remove(self.comments.find(note)) or Reply(204),
        }

    def _sent(self, request):
        if self.read_only:
            raise Refusal(403, "insufficient_scope")
        return json.loads(request.body)

    def _list_notes(self, request, iid):
        """As on GitLab, notes that the token may not see are taken out after paging."""
        return [_note(one) for one in request.page(self.comments.on(iid), 20) if one.id not in self.unseen_notes]

    def _list_statuses(self, request, sha):
        wanted = (sha, request.query["name"])
        named = [one for one in self.statuses if (one["sha"], one["name"]) == wanted]
        return [one for one in named if request.query.get("pipeline_id") in (None, str(one["pipeline_id"]))]

    def _create_status(self, project, sent, sha):
        """As on GitLab, a status that matches no pipeline starts one."""
        named = project.pipeline(sent["pipeline_id"])
        if (named.commit, named.ref) != (sha, sent["ref"]) or named.source == "parent_pipeline":
            self.add_pipeline(project.name, commit=sha, ref=sent["ref"], source="external", status=sent["state"])
        self.statuses.append(sent | {"sha": sha, "id": len(self.statuses) + 1})
        return Reply(201, self.statuses[-1])

    def _edit_note(self, request, _, number):
        note = self.comments.find(number)
        note.body = self._sent(request)["body"]
        return _note(note)


def _note(of):
    return {"id": of.id, "body": of.body, "system": False, "author": {"id": of.author}}
