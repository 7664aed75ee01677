"""Replies in full, with every field that GitHub's description requires, whether tailplane reads it or not."""

from datetime import UTC, datetime, timedelta
from zlib import crc32

LINK = "https://github.example/unused"
WORKFLOW_FILE = ".github/workflows/ci.yml"
_USER_LINKS = "avatar events followers following gists html organizations received_events repos starred subscriptions"
_REPOSITORY_LINKS = """archive assignees blobs branches clone collaborators comments commits compare contents
    contributors deployments downloads events forks git git_commits git_refs git_tags hooks html issue_comment
    issue_events issues keys labels languages merges milestones mirror notifications pulls releases ssh stargazers
    statuses subscribers subscription svn tags teams trees"""
_REPOSITORY_COUNTS = """forks forks_count network_count open_issues open_issues_count size stargazers_count
    subscribers_count watchers watchers_count"""
_REPOSITORY_FLAGS = (
    "archived disabled fork has_discussions has_downloads has_issues has_pages has_projects has_wiki private"
)


def links(names=""):
    return {"url": LINK} | {f"{name}_url": LINK for name in names.split()}


def timestamp(minutes=0):
    return f"{datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%SZ}"


def _state(conclusion):
    return {"status": "completed" if conclusion else "in_progress", "conclusion": conclusion}


def user(login):
    identity = {"login": login, "id": 1, "node_id": "U", "type": "User", "site_admin": False, "gravatar_id": None}
    return identity | links(_USER_LINKS)


def repository(full_name, default_branch="main"):
    owner, name = full_name.split("/")
    return (
        {"id": crc32(full_name.encode()), "node_id": "R", "name": name, "full_name": full_name, "owner": user(owner)}
        | {"default_branch": default_branch}
        | links(_REPOSITORY_LINKS)
        | dict.fromkeys(_REPOSITORY_COUNTS.split(), 0)
        | dict.fromkeys(_REPOSITORY_FLAGS.split(), False)
        | dict.fromkeys(["description", "homepage", "language", "license"])
        | dict.fromkeys(["created_at", "pushed_at", "updated_at"], timestamp())
    )


def label(full_name, branch):
    return f"{full_name.partition('/')[0]}:{branch}"


def _side(full_name, branch, sha):
    found = repository(full_name)
    return {"label": label(full_name, branch), "ref": branch, "sha": sha, "repo": found, "user": found["owner"]}


def _listed_pull(of):
    head, base = _side(of.fork or of.repository, of.branch, of.commit), _side(of.repository, of.base, of.base_commit)
    return {"id": of.number, "number": of.number, "head": head, "base": base} | links()


def pull(of):
    related = "comments commits statuses html issue review_comments review_comment self"
    return (
        _listed_pull(of)
        | links("comments commits diff issue patch review_comment review_comments statuses")
        | {"node_id": "P", "html_url": of.url, "title": "A change", "user": user("author"), "labels": []}
        | {"state": "closed" if of.closed_at else "open", "merge_commit_sha": of.merge_commit}
        | {"created_at": of.created_at, "updated_at": of.created_at, "closed_at": of.closed_at}
        | {"author_association": "NONE", "mergeable_state": "unknown"}
        | {"_links": {name: {"href": LINK} for name in related.split()}}
        | dict.fromkeys(["assignee", "auto_merge", "body", "mergeable", "merged_at", "merged_by", "milestone"])
        | dict.fromkeys(["additions", "changed_files", "comments", "commits", "deletions", "review_comments"], 0)
        | dict.fromkeys(["locked", "maintainer_can_modify", "merged"], False)
    )


def run(of):
    # GitHub lists neither a fork's pull request nor a closed one.
    listed = [_listed_pull(of.pull)] if of.pull and not (of.pull.fork or of.pull.closed_at) else []
    return (
        {"id": of.id, "node_id": "W", "run_number": of.id, "run_attempt": of.attempt, "event": of.event}
        | {"name": of.workflow, "display_title": of.workflow, "workflow_id": of.workflow_id, "path": WORKFLOW_FILE}
        | {"head_branch": of.branch, "head_sha": of.commit, "head_commit": None, "pull_requests": listed}
        | {"repository": repository(of.repository), "head_repository": repository(of.fork or of.repository)}
        | {"html_url": of.url, "created_at": of.created_at, "updated_at": of.created_at}
        | links("jobs logs check_suite cancel rerun artifacts workflow")
        | _state(of.shown_conclusion)
    )


def job(of):
    steps = [{"name": name, "number": n} | _state(result) for n, (name, result) in enumerate(of.steps.items(), 1)]
    began = of.run.created_at
    return (
        {"id": of.id, "node_id": "J", "name": of.name, "html_url": of.url, "steps": steps, "labels": []}
        | {"run_id": of.run.id, "run_attempt": of.run.attempt, "workflow_name": of.run.workflow}
        | {"head_sha": of.run.commit, "head_branch": of.run.branch}
        | {"created_at": began, "started_at": began, "completed_at": began if of.shown_conclusion else None}
        | dict.fromkeys(["runner_id", "runner_name", "runner_group_id", "runner_group_name"])
        | links("run check_run")
        | _state(of.shown_conclusion)
    )


def annotation(message):
    place = {"path": ".github", "start_line": 1, "end_line": 1, "start_column": None, "end_column": None}
    said = {"annotation_level": "failure", "title": "", "message": message, "raw_details": ""}
    return place | said | {"blob_href": LINK}


def rate_limit():
    quota = {"limit": 5000, "remaining": 4999, "reset": 1735693200, "used": 1}
    return {"rate": quota, "resources": {"core": quota, "search": quota}}


def commit(sha, tree, parents, name, date, message):
    author = {"name": name, "email": "author@example.com", "date": date}
    details = {"author": author, "committer": author, "message": message, "comment_count": 0}
    return (
        {"sha": sha, "node_id": "C", "author": None, "committer": None}
        | {"commit": details | {"tree": {"sha": tree} | links()} | links()}
        | {"parents": [{"sha": parent} | links() for parent in parents.split()]}
        | links("html comments")
    )


def changed_file(status, path, old_path, patch):
    added, removed = (sum(line.startswith(sign) for line in patch.split("\n")) for sign in "+-")
    return (
        {"filename": path, "status": status, "sha": None, "blob_url": LINK, "raw_url": LINK, "contents_url": LINK}
        | {"additions": added, "deletions": removed, "changes": added + removed}
        | ({"previous_filename": old_path} if status == "renamed" else {})
        | ({"patch": patch} if patch else {})
    )


def content(kind, path, sha, size):
    found = {"type": kind, "name": path.rpartition("/")[2], "path": path, "sha": sha, "size": size}
    return found | {"_links": {"git": LINK, "html": LINK, "self": LINK}} | links("git html download")
