"""`ci`."""

import typer

from tailplane.cli.options import Model, Redact, require_local
from tailplane.facts.errors import TailplaneError
from tailplane.reports.escaping import code_block, markdown_text

app = typer.Typer()


@app.command()
def ci(model: Model = None, redact: Redact = None) -> None:
    """In a CI job: diagnose the run and post the result, or mark it resolved. Always exits 0."""
    import traceback

    from tailplane.cli.ci.job import do_job
    from tailplane.cli.ci.job_output import add_to_summary, log
    from tailplane.own_secrets import redactor_for
    from tailplane.settings import Settings, load_settings

    def tell(markdown: str) -> None:
        log(markdown)
        add_to_summary(markdown)

    # The user's own settings may be what failed.
    own_keys = redactor_for(Settings.model_construct())
    try:
        require_local("ci")
        for markdown in do_job(load_settings().with_flags(model, redact)):
            tell(markdown)
    except TailplaneError as error:
        tell(f"tailplane: {markdown_text(own_keys.redact(str(error)))}")
    except KeyboardInterrupt:
        tell("tailplane was stopped.")
    except Exception:  # Not even a bug here may turn someone's build red.
        tell(f"tailplane met a bug; please report it.\n\n{code_block(own_keys.redact(traceback.format_exc()))}")
