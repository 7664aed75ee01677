"""The docs' commands run where they need no outside service, and are otherwise parsed."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
import typer

from tailplane.cli.main import command_group
from tests.support.cli import tailplane, use
from tests.support.manual import PAGES, ROOT, blocks, inline
from tests.support.models import ScriptedModel, call, cite, diagnosis

TREE = command_group()
RUNNABLE = re.compile(r"tailplane |echo .* > \w|export ANTHROPIC_API_KEY=")
# A host, a tracker, a provider with no scripted model, a sandbox, a process that stays, or something to fill in.
NEEDS_MORE = re.compile(r"://|#\d|gpt-|--tests|tailplane (serve|runner|mcp|fix)\b| [A-Z]{3,}\b(?<!HEAD)")


def lines_of(block):
    lines = (re.sub(r"(^|\s)# .*", "", line).strip() for line in block.replace("\\\n", " ").splitlines())
    return [line for line in lines if line]


def runnable_lines(page):
    return [
        line
        for lines in map(lines_of, blocks(page, "sh"))
        if all(RUNNABLE.match(line) and not NEEDS_MORE.search(line) for line in lines)
        for line in lines
    ]


TRANSCRIPTS = [f"docs/guide/{name}.md" for name in ("1-diagnose", "4-change", "5-team")]
RUN = {page: lines for page in PAGES if (lines := runnable_lines(page)) or page in TRANSCRIPTS}


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The example repository, made by the guide's own first block."""
    clone = tmp_path_factory.mktemp("reader") / "tailplane"
    clone.mkdir()
    (clone / ".venv").symlink_to(sys.prefix)
    (clone / "examples").symlink_to(ROOT / "examples")
    script = blocks("docs/guide/1-diagnose.md", "sh")[0] + "pwd"
    return subprocess.check_output(["bash", "-e", "-c", script], cwd=clone, text=True).strip()


def briefly(request):
    if "request_stop" in request.tools and not request.results:
        return call("request_stop", reason="abandoned")
    return diagnosis(cite("log", 25, "KeyError: 'currency'"))


def follow_transcripts(page):
    """Runs the page's `console` blocks that need no outside service. A line of `...` stands for any lines."""
    commands = [
        step.split("\n", 1)
        for block in blocks(page, "console")
        if not NEEDS_MORE.search("\n".join(re.findall(r"(?m)^\$ .*", block)))
        for step in re.split(r"(?m)^\$ ", block)[1:]
    ]
    assert commands
    for command, shown in commands:
        if command.startswith("tailplane "):
            printed = tailplane(*shlex.split(command)[1:], code=None).out
        else:
            printed = subprocess.check_output(["bash", "-c", command], text=True)
        pattern = r"(?:.*\n)*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", shown)))
        assert re.fullmatch(pattern, printed), (command, printed)


def test_the_guide_is_short():
    assert 0 < sum(len(page.read_text("utf-8").split()) for page in ROOT.glob("docs/guide/*.md")) < 6000


def test_the_guides_have_blocks_that_run():
    guides = ["diagnose", "eval", "findings", "investigate", "locate", "models", "rules", "workspace"]

    assert {"README.md", "docs/operations/retention.md", *(f"docs/reference/{guide}.md" for guide in guides)} <= set(
        RUN
    )


@pytest.mark.parametrize("page", RUN)
def test_a_pages_commands_run_in_order(page, example, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example, tmp_path / "shop"))
    # A page that starts with flight 1 follows on from the guide to diagnosing.
    if RUN[page] and re.match(r"tailplane \w+ 1\b", RUN[page][0]):
        tailplane("diagnose", "build.log")
    if page in TRANSCRIPTS:
        follow_transcripts(page)

    with ScriptedModel("anthropic", briefly) as model:
        use(monkeypatch, model.env())
        for line in RUN[page]:
            program, *words = shlex.split(line)
            if program == "tailplane":
                tailplane(*words)
            elif program == "export":
                name, _, model.key = words[0].partition("=")
                monkeypatch.setenv(name, model.key)
            else:
                subprocess.run(["bash", "-c", line], check=True)


def command_of(words):
    command = TREE
    while words and words[0] in getattr(command, "commands", ()):
        command, words = command.commands[words[0]], words[1:]
    return command, words


def fault_in_a_whole_command(text):
    command, words = command_of(shlex.split(text))
    if hasattr(command, "commands") and words and not words[0].startswith("-"):
        return f"no command {words[0]}"
    try:
        command.make_context("tailplane", words)
    except typer.TyperException as error:
        return error.format_message()


def fault_in_a_mention(text):
    """Prose may leave arguments out, or put a placeholder for one, so only the names are checked."""
    text = text.partition(" -- ")[0]
    command, words = command_of(text.split())
    if hasattr(command, "commands") and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        return f"no command {words[0]}"
    options = {"--help", *(name for parameter in command.params for name in parameter.opts)}
    if unknown := set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", re.sub(r"'.*?'|\".*?\"", "", text))) - options:
        return f"no option {unknown.pop()}"
    return None


def whole_commands(page):
    typed = [line[2:] for block in blocks(page, "console") for line in lines_of(block) if line.startswith("$ ")]
    scripted = [line for language in ("sh", "yaml") for block in blocks(page, language) for line in lines_of(block)]
    return [found[1] for line in typed + scripted if (found := re.match(r"(?:- |\w+=\S+ )*tailplane ([^|>]+)", line))]


def mentions(page):
    for code in inline(page, "code_inline"):
        if found := re.search(r"(?:^|\| |-- )tailplane ([a-z-].*)", code.content):
            yield found[1]
        elif " --" in code.content and code.content.split()[0] in TREE.commands:
            yield code.content


@pytest.mark.parametrize(
    ("find", "check"), [(whole_commands, fault_in_a_whole_command), (mentions, fault_in_a_mention)]
)
def test_every_command_in_a_page_is_a_real_one(find, check):
    found = [(page, text) for page in PAGES for text in find(page)]

    assert len(found) > 50
    assert [(page, text, fault) for page, text in found if (fault := check(text))] == []
    assert all(map(check, ["diagnoze build.log", "rules cheque rules", "diagnose build.log --bass main"]))
