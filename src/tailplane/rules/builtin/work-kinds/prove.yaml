description: The first pass over a failed build, then experiments that prove its causes, with no model.
extends: diagnose
loops:
  prove:
    executor: none
    # Runs the repository's code, at many commits, on copies in the sandbox.
    moves: [experiment]
    discharges: [finished]
    budget:
      # The most that --runs may ask for. A flight that does not ask gets 40.
      runs: 400
      proof-time: 10m
      wall-clock: 20m
