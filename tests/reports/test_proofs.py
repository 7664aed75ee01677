"""What each form says of a proof. The proofs are the planner's, made in made-up worlds."""

import io
import re
import subprocess
from datetime import UTC, datetime

import pytest
from markupsafe import Markup
from rich.console import Console

from tailplane.cli.render.flight import print_flight
from tailplane.cli.render.trace import Trace, play
from tailplane.facts.diagnosis import Diagnosis
from tailplane.facts.loop import Diagnosed
from tailplane.facts.proof import Established, ExperimentRan, Hunk, Tally
from tailplane.facts.record import Entry
from tailplane.reports.doubts import doubts_about
from tailplane.reports.escaping import CUT, fit_markdown
from tailplane.reports.markdown import diagnosis_as_finding, flight_as_markdown
from tailplane.reports.proofs import proof_rows, strip_of
from tailplane.reports.view import FlightView
from tailplane.reports.wording import more_causes
from tests.reports.test_one_wording import drawn, unsaid
from tests.support import proofs
from tests.support.cli import SHOP_LOG, as_json, shop_in, tailplane
from tests.support.proofs import GUESS, first_pass_with, sha

PAGE = "flight/diagnosis.html"


@pytest.fixture(scope="module")
def plain_flights():
    return []


@pytest.fixture
def view_of(plain_flights, outside_any_checkout):
    if not plain_flights:
        plain_flights.append(FlightView.model_validate(as_json("diagnose", SHOP_LOG) | {"intent": "build.log"}))

    def view_of(proof, **guess):
        found = first_pass_with(proof, **guess)
        return plain_flights[0].model_copy(update={"failures": found.failures, "diagnosis": found.diagnosis})

    return view_of


def screen(view):
    print_flight(console := Console(file=io.StringIO(), soft_wrap=True), view)
    return console.file.getvalue()


def test_a_proved_commit_is_read_at_a_glance(view_of):
    assert screen(view_of(proofs.commit())).splitlines() == [
        "✗ build.log · 2 failed tests, 1 cause",
        "",
        "YOUR CHANGE, PROVED · KeyError: 'currency'",
        f'  Commit {sha("c9")[:7]} "Subject of c9" (9 of 21)',
        "  src/a.py:500",
        "    -",
        "    +rest = reversed(rest)",
        "  With it: failed 5 of 5. With only that hunk undone: passed 5 of 5, and so did the whole step.",
        "  17 runs, 8.5 s in all",
        "  Reproduce: pytest -k guest",
        "",
        "No model · Details: tailplane show 1",
    ]


def test_a_hunk_that_the_guilty_commit_did_not_make_is_marked():
    own = proofs.commit()
    later = own.hunks[0].model_copy(update={"path": "src/later.py"})
    proof = own.model_copy(update={"hunks": (*own.hunks, later), "by_other_commits": (1,)})

    notes = {row.names[0]: row.note for row in proof_rows(proof) if row.names}
    assert notes == {"src/a.py:500": "", "src/later.py:500": "from another commit"}


def test_only_an_edit_that_an_earlier_cause_shows_is_left_out():
    proof = proofs.commit()
    unlike = [proof.model_copy(update=each) for each in ({"commit": "a" * 40}, {"confirmed": False}, {"hunks": ()})]
    earlier = [first_pass_with(None).failures[0].model_copy(update={"proof": each}) for each in (None, *unlike, proof)]

    assert proof_rows(proof, earlier=earlier[:-1]) == proof_rows(proof)
    rows = proof_rows(proof, earlier=earlier)
    assert (rows[1].label, rows[1].names) == ("The same edit as in cause 5:", ["src/a.py:500"])
    assert not any(row.diff for row in rows)


