description: Prove a failed build's causes, repair them, and propose the tested patch as a pull request.
brief: >-
  Experiments have proved why this build fails. Make the smallest change that makes it pass and keeps what the guilty
  change was for, in the style of the code around it, and run the tests. Never delete, skip or weaken a test. Then propose
  the landing: its title and description become the pull request's, so say what changed and why. If you find nothing
  better than an undo or a pin, change nothing and stop.
accepts: [ci-run, log]
consults: [investigate, diagnose]
produces: [change.manifest, landing.proposal, loop.digest, loop.outcome]
without-model: mend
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
  fix:
    executor: frontier
    moves: [edit, experiment, history, propose-landing, read, repair, run-tests, search, write]
    discharges: [finished, in-scope, tests-pass]
    budget:
      runs: 400
      proof-time: 10m
      tool-calls: 40
      tokens: 1000000
      wall-clock: 40m
destinations:
  pull-request:
    kind: pull-request
    branch: "tailplane/{flight}"
    requires: [finished, in-scope, tests-pass, rules-changed, workflows-changed, push]
