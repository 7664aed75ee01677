"""`rules init`, `check`, `show` and `schema`."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from tailplane.rules.loading.schema import DOCUMENTS
from tailplane.rules.loading.shipped import shipped_texts
from tests.support.cli import as_json, refusal, tailplane
from tests.support.rules import apply_rules, human, kind, loop, root, write_rules

PROJECT = Path(__file__).parents[2]
NARROWING = "obligations:\n  dba: {check: human, approver: dba}\n"


@pytest.fixture
def folder(tmp_path):
    tailplane("rules", "init", tmp_path / "rules")
    return tmp_path / "rules"


def write(file, data):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data if isinstance(data, bytes) else data.encode())


def published(document):
    return json.loads((PROJECT / "schemas" / f"{document}.schema.json").read_text("utf-8"))


def fits_schema(name, document):
    shape = name.partition("s/")[0]
    return Draft202012Validator(published(shape)).is_valid(document)


def test_init_writes_the_built_in_rules(folder):
    assert tailplane("rules", "check", folder).out == f"No faults in {len(shipped_texts())} documents.\n"
    assert as_json("rules", "show", "diagnose", "--rules", folder) == as_json("rules", "show", "diagnose")


def test_the_settings_that_init_comments_out_work(folder):
    file = folder / "root.yaml"
    file.write_text(re.sub(r"# (\w+: \[)", r"\1", file.read_text()))
    shown = as_json("rules", "show", "diagnose", "--rules", folder)
    assert all(shown[field] for field in ("repositories", "environments", "models", "hidden"))


def test_init_overwrites_nothing(tmp_path):
    write(tmp_path / "mine/work-kinds/triage.yaml", "mine")
    assert "nothing was written" in refusal("rules", "init", tmp_path / "mine")
    assert [file.read_text() for file in (tmp_path / "mine").rglob("*.yaml")] == ["mine"]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\r\n"), ("utf-8-sig", "\n"), ("utf-16", "\r\n")])
def test_files_load_however_they_were_saved(folder, encoding, newline):
    write(folder / "work-kinds/mine.yaml", "extends: diagnose\nbrief: |\n  Café\n  first\n")
    clean = as_json("rules", "show", "mine", "--rules", folder)
    for file in folder.rglob("*.yaml"):
        file.write_text(file.read_text("utf-8"), encoding, newline=newline)
    assert as_json("rules", "show", "mine", "--rules", folder) == clean


@pytest.mark.parametrize(
    ("name", "data", "said"),
    [
        ("work-kinds/a.yaml", b"extends: diagnose\nbrief: Caf\xe9\n", ":2: This line is not UTF-8"),
        ("work-kinds/a.yaml", b"#" * 1_000_001, ":1: The file is over 1 MB"),
        ("work-kinds/a.yaml", b"", ":1: The file is empty"),
        ("work-kinds/a.yml", b"extends: diagnose", "rename it to work-kinds/a.yaml"),
        ("work-kinds/a b.yaml", b"extends: diagnose", "Rename the file"),
        ("narrowings/a.yaml", b"obligations: [", "not valid YAML"),
    ],
    ids=["latin-1", "large", "empty", "yml", "space", "narrowing"],
)
def test_a_file_that_cannot_be_used_is_named(folder, name, data, said):
    write(folder / name, data)
    message = refusal("rules", "check", folder)
    assert str(folder / name) in message
    assert said in message


def test_check_lists_every_fault(folder):
    write(folder / "work-kinds/a.yaml", "extends: diagnose\nbreif: Look.\naccepts: logs\n")
    write(folder / "work-kinds/b.yml", "extends: diagnose\n")
    report = as_json("rules", "check", folder, code=2)
    assert not report["valid"]
    assert [(Path(one["file"]).name, one["line"]) for one in report["problems"]] == [
        ("a.yaml", 2),
        ("a.yaml", 3),
        ("b.yml", 1),
    ]
    assert tailplane("rules", "check", folder, code=2).err.count("\n") == 3


def test_check_reads_narrowings_alone_with_the_rules_in_force(tmp_path):
    write(tmp_path / ".tailplane/narrowings/db.yaml", NARROWING)
    assert as_json("rules", "check", tmp_path / ".tailplane")["valid"]
    write(tmp_path / ".tailplane/narrowings/db.yaml", NARROWING.replace("dba:", "finished:"))
    assert "Root also declares" in refusal("rules", "check", tmp_path / ".tailplane")


def test_show_says_which_layer_set_each_value(tmp_path):
    folder = write_rules(
        tmp_path / "rules",
        root(context={"scope": "**"}),
        parent=kind(loop("90m")),
        child="extends: parent\nbrief: Mine.",
    )
    write(folder / "narrowings/db.yaml", NARROWING)
    rows = [" ".join(row.split()) for row in tailplane("rules", "show", "child", "--rules", folder).out.splitlines()]
    assert set(rows) >= {
        "brief: Mine. # work-kinds/child",
        'scope: "**" # root',
        "wall-clock: 1h30m # work-kinds/parent",
        "on-exhaustion: handoff-to-human # default",
        "approver: dba # narrowings/db",
        "requires: [finished, dba] # work-kinds/parent + narrowings/db",
    }


def test_show_reads_the_rules_in_force(tmp_path):
    apply_rules(tmp_path, review=kind())
    assert [one["name"] for one in as_json("rules", "show")["kinds"]] == ["review"]
    assert as_json("rules", "show", "review")["versions"] == {"root": 1, "work-kinds/review": 1}
    assert "did you mean `review`?" in refusal("rules", "show", "reveiw")


@pytest.mark.parametrize("document", DOCUMENTS)
def test_the_published_schema_is_current(document):
    Draft202012Validator.check_schema(published(document))
    remedy = f"tailplane rules schema {document} > schemas/{document}.schema.json"
    assert published(document) == as_json("rules", "schema", document), remedy


def test_the_built_in_rules_and_the_manuals_examples_are_valid(tmp_path):
    manual = (PROJECT / "docs/reference/rules.md").read_text("utf-8")
    examples = dict(re.findall(r"```yaml\n# (?:\.tailplane/)?(\S+)\.yaml\n(.*?)```", manual, re.DOTALL))
    for name, text in [*shipped_texts().items(), *examples.items()]:
        assert fits_schema(name, YAML(typ="safe").load(text)), name
    for name, text in examples.items():
        write(tmp_path / "manual" / f"{name}.yaml", text)
    assert len(as_json("rules", "check", tmp_path / "manual")["documents"]) == 4


@pytest.mark.parametrize(
    "document",
    [
        kind(breif="Look."),
        kind(loop("20")),
        kind(loop(moves=["serch"])),
        kind(loops={"a": loop(), "b": loop()}),
        kind(obligations={"look": {"check": "human"}}),
        kind(obligations={"look": human(when="always")}),
        kind(destinations={"out": {"kind": "none", "branch": "{flight}"}}),
    ],
)
def test_the_schema_refuses_what_check_refuses(document):
    assert fits_schema("work-kinds/a", kind())
    assert not fits_schema("work-kinds/a", document)
