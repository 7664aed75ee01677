description: Prove a failed build's causes by experiment, then explain the result.
extends: diagnose
without-model: prove
loops:
  diagnose-prove:
    executor: frontier
    moves: [experiment, history, read, search]
    discharges: [finished]
    budget:
      runs: 400
      proof-time: 10m
      tool-calls: 6
      wall-clock: 20m
