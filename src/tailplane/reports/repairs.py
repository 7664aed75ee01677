"""A repair in words, for the terminal, the gate and the pull request."""

from collections.abc import Iterator

from tailplane.facts.repairs import RepairChosen
from tailplane.reports.escaping import code_block, spelt_out
from tailplane.reports.wording import Row

_MOST_LINES = 120
_MOST_CHARS = 12_000


def repair_rows(repair: RepairChosen, *, with_proofs: bool = True) -> Iterator[Row]:
    if with_proofs:
        yield from (Row("Proof:", proof) for proof in repair.proofs)
    yield Row("Repair:", " ".join(repair.notes))
    if repair.remaining:
        yield Row("Not mended by it:", names=repair.remaining, tone="warn")


def undo_as_markdown(patch: bytes) -> str | None:
    """A proved undo, to copy into `git apply`. None if it is long, or would not survive being shown."""
    text = patch.decode(errors="replace")
    is_exact = text.encode() == patch and spelt_out(text) == text
    if not is_exact or "GIT binary patch" in text or text.count("\n") > _MOST_LINES or len(text) > _MOST_CHARS:
        return None
    said = "It undoes the guilty lines, so it gives up whatever they were for. Give it to `git apply`."
    block = code_block(text.removesuffix("\n"), "diff")
    return f"**With this patch the whole step passed.** {said}\n\n{block}"
