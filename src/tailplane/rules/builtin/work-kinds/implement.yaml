description: Make the change that a ticket or a failed build needs, test it, and propose it as a pull request.
brief: >-
  Make the smallest change that does what this flight asks, in the style of the code around it. Start from any earlier
  finding, and check it against the code. Add or mend a test for what you change, and run the tests; never weaken a
  test to make it pass. Then propose the landing: its title and description become the pull request's, so say what
  changed and why. If you need a decision that is not yours to make, ask.
accepts: [ci-run, log, repository, tracker]
consults: [investigate, diagnose]
produces: [change.manifest, landing.proposal, loop.digest, loop.outcome, loop.question]
obligations:
  in-scope:
    check: machine
    rule: no-file-outside-scope
  tests-pass:
    check: machine
    rule: tests-pass
  push:
    check: human
    approver: maintainer
    evidence: [change.manifest]
    description: Approving pushes this change to a new branch, and opens a pull request if the remote is a forge.
loops:
  implement:
    executor: frontier
    moves: [edit, history, propose-landing, read, run-tests, search, write]
    discharges: [finished, in-scope, tests-pass]
    budget:
      tool-calls: 80
      tokens: 2000000
      wall-clock: 30m
    on-exhaustion: handoff-to-human
destinations:
  pull-request:
    kind: pull-request
    branch: "tailplane/{flight}"
    requires: [finished, in-scope, tests-pass, rules-changed, workflows-changed, push]
