description: Explain a failed build, and go on until each hypothesis is supported or ruled out.
extends: diagnose
produces: [landing.proposal, loop.diagnosis, loop.digest, loop.ledger, loop.outcome]
loops:
  diagnose-deep:
    executor: frontier
    moves: [history, read, search]
    discharges: [finished]
    budget:
      tool-calls: 8
      rounds: 5
      hypotheses: 20
      evidence: 200
      tokens: 500000
      wall-clock: 20m
