"""What the docs show is what the product prints and reads. tests/ledger runs the Python example."""

import json
import re
import subprocess
import sys

import pytest
import yaml
from jsonschema import Draft202012Validator

from tailplane.facts.diagnosis import Line
from tailplane.logs.sightings.page import Page
from tailplane.logs.sightings.sighting import Rule, apply_rules
from tailplane.rules.known_failures import KNOWN_FAILURES, KnownFailures
from tailplane.rules.loading.reading import read_document
from tests.support.cli import tailplane
from tests.support.manual import PAGES, ROOT, blocks

YAML = [(page, block) for page in PAGES for block in blocks(page, "yaml")]


def test_the_readme_shows_what_the_demo_prints(tmp_path):
    for name, target in {".venv": sys.prefix, "examples": ROOT / "examples", "Makefile": ROOT / "Makefile"}.items():
        (tmp_path / name).symlink_to(target)

    done = subprocess.run(
        ["make", "-s", "-o", ".venv/.installed", "demo"], cwd=tmp_path, capture_output=True, text=True
    )

    def on_any_machine(text):
        """`fix` is offered only where there is a sandbox."""
        return re.sub(r"(?<=\d runs), .* in all|Mend it: .*\n", "", text)

    assert done.returncode == 0, done.stderr
    assert on_any_machine(done.stderr).endswith(on_any_machine(blocks("README.md", "text")[0])), done.stderr


def test_the_readmes_figures_are_those_of_their_pages():
    def row(page, name):
        line = next(line for line in (ROOT / page).read_text("utf-8").splitlines() if line.startswith(f"| {name} |"))
        return [100 * float(cell) for cell in line.split("|")[2:-1]]

    recent = row("docs/reference/accuracy.md", "**Recent**")[1]
    older = row("docs/reference/accuracy.md", "**LogChunks** (Travis CI)")[1]
    first, _, five = row("docs/reference/locate.md", "Fitted without the project that is scored")
    figures = (ROOT / "README.md").read_text("utf-8").partition("## Figures")[2]
    proved = re.search(r"gets right \| \d+ \((\d+)%", (ROOT / "docs/reference/benchmarks.md").read_text("utf-8"))[1]

    stated = [int(figure) for figure in re.findall(r"(\d+)%", figures)]
    assert stated == pytest.approx([int(proved), recent, older, first, five], abs=0.51)


def test_every_json_example_loads():
    assert [json.loads(block) for page in PAGES for block in blocks(page, "json")]


def test_every_yaml_example_loads_and_rules_fit_their_schema():
    schemas = [json.loads((ROOT / f"schemas/{name}.schema.json").read_text("utf-8")) for name in ("root", "work-kind")]
    fields = {field for schema in schemas for field in schema["properties"]}
    loaded = [(page, yaml.safe_load(block)) for page, block in YAML]
    rules = [(page, value) for page, value in loaded if isinstance(value, dict) and fields & set(value)]

    assert rules
    for page, value in rules:
        assert any(Draft202012Validator(schema).is_valid(value) for schema in schemas), (page, value)


def test_the_destinations_examples_extend_the_built_in_rules(tmp_path):
    folder, examples = tmp_path / "rules", blocks("docs/reference/destinations.md", "yaml")
    tailplane("rules", "init", folder)
    for block in examples:
        (folder / block.split()[1]).write_text(block, "utf-8")

    assert examples
    tailplane("rules", "check", folder)


def test_the_known_failures_example_is_read():
    [example] = [block for _, block in YAML if block.startswith("failures:")]

    assert len(read_document(example.encode(), KNOWN_FAILURES, KnownFailures).failures) == 2


def test_the_architectures_rule_reads_its_tool():
    [example] = blocks("docs/development/architecture.md", "python")
    page = Page([Line(n=1, text="  LINTEL L12 at shop/cart.py line 3: Too long")])

    [seen] = apply_rules(page, [eval(example, {"Rule": Rule})])

    assert (seen.category, seen.message, seen.locations) == ("lint", "Too long", ("shop/cart.py:3",))
