"""Which of the files that a run left are build output that the next run may start from.

Only what is known to be a compiler's is kept. Anything else may be a test's, and would be a leftover.
"""

import re
import stat
from collections.abc import Callable, Collection, Mapping
from os import stat_result

_OBJECT = re.compile(r".*\.(?:o|a|d|lo|so(?:\.\d+)*|dylib)")
_OF_THE_JVM = re.compile(
    r"(?:.*/)?(?:target/(?:classes|test-classes|maven-status|generated-(?:test-)?sources)"
    r"|build/(?:classes|generated|kotlin|resources|tmp/compile\w+)|\.gradle)/.*"
)
_OF_CMAKE = re.compile(
    r"(?:.*/)?(?:CMakeFiles/.*|_deps/.*|CMakeCache\.txt|Makefile|[^/]*\.(?:cmake|ninja)|\.ninja_\w+)"
)
_BUILD_FILE = re.compile(r"(?:GNUm|[Mm])akefile|CMakeLists\.txt|Cargo\.toml|pom\.xml|build\.gradle(?:\.kts)?")
_CARGO_MARKER = ".rustc_info.json"
_CMAKE_MARKER = "CMakeCache.txt"
_SOURCE = re.compile(r".*\.(?:c|cc|cpp|cxx|java|kt|scala|groovy|md|rst)")
_HEADER = re.compile(r".*\.(?:h|hh|hpp|hxx)")


def has_build_file(paths: Collection[str]) -> bool:
    """Whether a command of an unknown kind, such as the project's own script, may be compiling."""
    return any(map(_BUILD_FILE.fullmatch, paths))


def is_build_script(path: str) -> bool:
    """Cargo's may not list all that it reads, so it is written again, and so run again, whenever the tree changes."""
    return path.rpartition("/")[2] == "build.rs"


def reusable(
    left: Mapping[str, stat_result], edited: Collection[str], is_same_list: bool, is_suspect: bool
) -> Callable[[str], bool]:
    """Whether a file in `left` may stay, when the `edited` files are rewritten with new times.

    `is_same_list` says that no file comes or goes, and `is_suspect` that the run was killed or had another clock.
    """
    cargo, cmake = (_marked(left, marker) for marker in (_CARGO_MARKER, _CMAKE_MARKER))
    # Cargo tracks all that it reads, but CMake caches its options and globs, and Maven keeps a deleted resource.
    follows = is_same_list and not is_suspect
    follows &= all(_SOURCE.fullmatch(path) or (cmake and _HEADER.fullmatch(path)) for path in edited)

    def may_stay(path: str) -> bool:
        if not stat.S_ISREG(mode := left[path].st_mode):
            return False
        if path.startswith(cargo):
            return not path.startswith(tuple(f"{folder}tmp/" for folder in cargo))
        if path.startswith(cmake) and (_OF_CMAKE.fullmatch(path) or mode & stat.S_IXUSR):
            return follows
        if _OBJECT.fullmatch(path):
            # A hand-written Makefile may forget any file that a source includes.
            return follows and (path.startswith(cmake) or not edited)
        return follows and bool(_OF_THE_JVM.fullmatch(path))

    return may_stay


def _marked(paths: Collection[str], marker: str) -> tuple[str, ...]:
    """The folders that hold the marker, each ending in a slash. The root is not a build's own folder."""
    return tuple(path.removesuffix(marker) for path in paths if path.endswith(f"/{marker}"))
