description: Answer a question from evidence, with your own agent doing the work over `tailplane mcp`.
extends: investigate
accepts: [ci-run, log, repository, tracker]
loops:
  investigate:
    executor: host
    moves: [history, propose-landing, read, search]
    discharges: [finished, investigate-in-scope]
    budget:
      tool-calls: 15
      rounds: 6
      hypotheses: 30
      evidence: 300
      # Only the time inside calls counts. The agent's tokens are its own, and tailplane cannot see them.
      wall-clock: 20m
    on-exhaustion: handoff-to-human
