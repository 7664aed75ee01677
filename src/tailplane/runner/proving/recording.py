"""A proof as it may be recorded: redacted, without hidden files' lines, and cut to size."""

from collections.abc import Sequence
from dataclasses import dataclass

from tailplane.facts.proof import Hunk, Proof, Run
from tailplane.logs.redaction import Redactor
from tailplane.proof.experiments import Setup
from tailplane.runner.hidden import HiddenFiles
from tailplane.runner.proving.trees import Trees

_MOST_LINES_OF_A_SIDE = 20
_LINE_CHARS = 400


@dataclass(frozen=True)
class Recordable:
    redactor: Redactor
    files: HiddenFiles

    def text(self, text: str) -> str:
        return self.redactor.redact(text.encode(errors="replace").decode())

    def run(self, run: Run) -> Run:
        return run.model_copy(update={"command": self.text(run.command), "varied": self.text(run.varied)})

    def proof(self, proof: Proof) -> Proof:
        texts = ("subject", "polluter", "obstacle", "stand_in")
        said = {name: self.text(text) for name in texts if (text := getattr(proof, name))}
        listed = {
            "hunks": tuple(map(self._hunk, proof.hunks)),
            "other_hunks": tuple(map(self._hunk, proof.other_hunks)),
            "established": tuple(map(self.text, proof.established)),
        }
        return proof.model_copy(update={**said, **listed})

    def undo(self, trees: Trees, hunks: Sequence[Hunk]) -> bytes | None:
        """A redacted patch would not apply, so one that holds a secret is not kept."""
        if not hunks or any(self.files.is_hidden(hunk.path) for hunk in hunks):
            return None
        undone = trees.tree_of(Setup(trees.head, undone=tuple(hunks)))
        patch = trees.git.patch(trees.head, undone)
        text = patch.decode(errors="replace")
        return patch if self.redactor.redact(text) == text else None

    def _hunk(self, hunk: Hunk) -> Hunk:
        names = {"path": self.text(hunk.path), "renamed_to": hunk.renamed_to and self.text(hunk.renamed_to)}
        place = hunk.model_copy(update={**names, "lines": ()})
        if self.files.is_hidden(hunk.path):
            return place.model_copy(update={"withheld": True})
        kept: list[str] = []
        more = 0
        for sign in "-+":
            # Redacted as one text and before it is cut, since a secret may span lines.
            side = [line[1:] for line in hunk.lines if line.startswith(sign)]
            lines = self.text("\n".join(side)).split("\n") if side else []
            kept += (
                sign + line[:_LINE_CHARS] + "…" * (len(line) > _LINE_CHARS) for line in lines[:_MOST_LINES_OF_A_SIDE]
            )
            more += len(lines[_MOST_LINES_OF_A_SIDE:])
        return place.model_copy(update={"lines": tuple(kept), "more_lines": more})
