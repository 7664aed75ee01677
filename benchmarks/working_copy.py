"""Time the making of a working copy, checked out, for a generated repository of 5,000 files.

python -m benchmarks.working_copy
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

from tailplane.working_copy.tree import WorkingCopy

FILES, FILE_BYTES, TARGET_SECONDS = 5000, 4000, 2


def make_repository(folder: Path) -> None:
    chance, stream = random.Random(0), [b"commit refs/heads/main\ncommitter a <a@example.com> 0 +0000\ndata 0\n"]
    for n in range(FILES):
        text = chance.randbytes(FILE_BYTES // 2).hex().encode()
        stream.append(b"M 644 inline src/%d/%d.py\ndata %d\n%s\n" % (n // 20, n, len(text), text))
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=folder, check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=b"".join(stream), check=True)


def main() -> None:
    made, edits = [], []
    with tempfile.TemporaryDirectory() as source:
        make_repository(Path(source))
        for _ in range(5):
            start = perf_counter()
            with WorkingCopy(Path(source), "main") as working_copy:
                folder = working_copy.checkout()
                made.append(perf_counter() - start)
                assert sum(1 for _ in folder.rglob("*.py")) == FILES
                start = perf_counter()
                working_copy.write("src/0/0.py", b"changed\n")
                edits.append(perf_counter() - start)
    print(f"checked out in {median(made):.2f} s (target {TARGET_SECONDS}), one write in {median(edits):.2f} s")
    sys.exit(median(made) > TARGET_SECONDS)


if __name__ == "__main__":
    main()
