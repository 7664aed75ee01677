description: Prove a failed build's causes, and propose the tested undo, pin or formatting, with no model.
extends: fix
loops:
  mend:
    executor: none
    # `repair` makes the patch that a proof implies, and takes the test command from the proof.
    moves: [experiment, repair]
    discharges: [finished, in-scope, tests-pass]
    budget:
      runs: 400
      proof-time: 10m
      wall-clock: 30m
