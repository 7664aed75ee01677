"""Makes a git repository of each release that the labelled issues name. Nothing in a release is built or run.

Usage: python -m benchmarks.accuracy.source_trees ISSUES.jsonl TREES
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from unearth import PackageFinder

GIT = ("git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")


def make_tree(release: str, tree: Path) -> None:
    finder = PackageFinder(no_binary=[":all:"], ignore_compatibility=True)
    found = finder.find_best_match(release, allow_yanked=True).best
    if not found:
        sys.exit(f"The package index has no source archive of {release}.")
    # Moved into place when whole, so that an interrupted download is made again.
    with TemporaryDirectory(dir=tree.parent) as scratch:
        unpacked = finder.download_and_unpack(found.link, Path(scratch, "tree"))
        for words in (["init"], ["add", "--all", "--force"], ["commit", "--message", release]):
            subprocess.run([*GIT, *words], cwd=unpacked, check=True, capture_output=True)
        unpacked.rename(tree)


if __name__ == "__main__":
    issues, trees = map(Path, sys.argv[1:])
    trees.mkdir(parents=True, exist_ok=True)
    releases = sorted({json.loads(line)["sdist"] for line in issues.read_text().splitlines()})
    for release in releases:
        if not (tree := trees / release.replace("==", "-")).exists():
            make_tree(release, tree)
    print(f"{len(releases)} releases are in {trees}")
