"""Make red builds with known causes, and score what tailplane says of them. Exits 1 if it misses a target.

Making needs git, uv, unearth, npm, Go, cargo, and Debian 12's apt-get. The times are fair only with --jobs 1.
"""

import argparse
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks.proof.kinds import Row
from benchmarks.proof.making import case_of
from benchmarks.proof.report import line_of, report
from benchmarks.proof.scoring import Score, score_bisect, score_fix, score_plain, score_proof, session
from benchmarks.proof.shell import Unmade
from benchmarks.proof.table import ROWS

SETS = {"first": False, "held-out": True}
# Outside this checkout, because pytest and black look for their settings in the folders above a case.
CACHE = user_cache_path("tailplane-bench-proof")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.proof", description=__doc__)
    parser.add_argument("--cache", type=Path, default=CACHE, help="where made cases are kept: outside any project")
    parser.add_argument("--only", type=re.compile, default="", metavar="PATTERN", help="a regex for KIND-PROJECT-SEED")
    parser.add_argument("--set", choices=SETS, help="only this set of cases")
    parser.add_argument("--jobs", type=int, default=1, help="how many cases to work on at once")
    parser.add_argument("--make", action="store_true", help="make the cases, and score nothing")
    parser.add_argument("--no-prove", action="store_true", help="do not run diagnose --prove")
    parser.add_argument("--no-bisect", action="store_true", help="do not time git bisect run")
    parser.add_argument("--fix", action="store_true", help="also run tailplane fix, and test its patch")
    parser.add_argument("--tailplane", type=Path, default=Path(sys.executable).with_name("tailplane"), metavar="FILE")
    asked = parser.parse_args()
    if asked.jobs < 1:
        parser.error("--jobs must be 1 or more.")
    if not asked.make and not asked.tailplane.is_file():
        parser.error(f"There is no {asked.tailplane}: name the command with --tailplane.")
    return asked


def work(row: Row, asked: argparse.Namespace) -> Score | None:
    cache, program, score = (
        asked.cache.resolve(),
        str(asked.tailplane.absolute()),
        Score(row.name, row.kind, row.held_out),
    )
    try:
        case = case_of(row, cache)
        if asked.make:
            print(f"{row.name:<46} made in {case.truth['making_seconds']} s", flush=True)
            return score
        score_plain(program, case, score)
        # In one home, `fix` reuses the proof's runs, as it does for a user who follows the proof's advice.
        with session(program, case) as tailplane:
            if not asked.no_prove:
                score_proof(tailplane, score)
                if row.kind == "regression" and not asked.no_bisect:
                    score_bisect(case, score, cache)
            if asked.fix:
                score_fix(tailplane, score, cache)
    except Unmade as error:
        print(f"{row.name}: {error}", file=sys.stderr, flush=True)
        return None
    (case.folder / "score.json").write_text(json.dumps(asdict(score), indent=2) + "\n")
    print(line_of(score), flush=True)
    return score


def main() -> None:
    asked = arguments()
    rows = [row for row in ROWS if asked.only.search(row.name) and SETS.get(asked.set, row.held_out) == row.held_out]
    if not rows:
        sys.exit("No case matches.")
    if len({row.name for row in rows}) < len(rows):
        sys.exit("Two rows have the same kind, project and seed.")
    with ThreadPoolExecutor(asked.jobs) as pool:
        results = list(pool.map(lambda row: work(row, asked), rows))
    missed = [f"{row.name} could not be run" for row, score in zip(rows, results, strict=True) if not score]
    for name, held_out in SETS.items():
        if not asked.make and (scores := [score for score in results if score and score.held_out == held_out]):
            missed += report(f"{name.capitalize()} set", scores)
    if missed:
        sys.exit(f"\nMissed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
