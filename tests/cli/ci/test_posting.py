"""The one comment and the check run, under rivals, lost replies and GitHub's limits."""

import pytest

from tailplane.forges.addresses import parse_run_address
from tailplane.forges.protocols import Annotation, Check
from tailplane.forges.registry import connect
from tailplane.forges.writing import poster_for
from tailplane.reports.comment import MARKER, Section, failed_section, read_sections, write_comment
from tailplane.reports.escaping import code_block, fit_markdown
from tailplane.runner.landing.check_run import put_section
from tests.forges.test_openapi import DESCRIPTION, Description
from tests.support.ci_job import OTHER_RED, PULL, acts_on_nothing
from tests.support.forges.github_http import Reply

OURS, RIVAL = Section("ours", (5, 1), "failed", "Ours failed."), Section("rival", (6, 1), "failed", "Theirs failed.")


@pytest.fixture
def run(runner):
    return connect(None).find_run(parse_run_address(runner.push().url))


@pytest.fixture
def poster(run):
    return poster_for(run)


def once(github, act):
    def after_write(_):
        github.after_write = lambda _: None
        return act()

    github.after_write = after_write


def test_one_workflows_pass_does_not_resolve_anothers_failure(runner, github):
    runner.report(runner.push())
    runner.report(runner.push(OTHER_RED, workflow="Nightly"))
    runner.report(runner.push(None))

    [comment] = github.comments
    assert "why CI failed" in comment.body
    assert "Resolved: `CI`" in comment.body
    assert "country" in comment.body
    assert "currency" not in comment.body


def test_the_check_run_annotates_the_cited_line_and_a_green_attempt_resolves_it(runner, github, shop):
    github.add_repository("acme/shop", shop)
    run = runner.push(pull=None)

    assert "Posted a check run." in runner.report(run)
    runner.report(run.rerun("success"))

    red, green = github.check_runs
    assert [(one["path"], one["start_line"]) for one in red["annotations"]] == [("shop/invoice.py", 11)]
    assert (green["name"], green["head_sha"]) == (red["name"], run.commit)
    assert green["output"]["title"].startswith("Resolved")


def test_its_comment_is_found_on_a_later_page_and_a_copy_by_someone_else_is_left(poster, github):
    copy = write_comment([OURS])
    for _ in range(120):
        github.comments.add(PULL, copy, author="visitor")
    github.comments.add(PULL, "Coverage: 91%")

    for body in ("First.", "Second."):
        put_section(poster.thread(PULL), OURS._replace(body=body))

    *others, own = (comment.body for comment in github.comments)
    assert others == [copy] * 120 + ["Coverage: 91%"]
    assert own.startswith(MARKER)
    assert own.endswith("Second.")


def test_two_workflows_that_each_start_a_comment_end_with_one(poster, github):
    once(github, lambda: github.comments.add(PULL, write_comment([RIVAL])) and None)

    put_section(poster.thread(PULL), OURS)

    assert [read_sections(comment.body) for comment in github.comments] == [[OURS, RIVAL]]


def test_a_section_that_a_rival_overwrote_is_put_back(poster, github):
    comment = github.comments.add(PULL, MARKER)
    once(github, lambda: setattr(comment, "body", write_comment([RIVAL])))

    put_section(poster.thread(PULL), OURS)

    assert read_sections(comment.body) == [OURS, RIVAL]


def test_an_older_run_cannot_replace_a_newer_ones_section(poster, github):
    github.comments.add(PULL, write_comment([OURS]).replace("\n", "\r\n"))

    put_section(poster.thread(PULL), Section("ours", (4, 9), "passed", "Resolved."))

    assert github.writes == []


def test_a_write_whose_reply_was_lost_is_not_repeated(poster, github):
    once(github, lambda: Reply(502))
    put_section(poster.thread(PULL), OURS)

    assert len(github.writes) == len(github.comments) == 1


def test_a_large_check_run_fits_and_a_lost_reply_doubles_no_annotation(poster, github):
    annotations = tuple(Annotation("a.py", line, line, "Here") for line in range(1, 121))
    once(github, lambda: Reply(502))

    poster.post_check(Check("Title", code_block("é @team\n" * 20_000), annotations))

    [check] = github.check_runs
    assert [one["start_line"] for one in check["annotations"]] == list(range(1, 121))
    assert acts_on_nothing(check["output"]["summary"])


def test_long_sections_share_the_comment(poster, github):
    for section in (OURS, RIVAL):
        put_section(poster.thread(PULL), section._replace(body=code_block("é @team\n" * 20_000)))

    [comment] = github.comments
    assert comment.body.count("Cut short") == 2
    assert acts_on_nothing(comment.body)


def test_a_cut_at_any_length_lets_no_text_out_of_its_code():
    markdown = "\n\n".join(["See `@team`.", code_block("```\n@team\n/close"), code_block("é #1"), "`#2` ends it."])
    for most in range(25, len(markdown.encode())):
        fitted = fit_markdown(markdown, most)
        assert len(fitted.encode()) <= most
        assert acts_on_nothing(f"{fitted}\n\n{markdown}"), fitted


def test_a_log_that_quotes_a_sections_mark_does_not_speak_for_that_workflow(run):
    forged = failed_section(run, code_block(RIVAL._replace(run=(99, 1), result="passed").mark))

    assert set(read_sections(write_comment([RIVAL, forged]))) == {RIVAL, forged}


@pytest.mark.service
@pytest.mark.skipif(
    not DESCRIPTION.exists(), reason="GitHub's OpenAPI description is absent: run .ci/fetch-github-openapi"
)
def test_what_is_posted_matches_githubs_description(poster, github):
    github.requests.clear()
    poster.superseded()
    for lines in ([1], [1, 2]):
        poster.post_check(Check("Title", "Summary", tuple(Annotation("a.py", n, n, "Here") for n in lines)))
    github.may_write.remove("check-runs")
    poster.post_check(Check("Another title", "Summary"))
    for _ in range(2):
        github.comments.add(PULL, MARKER)
    put_section(poster.thread(PULL), OURS)
    poster.thread(PULL).add("Text")

    description = Description()
    answered = [one for one in github.requests if one.reply.status != 403 and one.path != "/graphql"]
    assert len({(one.method, description.check(one)) for one in answered}) == 11


def test_no_secret_reaches_a_comment_a_check_run_or_the_summary(runner, github):
    password, unnamed = "Xk9(aQ7zR2vB", "q8ZtW3nKx5LmP0vRj7Yd"
    log = f"+ docker login -u ci -p '{password}' registry.example\nError: the registry refused {unnamed}\n"
    summary = runner.report(runner.push(log + "##[error]Process completed with exit code 1.\n"))

    for posted in (summary, github.comments[0].body, str(github.check_runs)):
        assert "the registry refused" in posted
        assert password not in posted
        assert unnamed not in posted