CONFIRMED = {
    "uncommitted": (proofs.uncommitted, ["Your change, proved", "Your uncommitted work src/a.py:500"]),
    "partly": (proofs.partly, ["Your change, partly proved", "the whole step did not pass: this is only part"]),
    "compiler": (lambda: proofs.commit(may_flake=False), ["With it: failed 1 of 1.", "undone: passed 1 of 1"]),
    "merge": (
        proofs.merge,
        ["Your change, once merged, proved", "src/c.py:7", "Those lines were merged in, and met: src/a.py:500"],
    ),
    "new test": (
        proofs.new_test,
        ["has never passed: failed 10 of 10.", "The runs cannot say whether the test or the code is wrong."],
    ),
    "base": (
        proofs.base_broken,
        ["Already broken on the base, proved", f"The base, {proofs.sha('c5')[:7]}, fails in the same way."],
    ),
    "dependency": (
        proofs.dependency,
        ["A changed dependency, proved", "werkzeug 2.3.8 → 3.0.0 Your change did not choose that"],
    ),
    "chosen dependency": (
        lambda: proofs.dependency(chosen=True),
        ["Your change, proved", "Chosen by commit", "requirements.txt:1", "With werkzeug 2.3.8: passed 5 of 5"],
    ),
    "order": (
        proofs.order,
        [
            f"It fails after {proofs.POLLUTER} First seen with commit",
            "After it: failed 5 of 5. Alone: passed 10 of 10.",
        ],
    ),
    "old flake": (proofs.flaky, ["Flaky, proved", "On the same tree: failed 5 of 10. At the base: failed 2 of 3."]),
    "new flake": (
        lambda: proofs.flaky(at_the_base=False),
        ["Your change made it flaky, proved", "At the base: passed 21 of 21."],
    ),
    "clock": (proofs.clock, ["The date, proved", "the clock set back: passed 5 of 5"]),
    "no base": (proofs.without_a_base, ["A commit, proved", "Your change? Not known."]),
}


@pytest.mark.parametrize("name", CONFIRMED)
def test_each_form_words_a_confirmed_proof_alike_and_drops_the_guess(view_of, name):
    make, statements = CONFIRMED[name]
    view = view_of(proof := make())
    assert unsaid([*statements, f"{len(proof.runs)} runs"], view, PAGE) == []
    for form in drawn(view, PAGE):
        assert not re.search(rf"(?i){GUESS}|likely|% sure", form)


def test_a_proof_that_ran_out_of_budget_says_what_it_established_and_claims_nothing(view_of):
    view = view_of(proofs.out_of_budget())
    statements = ["Likely your change, not proved", GUESS, "So far: It fails here too.", "All 10 runs are used"]
    assert unsaid(statements, view, PAGE) == []
    for form in drawn(view, PAGE):
        assert not re.search(r"(?i)(?<!not )\bproved|\d of \d|the cause<", form)


def test_a_guess_that_clears_the_change_goes_once_the_runs_suspect_it(view_of):
    shown = screen(view_of(proofs.out_of_budget(), attribution="flaky"))
    assert "\nNOT PROVED · " in shown
    assert GUESS not in shown


def test_what_is_not_reproduced_names_the_versions_that_differ(view_of):
    statements = ["Not reproduced", "passed 18 times", "does not clear your change", "werkzeug 2.3.8 (log: 3.0.0)"]
    assert unsaid(statements, view_of(proofs.not_reproduced(), attribution="unknown"), PAGE) == []


def test_a_flake_with_no_base_gives_no_count_for_one(view_of):
    proof = proofs.flaky().model_copy(update={"without_cause": Tally(), "attribution": "unknown"})
    assert "failed 5 of 10.\n  Your change? Not known.\n" in screen(view_of(proof))


def test_what_a_short_form_leaves_out_is_counted(view_of):
    hunks = [Hunk(path=f"{n}.py", first=1, last=9, lines=("+x",) * 9, more_lines=2) for n in range(4)]
    secret = Hunk(path=".env", first=1, last=1, withheld=True)
    shown = screen(view_of(proofs.commit().model_copy(update={"hunks": (secret, *hunks)})))
    for words in (
        ".env:1 (a hidden or secret",
        "0.py:1-9",
        "… and 5 more lines",
        "… and 2 more hunks",
        "those 5 hunks",
    ):
        assert words in shown


