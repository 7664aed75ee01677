"""Makes a row of the table into a folder: `repo`, `failing.log`, `passing.log` and `truth.json`."""

import json
import shlex
import shutil
import time
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.proof.edits import Edit, innocent_code, innocent_prose, sources_of
from benchmarks.proof.history import Checkout, History
from benchmarks.proof.kinds import MAKERS, Bench, Row
from benchmarks.proof.projects import Project, digest, fetch, install, lock_of, manifest
from benchmarks.proof.shell import job_log, must

CODE_EDITS = 60


@dataclass(frozen=True)
class Case:
    row: Row
    folder: Path
    truth: dict[str, Any]


def vetted(checkout: Checkout, kept: list[Edit], edits: list[Edit]) -> list[Edit]:
    """Those of the edits that leave the step green, found by halving."""
    if checkout.step(frozenset(kept + edits), limit=60).green:
        return edits
    if len(edits) == 1:
        return []
    first = vetted(checkout, kept, edits[: len(edits) // 2])
    return first + vetted(checkout, kept + first, edits[len(edits) // 2 :])


def prepared(project: Project, cache: Path) -> tuple[Path, list[Edit], float]:
    """The release's tree, the innocent edits of its code, and the seconds that its step takes."""
    folder = cache / "projects" / f"{project.name}-{digest(project)}"
    tree, work, record = folder / "tree", folder / "work", folder / "edits.json"
    with lock_of(folder):
        if not record.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            fetch(project, work)
            for path, text in manifest(project, work, project.packages, {}).items():
                (work / path).write_text(text)
            install(project, work, project.packages, cache)
            must(project.prepare or "true", work)
            checkout = Checkout(project, tree, work)
            seconds = checkout.expect(True, frozenset(), f"The release of {project.name}").wall
            built = (".venv", "node_modules", "target", "*.egg-info", ".*_cache")
            shutil.copytree(work, tree, ignore=shutil.ignore_patterns(*built))
            edits = vetted(checkout, [], innocent_code(project, sources_of(project, tree), CODE_EDITS))
            record.write_text(json.dumps({"seconds": seconds, "edits": [asdict(edit) for edit in edits]}))
            shutil.rmtree(work)
    saved = json.loads(record.read_text())
    edits = [Edit(one["path"], tuple(map(tuple, one["replaced"])), (), one["appended"]) for one in saved["edits"]]
    return tree, edits, saved["seconds"]


def make(row: Row, folder: Path, cache: Path) -> dict[str, Any]:
    project, repo, random = row.project, folder / "repo", Random(row.name)
    tree, code, seconds = prepared(project, cache)
    started = time.perf_counter()
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(tree, repo)
    installed = install(project, repo, project.packages, cache)
    sources, checkout = sources_of(project, tree), Checkout(project, tree, repo)
    history = History(code, innocent_prose(project, sources, random), random)
    story = MAKERS[row.kind](Bench(row, checkout, sources, history, random, seconds, cache))
    ids, head, now = history.write(checkout), history.commits[-1], datetime.now(UTC)
    for name, commit, steps, clock in (
        ("passing.log", story.passed_at, [installed, story.green], now - timedelta(hours=20)),
        ("failing.log", head, [story.new_install or installed, story.red], now - timedelta(hours=1)),
    ):
        named = replace(must(f"git log -1 --format=%H {ids[commit]}", repo), command="git log -1 --format=%H")
        (folder / name).write_text(job_log([named, *steps], repo, project.name, clock))
    return {
        "row": digest(row),
        "base": ids[story.base],
        "head": ids[head],
        "verdicts": story.verdicts,
        "attributions": story.attributions,
        "commit": ids.get(story.guilty),
        "hunks": checkout.hunks(head.state, head.state - story.fault | story.mend),
        "polluter": story.polluter,
        "package": story.package,
        "step_seconds": round(story.green.wall, 1),
        "making_seconds": round(time.perf_counter() - started, 1),
    }


def case_of(row: Row, cache: Path) -> Case:
    """The row's case, made only if the cache lacks it. Virtual environments hold paths, so a cache cannot move."""
    folder = cache / "cases" / row.name
    record = folder / "truth.json"
    if not record.exists() or json.loads(record.read_text())["row"] != digest(row):
        record.write_text(json.dumps(make(row, folder, cache), indent=2) + "\n")
    return Case(row, folder, json.loads(record.read_text()))


def copy_of(case: Case, target: Path, cache: Path) -> None:
    """Clone a case, and install the versions that its failing run had."""
    must(f"git clone --quiet repo {shlex.quote(str(target))}", case.folder)
    install(case.row.project, target, case.row.project.packages | case.row.upgrades, cache)
