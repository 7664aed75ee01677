"""Public CI logs whose failing lines are labelled, and the scores of a scan against those labels."""

import gzip
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np

from tailplane.facts.diagnosis import Line
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.logs.scan import Scan


class Case(NamedTuple):
    name: str
    dataset: str
    project: str
    signals: list[list[str]]
    """For each labelled line, its accepted spellings, as letters and digits alone."""
    category: str | None
    blocks: list[bytes]
    passing: list[bytes] | None


def load(folder: Path) -> Iterator[Case]:
    """`folder` holds labels.jsonl and `SET/ID.log.gz`, with `SET/ID.pass.log.gz` where the job once passed."""
    for row in (folder / "labels.jsonl").read_text(encoding="utf-8").splitlines():
        label = json.loads(row)
        name, dataset = label["id"], label["set"]
        signals = [[squash(form) for form in forms] for forms in label["signals"]]
        passing = folder / dataset / f"{name}.pass.log.gz"
        yield Case(
            name, dataset, _project(name, dataset), signals, label.get("category"),
            cleaned(folder / dataset / f"{name}.log.gz"), cleaned(passing) if passing.exists() else None,
        )  # fmt: skip


def _project(name: str, dataset: str) -> str:
    if dataset == "logdx":
        return name.split("-")[1]
    return name.split("_")[0] if dataset == "cidiff" else name.rsplit("_", 1)[0]


def cleaned(path: Path) -> list[bytes]:
    return list(clean([gzip.decompress(path.read_bytes())], Redactor()))


def squash(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", text)


def recall(case: Case, texts: Iterable[str]) -> float:
    body = "\n".join(map(squash, texts))
    return mean(any(form in body for form in forms) for forms in case.signals)


def labelled_rows(case: Case, lines: list[Line]) -> np.ndarray:
    """Each line's claim to be labelled, from 0 to 1. Labels are text, so copies of a line share one claim."""
    texts = [squash(line.text) for line in lines]
    matches = [[row for row, text in enumerate(texts) if any(form in text for form in forms)] for forms in case.signals]
    matches = [np.array(rows) for rows in matches if rows]
    claim = np.zeros(len(lines))
    rarest = min(matches, key=len, default=[None])[-1]
    for rows in matches:
        claim[rows] = np.maximum(claim[rows], 1 / len(rows))
        claim[rows[np.abs(rows - rarest).argmin()]] = 1
    return claim


def score(case: Case, scanned: Scan) -> dict[str, float]:
    """Confidence is about the headline, which these labels do not give, so fit_headline scores it."""
    diagnosis = scanned.first_pass().diagnosis
    right = recall(case, (line for citation in diagnosis.evidence for line in citation.quote.split("\n"))) > 0
    scores = {"recall": recall(case, (line.text for line in scanned.window())), "cites_label": right}
    if case.category:
        scores["category"] = diagnosis.category == case.category
    return scores
