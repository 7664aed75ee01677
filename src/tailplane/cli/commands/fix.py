"""`fix`."""

from typing import Annotated

import typer

from tailplane.cli.backends import current_backend
from tailplane.cli.options import Base, Baseline, Environment, Json, Model, Redact, Repo, Tests, Unsandboxed

app = typer.Typer()


@app.command()
def fix(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[SOURCE]",
            help="A log, `-` for stdin, a run, job or pull request URL, or owner/repo. Default: this branch's latest "
            "failed run.",
        ),
    ] = None,
    flight: Annotated[
        int | None, typer.Option(metavar="N", help="Take up the failure of this earlier `diagnose` or `run`.")
    ] = None,
    repo: Repo = None,
    base: Base = None,
    baseline: Baseline = None,
    tests: Tests = None,
    runs: Annotated[
        int | None, typer.Option(min=1, max=2**31, metavar="N", help="The most runs for the proof. Default: 40.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Reuse no runs of an earlier proof.")] = False,
    unsandboxed: Unsandboxed = False,
    kind: Annotated[str, typer.Option("--kind", metavar="KIND", help="The work kind to fly.")] = "fix",
    environment: Environment = None,
    model: Model = None,
    redact: Redact = None,
    as_json: Json = False,
) -> None:
    """Prove why a build failed, make a patch, test it, and wait for approval to open a pull request."""
    from tailplane.cli.flying import opening, see_through
    from tailplane.facts.errors import BadInput
    from tailplane.facts.testing import Running
    from tailplane.flights.intents.builds import BuildRequest
    from tailplane.flights.opening import Options

    if flight is not None and (source or repo or base or baseline):
        raise BadInput("--flight brings its own log, checkout, base and baseline: leave those out, or it.")
    backend = current_backend(redact)
    options = Options(kind, model, environment, Running(tests=tests, unsandboxed=unsandboxed, runs=runs))
    with opening():
        build = BuildRequest(source, repo, base, baseline) if flight is None else flight
        opened = backend.open_repair(build, options, fresh=fresh)
    see_through(backend, opened, as_json)
