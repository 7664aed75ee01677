"""The caps on tokens and cost, which span the flight and are checked before each request and as its reply comes."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

from tailplane.agent.assignment import Assignment
from tailplane.facts.errors import BadInput
from tailplane.facts.lifecycle import Leased, Released
from tailplane.facts.loop import LoopEnded, ModelCalled, PhaseChanged
from tailplane.facts.record import Fact, every

Price = Callable[[int, int], float | None]
"""The most that so many tokens in and out can cost, in US dollars."""
# A reply is hung up on this many tokens early, so that its next piece does not pass the cap.
_PIECE_TOKENS = 64
_LONGEST_PRICED_REPLY = 1 << 26


class CapReached(Exception):
    def __init__(self, ended: LoopEnded) -> None:
        super().__init__(ended.reason)
        self.ended = ended


def require_a_price(model: str, price: Price) -> None:
    if price(1, 1) is None:
        raise BadInput(
            f"`budget.cost` cannot be kept, since {model} has no known price: "
            "set input-price and output-price with `tailplane config set`, or cap `budget.tokens` instead."
        )


def requests_cut_off(facts: Sequence[Fact]) -> int:
    """Count the leases lost during a request, since a provider may charge for each."""
    lost, asking = 0, False
    for fact in facts:
        match fact:
            case PhaseChanged():
                asking = fact.state == "started" and fact.phase in ("investigate", "diagnose")
            case Released():
                lost += asking
            case Leased():
                asking = False
    return lost


class Spending:
    def __init__(self, assignment: Assignment, model: str, price: Price) -> None:
        self._budget = assignment.claim.envelope.loop.budget
        self._price = price
        self._tokens, self._cost = 0, 0.0
        self._undercount = 1.0
        """The most by which the provider's count has passed the estimate."""
        if self._budget.cost is not None:
            require_a_price(model, price)
        calls = every(assignment.claim.earlier, ModelCalled)
        for call in calls:
            self._add(call.input_tokens, call.output_tokens, call.cost)
        self._cut_off = requests_cut_off(assignment.claim.earlier)
        self._longest_prompt = max((call.input_tokens for call in calls), default=0)
        self._aside = ""
        self._sent = 0
        self._affordable: int | None = None
        """How long the reply that is coming may grow under the cap on cost, once that has been worked out."""

    @property
    def is_capped(self) -> bool:
        return self._budget.tokens is not None or self._budget.cost is not None

    def affordable(self, estimate: int, least: int, most: int) -> int:
        """Return the longest reply from `least` to `most` that the caps allow, or `least` if they allow none."""
        sent, tokens, cost = round(estimate * self._undercount), self._budget.tokens, self._budget.cost
        self._charge_those_cut_off(max(sent, self._longest_prompt), most)
        if tokens is not None:
            most = min(most, tokens - self._tokens - sent)
        if cost is not None:
            most = bisect_right(range(most + 1), cost, key=lambda n: self._cost + (self._price(sent, n) or 0)) - 1
        return max(least, most)

    def allow(self, estimate: int, reply_tokens: int) -> None:
        """Raise `CapReached` if the request, with the longest reply it may get, would pass a cap."""
        sent, tokens, cost = round(estimate * self._undercount), self._budget.tokens, self._budget.cost
        self._sent, self._affordable = sent, None
        if tokens is not None and self._tokens + sent + reply_tokens > tokens:
            reason = f"The next request could take {sent + reply_tokens:,} tokens"
            reason += f", and {self._tokens:,} of the cap of {tokens:,} are spent{self._aside}."
            raise CapReached(LoopEnded(outcome="exhausted", reason=reason, spent="tokens"))
        if cost is not None and self._cost + (most := self._price(sent, reply_tokens) or 0) > cost:
            reason = f"The next request could cost ${most:.4f}"
            reason += f", and ${self._cost:.4f} of the cap of ${cost:g} is spent{self._aside}."
            raise CapReached(LoopEnded(outcome="exhausted", reason=reason, spent="cost"))

    def allow_more(self, received: int) -> None:
        """Raise `CapReached` if the reply to the request last allowed has come up to a cap."""
        tokens, cost, why = self._budget.tokens, self._budget.cost, "The model's reply was cut off at the cap of"
        if tokens is not None and self._tokens + self._sent + received + _PIECE_TOKENS > tokens:
            reason = f"{why} {tokens:,} tokens."
            raise CapReached(LoopEnded(outcome="exhausted", reason=reason, spent="tokens"))
        if cost is None:
            return
        if self._affordable is None:
            lengths = range(_LONGEST_PRICED_REPLY)
            self._affordable = bisect_right(lengths, cost - self._cost, key=lambda n: self._price(self._sent, n) or 0)
        if received + _PIECE_TOKENS >= self._affordable:
            raise CapReached(LoopEnded(outcome="exhausted", reason=f"{why} ${cost:g}.", spent="cost"))

    def count(self, call: ModelCalled, estimate: int, reply_estimate: int) -> None:
        """Add a request's usage. Where a server reports none, use the estimates, or no cap would be reached."""
        self._undercount = max(self._undercount, call.input_tokens / max(estimate, 1))
        if call.input_tokens:
            self._add(call.input_tokens, call.output_tokens, call.cost)
        else:
            self._add(estimate, reply_estimate, None)

    def _charge_those_cut_off(self, sent: int, reply_tokens: int) -> None:
        """Charge each cut-off request like the next one, as their own sizes were never recorded."""
        if self._cut_off:
            self._add(sent * self._cut_off, reply_tokens * self._cut_off, None)
            self._cut_off, self._aside = 0, ", counting what was cut off when a runner was lost"

    def _add(self, sent: int, received: int, cost: float | None) -> None:
        self._tokens += sent + received
        if self._budget.cost is not None:
            self._cost += (self._price(sent, received) or 0) if cost is None else cost
