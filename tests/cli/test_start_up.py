"""What a diagnosis of a log file, with no model, does not load."""

import subprocess
import sys

from tests.support.cli import SHOP_LOG

UNUSED = {
    "alembic",
    "fastapi",
    "httpx",
    "jinja2",
    "numpy.ma",
    "pydantic_ai",
    "pygments",
    "pyrsistent",
    "rich.status",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.orm",
    "starlette",
    "tailplane.agent.tools.base",
    "tailplane.cli.commands.rules",
    "tailplane.forges.git.mirrors",
    "tailplane.ledger",
    "tailplane.proof",
    "tailplane.runner.proving",
    "tenacity",
    "urllib.request",
    "uvicorn",
    "wcmatch",
}
# `-X importtime` does not list what `import_module` loads.
SCRIPT = """
import atexit, sys
from tailplane.cli.main import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""


def test_a_plain_diagnosis_loads_nothing_heavy_that_it_does_not_use(outside_any_checkout):
    done = subprocess.run([sys.executable, "-c", SCRIPT, "diagnose", SHOP_LOG], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    loaded = set(done.stderr.splitlines()[-1].split())
    assert {"numpy", "sqlalchemy", "tailplane.cli.commands.diagnose"} <= loaded
    assert not loaded & UNUSED
