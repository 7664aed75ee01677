"""One streaming pass over a cleaned log, and what can be asked of it afterwards."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from tailplane.facts.diagnosis import Line
from tailplane.logs.ranking.baseline import also_in, discounted
from tailplane.logs.ranking.blame import ForgeSteps
from tailplane.logs.ranking.cues import Flags, find_cues
from tailplane.logs.ranking.features import describe
from tailplane.logs.ranking.layout import lay_out
from tailplane.logs.ranking.model import Model, shipped_model
from tailplane.logs.ranking.outcome import outcome_of
from tailplane.logs.ranking.pages import Excerpt, read_excerpt
from tailplane.logs.ranking.series import Column
from tailplane.logs.window import choose_window

if TYPE_CHECKING:
    from tailplane.facts.context import FirstPass
    from tailplane.logs.headline.model import HeadlineModel
    from tailplane.logs.headline.region import Region


class Scan:
    def __init__(
        self, excerpt: Excerpt, baseline: Iterable[bytes] | None, model: Model, forge: ForgeSteps | None = None
    ) -> None:
        self.line_count = excerpt.line_count
        self._model = model
        self._layout = lay_out(excerpt, forge)
        self._cues = find_cues([line.text for line in self._layout.lines])
        self._usual = also_in(baseline or (), excerpt, self._layout.numbers.tolist())
        self._outcome = outcome_of(self._layout, self._cues)

    @property
    def step(self) -> str | None:
        """The failed step, as the log names it."""
        if self._outcome == "clean":
            return None
        step = int(self._layout.step[self._chance.argmax()])
        blamed = self._layout.blame.failed_the_job
        return self._layout.step_names[step if step in blamed or not self._layout.blame.is_chosen else blamed[0]]

    def window(self, chars: int = 8000) -> list[Line]:
        """The lines that best explain the failure, in order. With a newline each, they fit in `chars`."""
        return choose_window(self._layout, self._chance, self._cues["tally"], chars) if self._layout.lines else []

    def first_pass(
        self, again: Callable[[], Iterable[bytes]] | None = None, model: "HeadlineModel | None" = None
    ) -> "FirstPass":
        """Every cause. `again` gives the log's blocks anew, for a failed step that the scan kept only part of."""
        # The readers of tools' formats take time to import, and a window needs none of them.
        from tailplane.logs.first_pass import diagnose, no_failure
        from tailplane.logs.headline.model import shipped_headline_model

        if self._outcome == "clean":
            found = no_failure(self._layout)
        else:
            model = model or shipped_headline_model()
            found = diagnose(self._layout, self._cues, self._chance, model, self._outcome, again)
        return self._as_cut_off(found) if self._layout.is_cut_off else found

    def _as_cut_off(self, found: "FirstPass") -> "FirstPass":
        from tailplane.logs.first_pass import no_failure
        from tailplane.logs.formats.endings import cut_off, only_passing_tests_erred
        from tailplane.logs.formats.readers import read_all
        from tailplane.logs.sightings.page import Page

        page = Page(self._layout.lines)
        has_verdict = self._cues["crash"].any() or any(each.firm for each in read_all(page))
        if found.failures and (has_verdict or not only_passing_tests_erred(page)):
            said = f"{found.diagnosis.root_cause} ({cut_off(page)}.)"
            failures = (found.failures[0].model_copy(update={"summary": said}), *found.failures[1:])
            diagnosis = found.diagnosis.model_copy(update={"root_cause": said})
            return found.model_copy(update={"diagnosis": diagnosis, "failures": failures})
        found = no_failure(self._layout)
        update = {
            "root_cause": f"{cut_off(page)}. It shows no failure up to there.",
            "fix": "Give the whole log. If it really ends here, the job is still running or lost its runner.",
        }
        return found.model_copy(update={"diagnosis": found.diagnosis.model_copy(update=update)})

    def regions(self, again: Callable[[], Iterable[bytes]] | None = None) -> "list[Region]":
        """The steps in which a first pass looks for the cause."""
        from tailplane.logs.first_pass import regions_of

        return regions_of(self._layout, self._cues, self._chance, again) if self._outcome != "clean" else []

    @cached_property
    def _chance(self) -> Column:
        def judge(cues: dict[str, Flags]) -> Column:
            return self._model.chance(self._layout, describe(self._layout, cues))

        return discounted(judge, self._cues, self._usual)


def scan(
    blocks: Iterable[bytes],
    baseline: Iterable[bytes] | None = None,
    failed_step: str | None = None,
    steps_run: Sequence[str] = (),
) -> Scan:
    """Reads cleaned blocks in memory that does not grow with them. `baseline` is a passing log of the same job.

    `failed_step` is the forge's name for the first step that failed the job. A log does not show the names that a
    workflow gives its steps, so `steps_run`, the names of all that were not skipped, in order, finds it by its place.
    """
    forge = ForgeSteps(failed_step, steps_run) if failed_step else None
    return Scan(read_excerpt(blocks), baseline, shipped_model(), forge)
