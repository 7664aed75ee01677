"""The fuzzer's readers on seeded mutations. A reader lets out any exception but the product's own refusal."""

from random import Random

import pytest

from fuzz import intents, logs, rules
from fuzz.mutation import mutated
from tailplane.rules.loading.parsing import parse_rules
from tests.support.cli import use


@pytest.mark.parametrize(("reader", "inputs"), [(logs, 60), (rules, 60), (intents, 200)], ids=["log", "rule", "intent"])
def test_any_input_is_read_or_refused(reader, inputs, monkeypatch):
    use(monkeypatch, intents.TRACKERS)
    seeds, random = reader.seeds(), Random(0)
    for _ in range(inputs):
        reader.read(mutated(random.choice(seeds), seeds, random))


def test_the_rules_that_are_mutated_start_out_sound():
    """Or else every mutation would be refused before it was composed."""
    for seed in map(bytes.decode, rules.seeds()):
        key = seed.partition("\n")[0].removeprefix("# ")
        if key != "known-failures":
            assert parse_rules(rules.shipped_texts() | {key: seed}).work_kinds
