"""`diagnose` and `window`."""

from typing import Annotated

import typer

from tailplane.cli.backends import current_backend
from tailplane.cli.options import Base, Baseline, Environment, Json, Markdown, Model, Redact, Repo, Tests, Unsandboxed
from tailplane.cli.output import complain, print_json
from tailplane.reports.escaping import printable

app = typer.Typer()


@app.command()
def diagnose(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="Logs (plain, compressed, archives or folders), `-` for stdin, a run, job or pull request URL, or "
            "owner/repo. Default: this branch's latest failed run.",
        ),
    ] = None,
    repo: Repo = None,
    base: Base = None,
    baseline: Baseline = None,
    base_log: Annotated[
        list[str] | None, typer.Option(metavar="LOG", help="A log of the base branch. May be repeated.")
    ] = None,
    junit: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="A JUnit report, or a folder of them. May be repeated.")
    ] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the jobs that are still running.")] = False,
    deep: Annotated[
        bool, typer.Option("--deep", help="Go on, round after round, until each hypothesis is decided.")
    ] = False,
    prove: Annotated[
        bool, typer.Option("--prove", help="Prove each cause by running the failing command on copies, in a sandbox.")
    ] = False,
    tests: Tests = None,
    runs: Annotated[
        int | None, typer.Option(min=1, max=2**31, metavar="N", help="The most runs for --prove. Default: 40.")
    ] = None,
    unsandboxed: Unsandboxed = False,
    kind: Annotated[
        str | None, typer.Option("--kind", metavar="KIND", help="The work kind to fly. Default: diagnose.")
    ] = None,
    environment: Environment = None,
    model: Model = None,
    redact: Redact = None,
    show_prompt: Annotated[
        bool, typer.Option("--show-prompt", help="Print what a model would be sent, and send nothing.")
    ] = False,
    as_json: Json = False,
    as_markdown: Markdown = False,
) -> None:
    """Say what failed in a build, why, and what to do."""
    from tailplane.cli.flying import opening, see_through
    from tailplane.facts.errors import BadInput
    from tailplane.facts.testing import Running
    from tailplane.flights.intents.builds import BuildRequest
    from tailplane.flights.opening import Options

    if deep and kind:
        raise BadInput("--deep flies the work kind diagnose-deep, and --kind names one too: give one of them.")
    if prove and kind:
        raise BadInput("--prove flies the work kind diagnose-prove, and --kind names one too: give one of them.")
    if (tests or runs or unsandboxed) and not (prove or kind):
        raise BadInput("--tests, --runs and --unsandboxed are for experiments: add --prove.")
    kind = kind or "diagnose" + "-deep" * deep + "-prove" * prove
    running = Running(tests=tests, unsandboxed=unsandboxed, runs=runs)
    backend, options = current_backend(redact), Options(kind, model, environment, running)
    source, more = (sources[0], tuple(sources[1:])) if sources else (None, ())
    build = BuildRequest(source, repo, base, baseline, tuple(base_log or ()), tuple(junit or ()), wait, more)
    with opening():
        if show_prompt:
            _print_prompt(backend.prompt_for(build, options), as_json)
            return
        flight = backend.open_build(build, options)
    see_through(backend, flight, as_json, as_markdown)


def _print_prompt(prompt: str | None, as_json: bool) -> None:
    if as_json:
        print_json({"prompt": prompt})
    elif prompt:
        print(printable(prompt))
    else:
        complain("No failure was found in this log, so nothing would be sent.")


@app.command()
def window(
    log: Annotated[str, typer.Argument(metavar="LOG", help="A log, an archive, a folder, or `-` for stdin.")],
    chars: Annotated[int, typer.Option(min=1, metavar="N", help="The most characters to print.")] = 8000,
    baseline: Baseline = None,
    redact: Redact = None,
    as_json: Json = False,
) -> None:
    """Print the lines of a log that explain its failure."""
    from tailplane.flights.intents.previews import window_of
    from tailplane.own_secrets import redactor_for
    from tailplane.reports.wording import numbered
    from tailplane.settings import load_settings

    job, lines = window_of(log, baseline, chars, redactor_for(load_settings().with_flags(redact=redact)))
    if as_json:
        print_json({"lines": [line._asdict() for line in lines], **({"job": job} if job else {})})
    else:
        print(printable("\n".join([*([f"Job {job}"] if job else []), *numbered(lines)])))
