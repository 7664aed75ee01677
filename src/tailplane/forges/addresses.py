"""Which CI run a person means, read from what they pasted."""

import re
from typing import NamedTuple
from urllib.parse import SplitResult, parse_qs, urlsplit

_NAME = r"(?P<repository>[\w-]+/(?!\.\.?(?:/|$))[\w.-]+?)(?:\.git)?"
_ID = r"\d{1,19}"
_BARE_NAME = re.compile(_NAME, re.ASCII)
_PAGE = re.compile(
    rf"""(?:(?:/api/v3)?/repos(?=/[^/]+/[^/]+/actions/))?/{_NAME}
    (?: /actions/runs/(?P<run>{_ID}) (?:/attempts/(?P<attempt>{_ID}))? (?:/jobs?/(?P<job>{_ID}))?
            (?:/(?:workflow|usage|jobs|logs))?
      | /(?:runs|actions/jobs|commit/\w+/checks)/(?P<lone_job>{_ID}) (?:/logs)?
      | /pull/(?P<pull>{_ID}) (?:/(?:checks|(?:files|changes|commits)(?:/[\w.]+)?))?
      | (?P<checks>/commit/\w+/checks)
      | /actions
    )?/?""",
    re.ASCII | re.VERBOSE,
)
# No part of a GitLab project's path starts with a dash, which is how `/-/` can end it.
_PROJECT = r"(?P<repository>\w[\w.-]*(?:/[\w.][\w.-]*?)+?)(?:\.git)?"
_GITLAB_PAGE = re.compile(
    rf"""/{_PROJECT}
    (?P<page> /-/pipelines (?:/(?P<run>{_ID}) (?:/[a-z_]+)?)?
      | /-/jobs (?:/(?P<job>{_ID}) (?:/(?:raw|viewer))?)?
      | /-/merge_requests/(?P<pull>{_ID}) (?:/(?:diffs|commits|pipelines|reports))?
    )?/?""",
    re.ASCII | re.VERBOSE,
)
_MAX_URL_CHARS = 8000
_UNDECODED_BYTE = re.compile(r"[\ud800-\udfff]")
# `logs/build.log` is a mistyped file far more often than it is a repository.
_LOG_SUFFIXES = (".log", ".txt", ".out", ".gz", ".zip")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class RunAddress(NamedTuple):
    """With no run, job or pull request, it means the latest failed run."""

    host: str | None
    """None is the default GitHub host."""
    repository: str
    """On a GitLab that is served from a folder, this still starts with the folder."""
    run_id: int | None = None
    attempt: int | None = None
    job_id: int | None = None
    branch: str | None = None
    pull_request: int | None = None


def parse_run_address(text: str) -> RunAddress | None:
    """Read a GitHub or GitLab URL, or `owner/repo`. Anything else gives None."""
    if len(text) > _MAX_URL_CHARS or _UNDECODED_BYTE.search(text):
        return None
    text = text.strip().lstrip("<(\"'`").rstrip(">)\"'`,;.")
    if name := _BARE_NAME.fullmatch(text):
        return None if text.lower().endswith(_LOG_SUFFIXES) else RunAddress(None, name["repository"])
    has_scheme = "://" in text
    try:
        url = urlsplit(text if has_scheme else f"https://{text}")
        host = host_of(url)
    except ValueError:
        return None
    query = {key: values[0] for key, values in parse_qs(url.query).items()}
    return _on_github(host, url.path, query, has_scheme) or _on_gitlab(host, url.path, query, has_scheme)


def _is_shaped_like_a_host(host: str) -> bool:
    """Whether the start of a link with no scheme has a host's shape: a dot within it, or a port."""
    return "." in host.strip(".") or ":" in host


def _on_gitlab(host: str, path: str, query: dict[str, str], has_scheme: bool) -> RunAddress | None:
    page = _GITLAB_PAGE.fullmatch(path)
    if not page or host == "github.com" or {".", ".."} & set(path.split("/")):
        return None
    # Nothing in its path tells a project's front page from any other site's page.
    if not (page["page"] or host.startswith("gitlab.")):
        return None
    if not (has_scheme or host == "gitlab.com" or (page["page"] and _is_shaped_like_a_host(host))):
        return None
    run_id, job_id, pull = (int(digits) if digits else None for digits in page.group("run", "job", "pull"))
    return RunAddress(host, page["repository"], run_id, None, job_id, query.get("ref"), pull)


def _on_github(host: str, path: str, query: dict[str, str], has_scheme: bool) -> RunAddress | None:
    page = _PAGE.fullmatch(path)
    # With no scheme, `build.d/logs/today` would pass for a repository's front page.
    if not page or not (
        has_scheme or host == "github.com" or ((page["run"] or page["pull"]) and _is_shaped_like_a_host(host))
    ):
        return None
    job = page["job"] or page["lone_job"]
    if page["checks"] or page["pull"]:
        job = check if re.fullmatch(_ID, check := query.get("check_run_id", ""), re.ASCII) else None
        if not job:
            return RunAddress(host, page["repository"], pull_request=int(page["pull"])) if page["pull"] else None
    branch = re.search(r'\bbranch:"?([^\s"]+)', query.get("query", ""))
    run_id, attempt, job_id = (int(digits) if digits else None for digits in (page["run"], page["attempt"], job))
    return RunAddress(host, page["repository"], run_id, attempt, job_id, branch[1] if branch else None)


def project_in(path: str, prefix: str) -> str:
    """The path without its forge's folder. An ssh remote has none, and its group may share the name."""
    inside = path.removeprefix(prefix)
    return inside if "/" in inside else path


def host_of(url: SplitResult) -> str:
    """One spelling for each web host, with its port if it is not the default. Raises ValueError if there is none."""
    if url.scheme not in _DEFAULT_PORTS or not url.hostname or not re.fullmatch(r"[\w.:-]+", url.hostname):
        raise ValueError("not an http or https URL")
    name = re.sub(r"^(?:www|api)\.(?=github\.com$|[\w-]+\.ghe\.com$)", "", url.hostname)
    name = f"[{name}]" if ":" in name else name
    return name if url.port in (None, _DEFAULT_PORTS[url.scheme]) else f"{name}:{url.port}"
