"""The GitHub test server's answers about source code, all read from a real git folder."""

import os
import re
import subprocess
from base64 import encodebytes

from tests.support.forges import github_shapes as shapes
from tests.support.forges.github_http import Refusal

_STATUSES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}
_BY_ID = re.compile(r"[0-9a-f]{40}(\^\{commit\}|\.\.[0-9a-f]{40})?")
_KINDS = {"040000": "dir", "120000": "symlink", "160000": "submodule"}


class Source:
    def __init__(self, folder, default_branch):
        self.folder = folder
        self.default_branch = default_branch
        self.tree_limit = 100_000
        """A recursive tree with more entries is truncated."""
        self._settled = {}

    def sha(self, rev):
        rev = rev.replace("HEAD", self.default_branch)
        return self._text("rev-parse", "--verify", "--end-of-options", f"{rev}^{{commit}}").strip()

    def merge(self, number, base, head, date):
        """Make the commit that tests a pull request, as refs/pull/N/merge."""
        tree = self._text("merge-tree", "--write-tree", base, head).strip()
        identity = {"NAME": "GitHub", "EMAIL": "noreply@example.com", "DATE": date}
        env = {f"GIT_{role}_{name}": value for role in ("AUTHOR", "COMMITTER") for name, value in identity.items()}
        made = self._git("commit-tree", tree, "-p", base, "-p", head, "-m", f"Merge {head} into {base}", env=env)
        self._git("update-ref", f"refs/pull/{number}/merge", sha := made.decode().strip())
        return sha

    def tarball(self, rev):
        return self._git("archive", "--format=tar.gz", "--prefix=owner-repo-0000000/", self.sha(rev))

    def tree(self, request, sha):
        entries = self._entries(*(["-r", "-t"] if "recursive" in request.query else []), "--end-of-options", sha)
        limit = self.tree_limit if "recursive" in request.query else len(entries)
        return {"sha": sha, "tree": entries[:limit], "truncated": len(entries) > limit}

    def blob(self, _, sha):
        data = self._git("cat-file", "blob", sha)
        body = {"sha": sha, "node_id": "B", "size": len(data), "encoding": "base64"}
        return body | {"content": encodebytes(data).decode()} | shapes.links()

    def contents(self, request, path):
        commit = self.sha(request.query.get("ref", "HEAD"))
        if not (entries := self._entries(commit, "--", path)):
            raise Refusal
        found = _content(entries[0])
        if found["type"] == "dir":
            return [_content(entry) for entry in self._entries(commit, "--", f"{path}/")]
        if found["type"] == "submodule":
            return found | {"submodule_git_url": shapes.LINK}
        if found["type"] == "symlink":
            return found | {"target": self._text("cat-file", "blob", found["sha"])}
        if found["size"] > 1 << 20:
            return found | {"content": "", "encoding": "none"}
        return found | {"content": self.blob(request, found["sha"])["content"], "encoding": "base64"}

    def commits(self, request):
        path = [request.query["path"]] if "path" in request.query else []
        return request.page(self._log(self.sha(request.query.get("sha", "HEAD")), "--", *path))

    def commit(self, request, rev):
        [found] = self._log("-1", sha := self.sha(rev))
        compared = [found["parents"][0]["sha"], sha] if found["parents"] else ["--root", sha]
        return found | {"files": request.page(self._files(*compared), default=100)}

    def compare(self, request, basehead):
        base, head = map(self.sha, basehead.split("..."))
        fork_point = self._text("merge-base", base, head).strip()
        ahead, behind = self._log("--reverse", f"{base}..{head}"), self._log(f"{head}..{base}")
        status = ("diverged" if behind else "ahead") if ahead else ("behind" if behind else "identical")
        return (
            {"base_commit": self._log("-1", base)[0], "merge_base_commit": self._log("-1", fork_point)[0]}
            | {"status": status, "ahead_by": len(ahead), "behind_by": len(behind), "total_commits": len(ahead)}
            | {"commits": request.page(ahead) if request.query else ahead[-250:]}
            | {"files": self._files(fork_point, head)[:300]}
            | shapes.links("html permalink diff patch")
        )

    def blame(self, commit, path):
        ranges = []
        output = self._text("blame", "--porcelain", self.sha(commit), "--", path)
        for sha, first, count in re.findall(r"^([0-9a-f]{40}) \d+ (\d+) (\d+)$", output, re.MULTILINE):
            found = self._log("-1", sha)[0]["commit"]
            details = {"oid": sha, "messageHeadline": found["message"].partition("\n")[0]}
            details |= {"authoredDate": found["author"]["date"], "author": {"name": found["author"]["name"]}}
            ranges.append({"startingLine": int(first), "endingLine": int(first) + int(count) - 1, "commit": details})
        return {"data": {"repository": {"object": {"blame": {"ranges": ranges}}}}}

    def _entries(self, *arguments):
        rows = re.findall(r"(\d+) (\w+) (\w+) +(\S+)\t([^\0]+)", self._text("ls-tree", "-z", "-l", *arguments))
        return [
            {"mode": mode, "type": kind, "sha": sha, "path": path} | ({"size": int(size)} if size != "-" else {})
            for mode, kind, sha, size, path in rows
        ]

    def _log(self, *arguments):
        dates = "--date=format-local:%Y-%m-%dT%H:%M:%SZ"
        output = self._text("log", "-z", dates, "--format=%H%n%T%n%P%n%an%n%ad%n%B", *arguments)
        return [shapes.commit(*record.rstrip("\n").split("\n", 5)) for record in output.split("\0") if record]

    def _files(self, *revisions):
        diff = ("diff-tree", "-r", "-M", "--no-commit-id", *revisions)
        names = iter(self._text(*diff, "-z", "--name-status").split("\0"))
        files = []
        for patch in re.split(r"(?m)^diff --git ", self._text(*diff, "-p"))[1:]:
            status, old_path = _STATUSES[next(names)[0]], next(names)
            hunks = patch[patch.index("\n@@") + 1 : -1] if "\n@@" in patch else ""
            files.append(shapes.changed_file(status, next(names) if status == "renamed" else old_path, old_path, hunks))
        return files

    def _text(self, *arguments):
        # A question that names its objects by their ids has one answer for ever.
        if (self.folder, arguments) in self._settled:
            return self._settled[self.folder, arguments]
        text = self._git(*arguments).decode(errors="replace")
        if any(map(_BY_ID.fullmatch, arguments)):
            self._settled[self.folder, arguments] = text
        return text

    def _git(self, *arguments, env=None):
        command = ["git", "--literal-pathspecs", "-C", self.folder, *arguments]
        done = self.folder and subprocess.run(
            command, capture_output=True, env=os.environ | {"TZ": "UTC"} | (env or {})
        )
        if not done or done.returncode:
            raise Refusal
        return done.stdout


def _content(entry):
    return shapes.content(_KINDS.get(entry["mode"], "file"), entry["path"], entry["sha"], entry.get("size", 0))
