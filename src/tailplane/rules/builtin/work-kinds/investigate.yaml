description: Work out the change that a ticket needs, or answer a question about the code, citing what was read.
brief: >-
  Answer what this flight asks by reading the repository. Change nothing. Your result is the landing that you propose,
  and its description is your answer. For a ticket, or any request for a change, say where the change goes, how to make
  it and what could go wrong.
accepts: [repository, tracker]
produces: [change.manifest, landing.proposal, loop.digest, loop.ledger, loop.outcome, loop.question]
without-model: survey
obligations:
  investigate-in-scope:
    check: machine
    rule: no-file-outside-scope
loops:
  investigate:
    executor: frontier
    moves: [history, propose-landing, read, search]
    discharges: [finished, investigate-in-scope]
    budget:
      # For each round. After a round the agent is confronted with what is still open.
      tool-calls: 15
      rounds: 6
      hypotheses: 30
      evidence: 300
      tokens: 1000000
      wall-clock: 20m
    on-exhaustion: handoff-to-human
destinations:
  none:
    kind: none
    requires: [finished, investigate-in-scope]
