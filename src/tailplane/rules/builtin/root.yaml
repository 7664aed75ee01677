# The base rules, which hold for every flight. `tailplane rules check DIR` checks an edit, and
# `tailplane rules apply DIR` puts it in force.
description: The base rules, and the loop of a flight with no work kind.

# Limits that only root may set. Each one that is left out limits nothing.
# repositories: [acme/shop, acme/api]
# environments: [dev, ui]
# models: [anthropic:claude-sonnet-5-5]

context:
  # The files that a flight may change. A work kind can only narrow this.
  scope: "**"
  # Paths that no tool may read.
  # hidden: ["secrets/**", "customers/*.csv"]
  # Well-known secret files, such as .env and *.pem, are always withheld from tools, except for these.
  # readable: [".env.test", "tests/certificates/*.pem"]

# Every flight carries these. One blocks a flight only where the destination `requires` it.
obligations:
  finished:
    check: machine
    rule: loop-not-exhausted
  # A change that loosens the rules waits for this approver. Without it, such a change is refused.
  widen-root:
    check: human
    when: envelope widens
    approver: platform-owner
  # An agent must not rewrite what checks it. A kind that pushes a branch should require both of these.
  rules-changed:
    check: human
    when: change.manifest touches {.tailplane,.tailplane/**}
    approver: platform-owner
    description: The change touches the rules that this repository declares for itself.
  workflows-changed:
    check: human
    when: change.manifest touches {.{github,gitea,forgejo}{,/workflows,/workflows/**,/actions/**},**/*.gitlab-ci.{yml,yaml},.gitlab/ci/**}
    approver: platform-owner
    description: The change touches CI workflows, which run with the repository's secrets once it is pushed.

# A flight with no work kind reads, may ask a question, and reports what it found.
brief: Do what this flight asks by reading the repository. Change nothing, and propose your answer as the landing.
loops:
  default:
    executor: frontier
    moves: [history, propose-landing, read, search]
    discharges: [finished]
    budget:
      tool-calls: 40
      wall-clock: 20m
    on-exhaustion: handoff-to-human
destinations:
  none:
    kind: none
    requires: [finished]
