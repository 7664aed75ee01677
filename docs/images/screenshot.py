"""Makes flight.png: the example's build, with its cause proved and no model.

Usage, from the repository's root: python -m docs.images.screenshot
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from examples.make_shop import make_shop
from tests.support.browser import new_page, running_chromium
from tests.support.cli import COMMAND, SHOP_LOG
from tests.support.server import running_server


def prove_the_example(folder: Path) -> None:
    make_shop(folder / "shop", branch=True)
    subprocess.run([sys.executable, SHOP_LOG.with_name("make_venv.py"), folder / "venv"], check=True)
    os.environ |= {
        "TAILPLANE_HOME": str(folder / "home"),
        "TAILPLANE_MODEL": "none",
        "LOGNAME": "demo",
        "VIRTUAL_ENV": str(folder / "venv"),
        "PATH": os.pathsep.join([str(folder / "venv" / "bin"), os.environ["PATH"]]),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    shutil.copy(SHOP_LOG, folder / "shop" / "build.log")
    words = ("diagnose", "build.log", "--prove", "--base", "main", "--tests", "pytest -q", "--unsandboxed")
    subprocess.run([*COMMAND, *words], cwd=folder / "shop", check=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        prove_the_example(Path(scratch))
        size = {"width": 1200, "height": 860}
        with running_server() as server, running_chromium() as browser, new_page(browser, viewport=size) as page:
            page.goto(server.link)
            page.goto(f"{server.url}/flights/1")
            page.get_by_text("Your change, proved").first.wait_for()
            page.screenshot(path=Path(__file__).with_name("flight.png"))
