"""Make a virtual environment that borrows this one's pytest.

Experiments run in a copy of the active environment, and tailplane's own is too large to copy for a demo.
"""

import sys
import sysconfig
import venv
from pathlib import Path

folder = Path(sys.argv[1])
venv.create(folder, symlinks=True)
(folder / ".gitignore").write_text("*\n", "utf-8")
(next(folder.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"), "utf-8")
(folder / "bin/pytest").write_text('#!/bin/sh\nexec python -m pytest "$@"\n', "utf-8")
(folder / "bin/pytest").chmod(0o755)
