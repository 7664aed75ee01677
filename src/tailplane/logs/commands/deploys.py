"""Whether a command changes anything beyond the machine that it runs on.

Only its words are read, so a script with an innocent name can still deploy. Where the words leave doubt, it does.
"""

from collections.abc import Sequence

from tailplane.logs.commands.shell import Command, commands_in, program_name
from tailplane.logs.sightings.page import compiled

_DEEPEST = 4
_ALWAYS = (
    r"ssh|scp|sftp|l?ftp|rsync|rclone|s3cmd|ansible(?:-playbook)?|cap|kamal|fab|dpl|surge|gh-pages|ghp-import|np|mike"
    r"|codecov|coveralls|chromatic|sonar-scanner|sentry-cli|vercel|netlify|heroku|fly(?:ctl)?|railway|eb|cf|fastlane"
    r"|(?:send)?mail|psql|mysql|mongo(?:sh)?|redis-cli|sqlcmd|flyway|liquibase|dbt|goreleaser|jreleaser|skopeo|crane"
)
# These work on remote systems, so anything but a known local or reading verb counts.
_REMOTE = (
    r"terraform|tofu|terragrunt|pulumi|cdk|cdktf|sam|serverless|sls|packer|kubectl|oc|helm(?:file)?|argocd|flux"
    r"|skaffold|nomad|vault|consul|aws|gcloud|gsutil|bq|az|azd|doctl|eksctl|gh|glab|hub|firebase|wrangler|supabase|eas"
)
_READS = (
    r"fmt|validate|version|lint|template|unittest|synth|kustomize|get|describe|logs|list|ls|view|show|status"
    r"|dependency|dep"
)
_VERB = (
    r"(?:re|un|pre|post)?(?:deploy(?:ment)?|publish|release)|push|upload|promote|rollout|rollback|destroy|provision"
    r"|ship|notify|announce|submit|migrate|yank|deprecate|login|apply|prod|production|staging|trymerge|automerge"
)
# A task that begins so builds or checks, unless it goes on to name a sending: `assembleRelease`, `build:prod`.
_LOCAL_TASK = r"test|lint|check|verify|validate|assemble|bundle|compile|build|spotless"
_CHECKS = (
    r"py\.?test|unittest|jest|vitest|mocha|rspec|phpunit|ctest|mypy|pyright|tsc|eslint|prettier|ruff|flake8|pylint"
    r"|black|rubocop|shellcheck|grep|test|\[\[?|mkdir|(?:go|cargo|dotnet|swift|deno|mix|playwright|bazel|manage\.py)"
    r" (?:\+\S+ )?(?:test|build|check|clippy|vet|nextest|fmt)"
)
_SELECTS = r"--tests|--filter|--configuration|-configuration|--config|--mode|--profile|--project|-pl|-x|--exclude-task"
_SENDING_OPTION = (
    r"(?i)(?:--?|.*,)?(?:push|publish|deploy|upload|prod|create-(?:pull|pr|issue|release)\S*)(?:=(?!false|0|never).*)?"
    r"|.*type=registry.*"
)
_SENDS = (
    r"(?:curl|wget|Invoke-(?:RestMethod|WebRequest)) (?:.* )?(?:-[a-zA-Z]*X ?|--request[ =]|--method[ =]|-Method )"
    r"(?i:POST|PUT|PATCH|DELETE)|curl (?:.* )?(?:-[sSfLkvi]*[dFT]|--(?:data|form|json|upload))|wget .*--post"
    r"|docker (?:stack|service|swarm|-H|--host|--context|buildx imagetools create) |git (?:send-email|svn dcommit)"
    r"|alembic (?:.* )?(?:up|down)grade|npm (?:dist-tag|owner|access)|lerna version|mvnw? .*\b(?:sonar:sonar|jib:build)"
    r"|gradlew? (?:.* )?\S*(?:jib|sonar(?:qube)?)(?: |$)"
)


def is_deploy(script: str, _depth: int = 0) -> bool:
    """True of a deploy, publish, push, upload or migration, wherever in the script it stands."""
    if _depth > _DEEPEST:
        return True
    substituted = compiled(r"\$\(([^()]*)|`([^`]*)`").findall(script)
    if any(is_deploy("".join(inner), _depth + 1) for inner in substituted):
        return True
    return any(_deploys(command, _depth) for command in commands_in(script))


def names_a_deploy(name: str) -> bool:
    """Whether a name suggests a deploy, as `publishToSonatype`, `ci/deploy.sh` and `Deploy to production` do."""
    parts = [part.lower() for part in compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(name)]
    verbs = set(filter(compiled(_VERB).fullmatch, parts))
    if parts and compiled(_LOCAL_TASK).fullmatch(parts[0]) and "and" not in parts:
        verbs &= {"push", "upload", "publish", "deploy"}
    return bool(verbs)


def _deploys(command: Command, depth: int) -> bool:
    if (command.only_shows and command.program not in ("source", ".", "find")) or command.installs:
        return False
    if compiled(rf"(?:python[\d.]* )?(?:{_CHECKS})(?: |$)").match(" ".join([command.name, *command.arguments[:3]])):
        return False
    # Any word may be a program, as after `xargs` or `docker run`, and any quoted one a script.
    words = [word.strip("'\"") for word in (command.program, *command.arguments)]
    for at, word in enumerate(words):
        if at and compiled(_SELECTS).fullmatch(words[at - 1]):
            continue
        if is_deploy(word, depth + 1) if " " in word else _acts(word, words[at + 1 : at + 60], is_first=not at):
            return True
    return False


def _acts(word: str, rest: Sequence[str], *, is_first: bool) -> bool:
    if word.startswith("-") or "=" in word:
        return compiled(_SENDING_OPTION).fullmatch(word) is not None
    name = program_name(word).partition("@")[0]
    if compiled(_ALWAYS).fullmatch(name) or compiled(_SENDS).match(" ".join([name, *rest])):
        return True
    if compiled(_REMOTE).fullmatch(name):
        return not compiled(_READS).fullmatch(next((each for each in rest if not each.startswith("-")), "version"))
    if is_first or compiled(r".*\.(?:sh|bash|ps1|py|rb|[cm]?[jt]s)").fullmatch(word):
        return any(map(names_a_deploy, word.split("/")[-2:]))
    return "/" not in word and names_a_deploy(word.rpartition(":")[2] if word.startswith(":") else word)
