"""A small failed build, and a record that is only a list."""

import hashlib
import json

from tailplane.agent.assignment import Assignment
from tailplane.agent.model.options import ModelOptions, provider_secrets
from tailplane.facts.claim import Claim
from tailplane.facts.context import Context, DiffRead, LogRead
from tailplane.facts.diagnosis import Line
from tailplane.facts.envelope import Budget, Destination, Envelope, Loop
from tailplane.facts.errors import LeaseLost
from tailplane.facts.intent import Intent
from tailplane.facts.loop import Diagnosed, Prose
from tailplane.logs.redaction import Redactor

ERROR = "E       KeyError: 'currency'"
LOG = [
    "Collecting rates==2.0.1",
    *(f"tests/test_step_{n}.py passed" for n in range(2, 100)),
    "    def test_total():",
    ">       assert total({'amount': 3}) == 3",
    ERROR,
    "",
    "billing/invoice.py:2: KeyError",
    "Killed",
    "Process completed with exit code 1.",
]
ERROR_LINE = LOG.index(ERROR) + 1
CHANGED = "    return order['amount'] * RATES[order['currency']]"
DIFF = f"--- a/billing/invoice.py\n+++ b/billing/invoice.py\n@@ -2 +2 @@\n-    return order['amount']\n+{CHANGED}"


class MemoryPort:
    def __init__(self):
        self.facts = []
        self.blobs = {}
        self.stopped = False

    def check_lease(self):
        if self.stopped:
            raise LeaseLost("The flight was stopped.")

    def report(self, *facts):
        self.check_lease()
        self.facts += facts

    def put_blob(self, blocks):
        blocks = list(blocks)
        digest = hashlib.sha256(b"".join(blocks)).hexdigest()
        self.blobs[digest] = blocks
        return digest

    def read_blob(self, digest):
        return iter(self.blobs[digest])

    def of(self, kind):
        return [fact for fact in self.facts if isinstance(fact, kind)]

    @property
    def prose(self):
        return "".join(fact.text for fact in self.of(Prose))

    @property
    def diagnosed(self):
        (fact,) = self.of(Diagnosed)
        return fact

    def everything(self):
        facts = [json.loads(fact.model_dump_json()) for fact in self.facts]
        return f"{facts} {self.blobs} {self.prose}"


def assign(
    model=None,
    *,
    logs=None,
    window=10,
    diff=DIFF,
    base="HEAD~1",
    first_pass=None,
    repository=None,
    moves=("read", "search", "history"),
    tool_calls=6,
    wall_clock=60,
    produces=("loop.diagnosis",),
    patterns=(),
    **options,
):
    """`logs` maps each job to its lines, of which the last `window` are shown."""
    port = MemoryPort()
    reads = [
        LogRead(
            job=job,
            blob=port.put_blob(["".join(f"{text}\n" for text in lines).encode()]),
            line_count=len(lines),
            window=tuple(Line(n, text) for n, text in enumerate(lines, 1))[-window:],
        )
        for job, lines in (logs or {None: LOG}).items()
    ]
    envelope = Envelope(
        kind="diagnose",
        produces=produces,
        loop=Loop(
            name="main", executor="frontier", moves=moves, budget=Budget(wall_clock=wall_clock, tool_calls=tool_calls)
        ),
        obligations={},
        destination=Destination(name="none", kind="none"),
    )
    claim = Claim(flight=1, generation=1, intent=Intent(text="ci.log"), repository=None, envelope=envelope, model=model)
    summary = DiffRead(base=base, head="HEAD", summary=diff) if diff else None
    context = Context(logs=tuple(reads), diff=summary, first_pass=first_pass)
    return Assignment(claim, context, repository, port, Redactor(patterns, provider_secrets()), ModelOptions(**options))
