"""How often the planner blames something for a failure that is pure chance. Exits 1 if it misses its target."""

import sys

from tests.proof.worlds import simulate

TRIALS, SEED, TARGET_IN_1000 = 10_000, 2026, 1

if __name__ == "__main__":
    counts = simulate(TRIALS, SEED)
    blamed = counts.pop("false blame")
    print(f"{TRIALS:,} flakes: " + ", ".join(f"{count:,} {verdict}" for verdict, count in counts.most_common()))
    print(f"false blame: {blamed}, or {1000 * blamed / TRIALS:.1f} in 1,000 (target: under {TARGET_IN_1000})")
    sys.exit(1000 * blamed >= TARGET_IN_1000 * TRIALS)
