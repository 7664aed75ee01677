"""A rule document, parsed, composed and compared with the shipped rules. Its first line is a comment that names it."""

from contextlib import suppress
from functools import cache

from tailplane.facts.errors import BadInput
from tailplane.rules.compare import compare_narrowings, compare_rules
from tailplane.rules.compose import compose
from tailplane.rules.documents import Rules
from tailplane.rules.known_failures import KnownFailures
from tailplane.rules.loading.parsing import parse_narrowings, parse_rules
from tailplane.rules.loading.reading import decode_document, read_document
from tailplane.rules.loading.shipped import shipped_texts
from tailplane.rules.origins import settings_of
from tailplane.rules.scopes import hides

_KNOWN_FAILURES = "known-failures"
_OWN = {
    "narrowings/database": """obligations:
  dba:
    check: human
    approver: dba
    when: change.manifest touches {db,sql}/**/*.sql
    evidence: [change.manifest]
""",
    "work-kinds/child": """extends: implement
remove: [obligations.push]
context:
  scope: "src/**/*.{py,p?i}"
destinations:
  pull-request:
    kind: pull-request
    branch: "fix/{flight}"
    requires: [finished, in-scope, tests-pass, rules-changed, workflows-changed]
""",
    _KNOWN_FAILURES: """failures:
  - pattern: 'refused: (db|cache):\\d+'
    advice: Start the database.
    runbook: https://example.com/db
  - {fingerprint: 0123456789abcdef, advice: Run it again.}
""",
}
_LIMITS = """
repositories: [acme/shop]
environments: [dev]
learned: {dev: Be brief.}
mcp-servers:
  docs: {command: [docs, serve], env: [DOCS_KEY]}
"""
_CONTEXT = 'context:\n  hidden: ["secrets/**", "**/*.pem"]\n'


def seeds() -> list[bytes]:
    shipped = shipped_texts()
    documents = [*shipped.items(), *_OWN.items(), ("root", shipped["root"].replace("\ncontext:\n", _LIMITS + _CONTEXT))]
    lines = ([f"# {key}", *(line for line in text.split("\n") if "#" not in line)] for key, text in documents)
    return ["\n".join(document).encode() for document in lines]


def read(data: bytes) -> None:
    before, texts = _in_force()
    with suppress(BadInput):
        key = data.partition(b"\n")[0].decode(errors="replace").removeprefix("# ")
        if key == _KNOWN_FAILURES:
            read_document(data, key, KnownFailures)
            return
        texts = texts | {key: decode_document(data, key)}
        rules = parse_rules(texts)
        narrowings = parse_narrowings(texts, rules)
        compare_narrowings({}, narrowings)
        compare_rules(before, rules)
        compare_rules(rules, before)
        for kind in (None, *rules.work_kinds):
            with suppress(BadInput):
                envelope = compose(rules, kind, narrowings)
                assert envelope.model_validate_json(envelope.model_dump_json()) == envelope
                hides(envelope.hidden, f"src/{'a' * 60}.py")
                settings_of(rules, kind, narrowings)


@cache
def _in_force() -> tuple[Rules, dict[str, str]]:
    """Few of the shipped documents, since each is parsed again for every input."""
    kinds = ("diagnose", "implement", "investigate", "survey", "triage")
    texts = {key: text for key, text in shipped_texts().items() if key.rpartition("/")[2] in ("root", *kinds)}
    return parse_rules(texts), texts
