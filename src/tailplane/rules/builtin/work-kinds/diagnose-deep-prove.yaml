description: Prove a failed build's causes by experiment, then go on until each hypothesis is decided.
extends: diagnose-deep
without-model: prove
loops:
  diagnose-deep-prove:
    executor: frontier
    moves: [experiment, history, read, search]
    discharges: [finished]
    budget:
      runs: 400
      proof-time: 10m
      tool-calls: 8
      rounds: 5
      hypotheses: 20
      evidence: 200
      tokens: 500000
      wall-clock: 30m
