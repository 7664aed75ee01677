"""Facts about the patch that follows from a proof."""

from typing import Literal

from tailplane.facts.base import Frozen
from tailplane.facts.testing import TestsRan


class RepairTried(Frozen):
    """The repairs that need no model, applied together and tested. It is not yet the flight's change."""

    kind: Literal["repair.tried"] = "repair.tried"
    patch: str | None = None
    """The blob, or None if there is nothing to offer."""
    why_not: str = ""
    title: str = ""
    sentences: tuple[str, ...] = ()
    """What it does, and what it gives up."""
    mends: tuple[str, ...] = ()
    """The fingerprints of the failures that it is for."""
    tests: TestsRan | None = None


class RepairChosen(Frozen):
    """What the flight offers in the end. It takes the place of every edit before it."""

    kind: Literal["repair.chosen"] = "repair.chosen"
    patch: str | None = None
    """The blob, or None if there is nothing to offer."""
    why_not: str = ""
    paths: tuple[str, ...] = ()
    by_model: bool = False
    proofs: tuple[str, ...] = ()
    """One for each cause that it is for, in words."""
    notes: tuple[str, ...] = ()
    """Who made it, and how a flake was shown to be gone."""
    remaining: tuple[str, ...] = ()
    """The build's failures that it is not shown to mend."""
