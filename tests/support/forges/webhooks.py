"""Deliveries as GitHub and GitLab send them, about runs on the test servers."""

import hmac
import json
from uuid import uuid4

SECRET = "It's a Secret to Everybody"
SECRETS = {"TAILPLANE_GITHUB_WEBHOOK_SECRET": SECRET, "TAILPLANE_GITLAB_WEBHOOK_SECRET": SECRET}


def workflow_run(run, action="completed", site="https://github.example"):
    links = dict.fromkeys(("url", "html_url", "jobs_url", "logs_url"), f"{site}/{run.repository}/actions/runs/{run.id}")
    return {
        "action": action,
        "workflow_run": {"id": run.id, "run_attempt": run.attempt, "conclusion": run.conclusion, **links},
        "repository": {"full_name": run.repository, "clone_url": f"{site}/{run.repository}.git"},
    }


def pipeline_hook(pipeline, site="https://gitlab.example"):
    home = f"{site}/{pipeline.project.name}"
    return {
        "object_kind": "pipeline",
        "object_attributes": {"id": pipeline.id, "status": pipeline.status, "url": f"{home}/-/pipelines/{pipeline.id}"},
        "project": {"path_with_namespace": pipeline.project.name, "web_url": home, "git_http_url": f"{home}.git"},
        "builds": [{"id": job.id, "status": job.status} for job in {job.name: job for job in pipeline.jobs}.values()],
    }


def from_github(client, payload, event="workflow_run", delivery=None, secret=SECRET):
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    headers = {
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": delivery or str(uuid4()),
        "X-Hub-Signature-256": "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex(),
    }
    return client.post("/webhooks/github", content=body, headers=headers)


def from_gitlab(client, payload, event="Pipeline Hook", secret=SECRET):
    headers = {"X-Gitlab-Event": event, "X-Gitlab-Token": secret, "Idempotency-Key": str(uuid4())}
    return client.post("/webhooks/gitlab", json=payload, headers=headers)
