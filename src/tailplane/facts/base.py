"""The base classes of every recorded value and request body."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Attribution = Literal["this-change", "base-broken", "environment", "flaky", "unknown"]
"""Whose failure it is, as a first pass infers it or a proof shows it."""


class Frozen(BaseModel):
    # A command touches few of the models, so each builds its validator on first use.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Body(Frozen):
    # A request's body. Built late, it would make pydantic warn about the alias that FastAPI gives it.
    model_config = ConfigDict(defer_build=False)
