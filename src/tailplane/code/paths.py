"""Maps a path that a log prints to the path in the repository."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import unquote

_LOCATION = re.compile(r"(?P<path>.*?)(?::(?P<line>\d+)(?::\d+)?)?", re.DOTALL)
_ABSOLUTE = re.compile(r"/|~/|[A-Za-z]:/")
_WORKSPACE = re.compile(r"(?:.*?/(?:work|_work|__w)|/?[A-Za-z]:/a|/[a-z]/a)/([^/]+)/\1/|/github/workspace/")
_CONTAINER_ROOT = re.compile(r"/(?:usr/src/|home/[^/]+/|opt/)app/|/[^/]+/")
_INSTALLED = re.compile(r"(?:.*/)?(?:site|dist)-packages/(?:[^/]+\.egg/)?")
_DEPENDENCY = re.compile(
    r"(?:^|/)(?:node_modules|vendor|_deps|gems|pkg/mod|\.(?:cargo|rustup|m2|gradle|nuget|pyenv|nvm|yarn|conan2?|cache)"
    r"|hostedtoolcache|_actions|lib(?:64)?/(?:python|pypy)[\d.]+t?|lib/ruby|Python\d+|[^/]+@v\d[^/]*"
    r"|pip-(?:install|req-build|wheel|build-env)-[^/]+|_?work/_temp)/|^(?:node|https?):"
)
_SYSTEM = re.compile(
    r"/(?:usr/(?!src/|local/src/)|rustc/|opt/homebrew/|Library/|System/|Applications/|nix/store/)"
    r"|[A-Za-z]:/(?:Program Files|Windows/)"
)
_NOT_SHIPPED = re.compile(r"(?:^|/)(?:tests?|fixtures|testdata|examples?|docs?|stubs|_?vendor|third_party)/")
# Their tools print a file's name alone, whatever folder it is in.
_NAMED_WITHOUT_FOLDER = (".go", ".java", ".kt", ".scala", ".groovy")


class PathMap:
    """Resolves a log's paths. An uncertain match gives None, as a wrong file misleads more than no file."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = frozenset(paths)
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in self._paths:
            self._by_name[posixpath.basename(path)].append(path)

    def resolve(self, location: str) -> str | None:
        """Map `path` or `path:line`, keeping the line."""
        parts = _LOCATION.fullmatch(location.strip())
        assert parts
        path = parts["path"].replace("\\", "/")
        found = self._find(unquote(path.removeprefix("file://")) if path.startswith("file://") else path)
        return f"{found}:{parts['line']}" if found and parts["line"] else found

    def _find(self, printed: str) -> str | None:
        if "/" not in printed and printed.endswith(_NAMED_WITHOUT_FOLDER):
            return _only(self._ending_with(printed))
        path = posixpath.normpath(printed)
        workspace = _WORKSPACE.match(path)
        path = path[workspace.end() :] if workspace else re.sub(r"^(?:\.\./)+", "", path)
        if path in self._paths:
            return path
        if installed := _INSTALLED.match(path):
            return self._source_of(path[installed.end() :])
        tail = self._longest_tail(path)
        # Only what stands before the repository's own path counts, as a repository may hold a vendor folder.
        if _DEPENDENCY.search(path.removesuffix(tail or "")) or _SYSTEM.match(path):
            return None
        if _ABSOLUTE.match(path):
            return tail or self._copied_into_container(path)
        if not workspace and (below := self._ending_with(path)):
            return _only(below)
        # What is left has a prefix of its own: a Go module, a build folder, a checkout in a sub-folder.
        return tail if tail and "/" in tail else None

    def _ending_with(self, tail: str) -> list[str]:
        return [path for path in self._by_name.get(posixpath.basename(tail), ()) if f"/{path}".endswith(f"/{tail}")]

    def _longest_tail(self, path: str) -> str | None:
        namesakes = self._by_name.get(posixpath.basename(path), ())
        return max((known for known in namesakes if path.endswith(f"/{known}")), key=len, default=None)

    def _copied_into_container(self, path: str) -> str | None:
        root = _CONTAINER_ROOT.match(path)
        return _only(self._ending_with(path[root.end() :])) if root and "/" in path[root.end() :] else None

    def _source_of(self, module: str) -> str | None:
        """The file that was installed as `module`: its top package must be a top package here too."""

        def is_import_root(root: str) -> bool:
            if "/" not in module:
                return root in ("", "src/")
            return root in ("", "src/") or not (f"{root}__init__.py" in self._paths or _NOT_SHIPPED.search(root))

        return _only([path for path in self._ending_with(module) if is_import_root(path.removesuffix(module))])


def _only(paths: Sequence[str]) -> str | None:
    return paths[0] if len(paths) == 1 else None