def test_every_run_is_in_show_in_a_fold_and_on_the_page(view_of):
    view = view_of(proof := proofs.commit())
    full, markdown, page = drawn(view, PAGE)
    folded = markdown.partition("<details>")[2].partition("</details>")[0]
    for form in (full, folded, Markup(page).striptags()):
        said = re.findall(r"[✓✗] (passed|failed) +[a-z ]+ · (\w{7})", form)
        assert said == [(run.result, run.commit[:7]) for run in proof.runs]


def test_a_fold_that_does_not_fit_goes_whole(view_of):
    markdown = flight_as_markdown(view_of(proofs.commit()))
    assert fit_markdown(markdown, markdown.index("</details>")) == markdown.partition("\n\n<details>")[0] + CUT
    assert "</details>" in fit_markdown(markdown + "\n" + "x" * 500, len(markdown.encode()) + 100)


def test_the_strip_runs_from_the_base_to_the_head():
    columns = strip_of(proofs.commit())
    names = {sha(name): at for at, name in enumerate(proofs.with_a_bug().trees)}
    assert (places := [names[column.commit] for column in columns]) == sorted(places)
    assert [(names[one.commit], one.roles) for one in columns if one.roles][:3] == [
        (0, "base"),
        (9, "the cause"),
        (21, "head"),
    ]


def test_untrusted_text_in_a_proof_stays_text(view_of):
    odd = "</details><marquee>[a](http://127.0.0.1/) @all\n```\n\x1b[2J\u202e"
    proof = proofs.order()
    update = {
        "subject": odd,
        "polluter": odd,
        "obstacle": odd,
        "hunks": (Hunk(path=odd, first=1, last=1, lines=(f"+{odd}",)),),
        "runs": tuple(run.model_copy(update={"command": odd, "varied": odd}) for run in proof.runs),
    }
    full, markdown, page = drawn(view_of(proof.model_copy(update=update)), PAGE)
    for html in (markdown, page):
        assert "&lt;marquee&gt;" in html
        assert not re.search("<marquee|<a ", html)
        assert html.count("<details") == html.count("</details>")
    assert not re.search("[\x1b\u202e]", full + markdown + Markup(page).striptags())


@pytest.mark.parametrize(
    ("make", "cause", "doubt"),
    [
        (proofs.commit, f"Commit {sha('c9')[:8]} reverses the list, as the experiments proved.", None),
        (proofs.commit, "A flaky test.", "the experiments show that it is in your change"),
        (proofs.commit, "It is unrelated to your change.", "the experiments show that it is in your change"),
        (proofs.commit, "It broke in commit abc1234.", "It names commit abc1234, but the experiments found"),
        (proofs.base_broken, "Your change broke it.", "the same failure at the base"),
        (proofs.base_broken, "It is not caused by your change.", None),
        (proofs.dependency, "A transient fault.", "It calls the failure flaky"),
        (lambda: proofs.flaky(at_the_base=False), "The new sleep makes it flaky.", None),
    ],
)
def test_a_models_cause_follows_a_proof_and_is_doubted_if_it_contradicts_it(view_of, make, cause, doubt):
    found = first_pass_with(proof := make())
    said = Diagnosis(category="test", root_cause=cause, fix="", confidence=1, evidence=found.diagnosis.evidence)
    doubts = doubts_about(Diagnosed(diagnosis=said), found)
    assert [doubt in each for each in doubts] == ([True] if doubt else [])
    update = {"diagnosis": said, "first_pass": False, "first_pass_diagnosis": found.diagnosis, "doubts": doubts}
    view = view_of(proof).model_copy(update=update)
    label = "The model gives a cause that is in doubt:" if doubt else "The model explains:"
    assert "PROVED · KeyError: 'currency'\n" in screen(view)
    assert unsaid([f"{label} {cause}"], view, PAGE) == []
    finding = diagnosis_as_finding(Diagnosed(diagnosis=said), found)
    assert finding.description.partition("\n")[0].endswith("proved:** KeyError: 'currency'")
    assert finding.title.startswith("KeyError" if doubt else cause)


