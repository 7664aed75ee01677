"""The GitLab test server's answers about source code, all read from a real git folder."""

import re
from base64 import b64encode

from tests.support.forges import github_source

PAGE = 20


class Source(github_source.Source):
    def tree(self, request):
        recursive = ["-r", "-t"] if request.query.get("recursive") == "true" else []
        entries = self._entries(*recursive, self.sha(request.query.get("ref", "HEAD")))
        return request.page([{"id": one["sha"], "type": one["type"], "path": one["path"]} for one in entries], PAGE)

    def file(self, request, path):
        data = self._git("cat-file", "blob", f"{self.sha(request.query['ref'])}:{path}")
        return {"file_path": path, "size": len(data), "encoding": "base64", "content": b64encode(data).decode()}

    def blame(self, request, path):
        lines = f"-L{request.query['range[start]']},{request.query['range[end]']}"
        output = self._text("blame", "--porcelain", lines, self.sha(request.query["ref"]), "--", path)
        text = iter(re.findall(r"^\t(.*)", output, re.MULTILINE))
        return [
            {"commit": self.commit(request, sha), "lines": [next(text) for _ in range(int(count))]}
            for sha, count in re.findall(r"^([0-9a-f]{40}) \d+ \d+ (\d+)$", output, re.MULTILINE)
        ]

    def commits(self, request):
        revisions = "..".join(map(self.sha, request.query.get("ref_name", "HEAD").split("..")))
        path = [request.query["path"]] if "path" in request.query else []
        return request.page([_commit(one) for one in self._log(revisions, "--", *path)], PAGE)

    def commit(self, _, rev):
        return _commit(self._log("-1", self.sha(rev))[0])

    def branch(self, request, name):
        return {"name": name, "commit": self.commit(request, f"refs/heads/{name}")}

    def diff(self, request, rev):
        found = self.commit(request, rev)
        files = self._files(*found["parent_ids"][:1] or ["--root"], self.sha(rev))
        return request.page([_diff(file) for file in files], PAGE)

    def compare(self, request):
        base, head = self.sha(request.query["from"]), self.sha(request.query["to"])
        files = self._files(self._text("merge-base", base, head).strip(), head)
        commits = [_commit(one) for one in self._log("--reverse", f"{base}..{head}")]
        return {"commits": commits, "diffs": [_diff(file) for file in files], "compare_timeout": False}


def _commit(found):
    message, author = found["commit"]["message"], found["commit"]["author"]
    return (
        {"id": found["sha"], "parent_ids": [parent["sha"] for parent in found["parents"]]}
        | {"title": message.partition("\n")[0], "message": f"{message}\n"}
        | {"author_name": author["name"], "authored_date": author["date"]}
    )


def _diff(file):
    flags = {"new_file": "added", "renamed_file": "renamed", "deleted_file": "removed"}
    return (
        {"old_path": file.get("previous_filename", file["filename"]), "new_path": file["filename"]}
        | {flag: file["status"] == status for flag, status in flags.items()}
        | {"diff": f"{file['patch']}\n" if file.get("patch") else ""}
    )
