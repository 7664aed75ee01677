"""Runs every benchmark in turn, each in its own process. Exits 1 if one misses its target or cannot run."""

import argparse
import subprocess
import sys
from pathlib import Path

TREES = Path(".cache/bench-trees")


def arguments_of(data: Path) -> dict[str, list[Path | str]]:
    """Each benchmark's module, with its arguments. The module's last part is the benchmark's name."""
    logs, issues = data / "logs", data / "issues.jsonl"
    return {
        "accuracy.fit_ranking": [logs],
        "accuracy.fit_headline": [data],
        "accuracy.source_trees": [issues, TREES],
        "accuracy.locate_fit": [issues, TREES],
        "tokens": [logs],
        "rounds": [],
        "start_up": [logs],
        "log_speed": [logs],
        "against_release": [logs],
        "whole_run": [],
        "locate_speed": [TREES / "Django-4.0"],
        "rules_check": [],
        "ledger": [],
        "findings": [],
        "working_copy": [],
        "scaling": [logs],
        "server.pages": [],
        "server.streams": [],
        "server.viewer": [logs],
        "server.metrics": [],
        "server.flights_json": [],
        "fleet": [],
        "planner": [],
        "proof": ["--fix"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data: logs/, causes/ and issues.jsonl")
    parser.add_argument("only", nargs="*", help="the benchmarks to run; all of them if none is named")
    asked = parser.parse_args()
    benchmarks = {
        module.rpartition(".")[2]: [f"benchmarks.{module}", *map(str, arguments)]
        for module, arguments in arguments_of(asked.data).items()
    }
    if unknown := set(asked.only) - benchmarks.keys():
        parser.error(f"There is no benchmark {min(unknown)}: choose from {', '.join(benchmarks)}.")
    chosen = asked.only or list(benchmarks)
    needs_data = any(word.startswith(str(asked.data)) for name in chosen for word in benchmarks[name][1:])
    if needs_data and not all((asked.data / name).is_file() for name in ("logs/labels.jsonl", "issues.jsonl")):
        parser.error(f"{asked.data} must hold logs/labels.jsonl and issues.jsonl: see docs/reference/benchmarks.md.")
    missed = []
    for name in chosen:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", *benchmarks[name]], check=False).returncode:
            missed.append(name)
    if missed:
        sys.exit(f"\nMissed a target, or could not run: {', '.join(missed)}")


if __name__ == "__main__":
    main()