def test_a_model_may_not_claim_what_was_not_confirmed():
    found = first_pass_with(proofs.out_of_budget())
    said = found.diagnosis.model_copy(update={"root_cause": "It is proved to be the reversal."})
    assert doubts_about(Diagnosed(diagnosis=said), found) == ("It claims proof, which a model's reading cannot give.",)


def test_the_trace_gives_each_finding_as_it_comes_and_a_replay_adds_the_output():
    first, second = (ExperimentRan(fingerprint="f", run=run, blob="b", key="k") for run in proofs.commit().runs[:2])
    facts = [first, Established(fingerprint="f", text="It fails here too."), second]
    facts.append(Established(fingerprint="f", text="The same tree both passes and fails.", afresh=True))
    expected = [
        f"    ✗ run 1 failed · reproduce · {sha('c21')[:7]} · 0.5 s",
        "  · It fails here too.",
        f"    ✓ run 2 passed · at the base · {sha('root')[:7]} · 0.5 s",
        "  · The same tree both passes and fails. The findings above no longer stand.",
    ]
    live, replayed = (Console(file=io.StringIO(), soft_wrap=True) for _ in range(2))
    with Trace(live) as trace:
        for count, fact in enumerate(facts, 1):
            trace.show(fact)
            assert live.file.getvalue().splitlines() == expected[:count]
    entries = [Entry(seq=1, at=datetime.now(UTC), fact=fact, hash="") for fact in facts]
    play(replayed, entries, lambda _: iter([b"its output\x1b[2J"]), None)
    lines = replayed.file.getvalue().splitlines()
    assert [line for line in lines if line.startswith("  ")] == expected
    assert lines[1:3] == ["$ pytest tests/test_a.py::test_a", "its output[2J"]


def test_experiments_are_offered_only_where_they_could_work(tmp_path, monkeypatch, outside_any_checkout):
    shop = shop_in(tmp_path)
    monkeypatch.setattr("tailplane.cli.render.flight.shutil.which", lambda name: f"/usr/bin/{name}")
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    (shop / "notes.txt").write_text("Unrelated.")
    subprocess.run(["git", "add", "notes.txt"], cwd=shop, check=True)
    subprocess.run(["git", *identity, "commit", "-q", "-m", "Write notes"], cwd=shop, check=True)
    assert "--prove" in tailplane("diagnose", SHOP_LOG, "--repo", shop, "--base", "HEAD~1").out
    assert "--prove" not in tailplane("diagnose", SHOP_LOG, "--repo", shop).out
    assert "--prove" not in tailplane("show", 1, "--markdown").out
    assert "--prove" not in tailplane("diagnose", SHOP_LOG).out
    assert "--prove" not in tailplane("diagnose", SHOP_LOG, "--repo", shop, "--base", "HEAD~2").out
    monkeypatch.setattr("tailplane.cli.render.flight.shutil.which", lambda name: None)
    assert "--prove" not in tailplane("show", 1).out


def test_a_sure_headline_of_no_category_is_not_called_inconclusive(view_of):
    view = view_of(None)
    said = screen(view.model_copy(update={"diagnosis": view.diagnosis.model_copy(update={"category": "inconclusive"})}))
    assert "(90% sure)" in said


def test_causes_that_are_only_counted_keep_their_proofs():
    unshown = [proofs.first_pass_with(one).failures[0] for one in (None, proofs.commit(), proofs.partly())]

    assert more_causes(unshown, None) == (
        "3 more causes (1 proved to be your change, 1 partly proved to be your change, 1 likely your change)"
    )
