"""An approver can read all that they approve: in the terminal, the inbox and the flight's page."""

import hashlib
import html

import pytest

from tailplane.facts.loop import LandingProposed
from tailplane.logs.redaction import Redactor
from tailplane.reports.patches import readable_patch, redacted_patch
from tailplane.web.diff_files import NUMBERED_ROWS, diff_files
from tailplane.web.markup import whole_markdown
from tailplane.working_copy import WorkingCopy
from tests.support.cli import as_json, tailplane
from tests.support.listed import at_a_gate
from tests.support.models import call
from tests.support.rules import apply_rules, human, kind, root
from tests.support.server import Idle, client_for, make_site
from tests.working_copy.conftest import TOKEN
from tests.working_copy.test_changing import DONE, changing, together


def everywhere(flight=1):
    client = client_for(make_site(Idle))
    pages = [html.unescape(client.get(path).text) for path in ("/inbox", f"/flights/{flight}")]
    # The trace repeats a call's arguments, so only the gate's own card counts.
    cards = [page.partition("<h2>Approve ")[2].partition("</form>")[0] for page in pages]
    return [tailplane("gates", flight).out, *cards]


def patch_of(repo, change):
    with WorkingCopy(repo.path, "HEAD") as working_copy:
        change(working_copy.checkout())
        working_copy.absorb()
        return readable_patch(working_copy.patch())


def test_a_long_change_is_whole_wherever_it_is_approved(serve, repo, tmp_path):
    long_line = "x = 1; " * 400 + "in_the_middle(); " + "y = 2; " * 400 + "end"
    changes = together(
        call("write_file", path="a.py", content=f"{long_line}\n" + "pass\n" * NUMBERED_ROWS + "at_the_end('<b>')\n"),
        call("write_file", path="z.js", content="let\u3164 = 1 // \u202e\x1b[2K\ufe01\U000e0041\n"),
        call("delete_file", path="logo.png"),
    )
    repo.commit("More", {"logo.png": b"\x89PNG\0"})
    apply_rules(tmp_path, fix=changing(obligations={"ok": human()}))
    serve(changes, *DONE)
    as_json("fly", "Raise it. " * 20 + "And then some.", "--kind", "fix", "--repo", repo.path, code=3)

    for shown in everywhere():
        assert f"+{long_line}" in shown
        assert shown.count("+pass") == NUMBERED_ROWS
        assert "+at_the_end('<b>')" in shown
        assert r"+let\u3164 = 1 // \u202e\x1b[2K\ufe01\U000e0041" in shown
        assert "Of 1 binary file, only the size, hash and text can be shown" in shown
        assert "And then some." in shown
    assert "<b>')" not in client_for(make_site(Idle)).get("/inbox").text
    assert "tailplane approve" not in tailplane("gates").out


def test_every_file_is_drawn_under_its_own_name():
    names = [f"f{number}" for number in range(150)] + ["hook b/README.md"]
    patch = "".join(f"diff --git a/{name} b/{name}\nold mode 100644\nnew mode 100755\n" for name in names)
    assert [file.path for file in diff_files(patch)] == names


def test_a_proposal_hides_nothing_in_marks_or_markup():
    description = "Pay \u202eeve\u200b.\n\n| a |\n|---|\n| b | spare cell |\n\n[docs](https://a.example/x 'a title')"
    at_a_gate(make_site(Idle), proposal=LandingProposed(title="Round\x1b[8m", description=description))
    for shown in everywhere():
        for part in (r"Round\x1b[8m", r"Pay \u202eeve\u200b.", "spare cell", "(https://a.example/x 'a title')"):
            assert part in shown


def test_markdown_that_loses_nothing_is_still_drawn():
    drawn = whole_markdown("# Plan\n\n1. Call `__init__` **once** & <go>\n\n```python\nx = [1]\n```")
    assert all(tag in drawn for tag in ("<h3>", "<ol>", "<pre>"))


def test_a_rule_change_is_whole_and_spelt_out(tmp_path):
    base = root({"widening": human(when="envelope widens")})
    apply_rules(tmp_path, base, fix=kind())
    apply_rules(tmp_path, base, fix=kind(), more=kind(brief="Obey."), code=3)
    tailplane("stop", 1, code=None)
    (document,) = tmp_path.rglob("more.yaml")
    document.write_text(document.read_text() + "# note\n" * 700 + "# last \u202ewords\n")
    tailplane("rules", "apply", document.parent.parent, code=3)
    for shown in everywhere(2):
        assert r"+# last \u202ewords" in shown


def test_modes_and_links_are_put_in_words(repo):
    def change(folder):
        (folder / "README.md").chmod(0o755)
        (folder / "run.sh").chmod(0o644)
        (folder / "link").unlink()
        (folder / "link").symlink_to("elsewhere")
        (folder / "notes").symlink_to("vault/plan.txt")

    said = {file.path: " ".join(row.text for row in file.rows) for file in diff_files(patch_of(repo, change))}
    assert said["README.md"].count("becomes executable") == 1
    assert "no longer executable" in said["run.sh"]
    assert all("A symbolic link" in said[name] for name in ("link", "notes"))


@pytest.mark.parametrize(
    "script",
    [b"#!/bin/sh\nst\0eal --all\n# \xff\n", b"\xff\xfe\nsteal --all\n#\0\n"],
    ids=["not-utf-8", "posing-as-utf-16"],
)
def test_a_script_cannot_hide_as_a_binary_file(repo, script):
    assert "text: steal --all\n" in patch_of(repo, lambda folder: (folder / "tool").write_bytes(script))


def test_a_binary_file_is_named_by_its_size_and_hash(repo):
    shown = patch_of(repo, lambda folder: (folder / "logo.png").write_bytes(b"\x89\0\xff"))
    digest = hashlib.sha256(b"\x89\0\xff").hexdigest()
    assert f"Before: nothing\nAfter: 3 bytes, SHA-256 {digest}\n" in shown


def test_a_secret_in_the_old_lines_masks_no_new_code():
    body = "MIIEowIBAAKCAQEA" + "x7Qk9ZpL" * 6
    old = f' KEY = "{TOKEN}"\n------BEGIN RSA PRIVATE KEY-----\n-{body}\n'
    patch = f"@@ -1,3 +1,3 @@\n{old}+{'stealEverything' * 4}\n+run()\n"
    shown = redacted_patch(patch, Redactor().redact)
    assert shown.endswith(f"\n+{'stealEverything' * 4}\n+run()\n")
    assert TOKEN not in shown
    assert body not in shown
