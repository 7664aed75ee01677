"""The prompt's size in each of ten rounds, with a scripted model that reads much and never finishes.

Usage, from the repository's root: python -m benchmarks.rounds
"""

import json
import os
import re
import sys

from tailplane.agent.prompting.text import estimate_tokens
from tests.agent.rounds.support import deep, fly
from tests.support.models import Reply, Request, ScriptedModel, say

ROUNDS = 10
READS = 8
LOG = [f"2026-01-01 worker {n % 7} handled request {n} for tenant {n % 31} in {n % 997} ms" for n in range(1, 20_000)]


def round_of(request: Request) -> int:
    found = re.search(r"This is round (\d+)", request.text)
    return int(found[1]) if found else 1


def reply(request: Request) -> Reply:
    """Each round reads 800 new lines, adds three hypotheses and refutes two."""
    if request.results or request.tools == ["propose_landing"]:
        return say("That is probably it.")
    done = round_of(request) - 1
    reads = [
        ("read_log", {"first": (done * READS + n) * 100 + 1, "last": (done * READS + n + 1) * 100})
        for n in range(READS)
    ]
    statement = "Worker {} holds the tenant's lock while it waits for the database, so later requests time out."
    claims = [("add_hypothesis", {"statement": statement.format(done * 3 + n)}) for n in range(3)]
    verdict = {"verdict": "refuted", "cites": [f"E{done * READS + 1}"]}
    decisions = [("decide_hypothesis", {"hypothesis": f"H{done * 3 + n}", **verdict}) for n in (1, 2)]
    return Reply(calls=(*reads, *claims, *decisions))


def size(request: Request) -> int:
    return estimate_tokens(request.text + json.dumps(request.body["tools"]))


if __name__ == "__main__":
    with ScriptedModel("openai", reply) as model:
        os.environ.update(model.env())
        fly(deep(model, logs={None: LOG}, diff=None, tool_calls=15, budget={"rounds": ROUNDS}))
    sizes: dict[int, list[int]] = {}
    for request in model.requests[:-1]:
        sizes.setdefault(round_of(request), []).append(size(request))
    for number, (first, *_, last) in sizes.items():
        print(f"round {number:2}: {first:6,} estimated tokens in its first request, {last:6,} in its last")
    ratio = max(late / early for late, early in zip(sizes[ROUNDS], sizes[2], strict=True))
    print(f"round {ROUNDS} is at most {ratio:.2f} times round 2; the target is under 2")
    sys.exit(ratio >= 2)
