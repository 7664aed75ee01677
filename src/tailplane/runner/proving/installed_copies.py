"""Source files that an installer copied or ran, so that every run has them as the change left them."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from tailplane.locate.roles import role_of
from tailplane.logs.commands.shell import commands_in
from tailplane.runner.dependencies.environments import Environments
from tailplane.runner.dependencies.installed import own_distributions, parse_json, read_json
from tailplane.runner.proving.trees import Trees

_SCRIPT = re.compile(r".+\.(?:[cm]?[jt]sx?|vue|svelte)")
_MAKES_NO_CODE = re.compile(r"\b(?:husky|lefthook|simple-git-hooks|patch-package|only-allow|is-ci|echo|true|exit)\b")


@dataclass(frozen=True)
class InstalledCopies:
    trees: Trees
    fork: str
    """Where the change began."""
    checkout: Path
    environments: Environments

    @cached_property
    def doubt(self) -> str | None:
        """Why a base that fails here may be sound."""
        paths = (entry.path for entry in self.trees.git.differences(self.fork, self.trees.head))
        edited = [path for path in paths if role_of(path) != "test"]
        why = next(self._of_npm(edited), None) or next(self._of_python(edited), None)
        return (
            why and f"The base fails here too, but the change edits {why}: check that edit, or install the base afresh."
        )

    def _of_npm(self, edited: list[str]) -> Iterator[str]:
        trees, modules = self.trees, self.environments.modules
        # A workspace's package is a link to its source, which each run has. A copy may be there under another name.
        installed = (package for packages in modules.values() for package in packages.values())
        copies = (package for package in installed if "node_modules" in package.resolve().parts)
        copied = {str(read_json(package / "package.json").get("name") or package.name) for package in copies}
        for file in trees.paths(trees.head) if modules else ():
            folder, name = posixpath.split(file)
            if name != "package.json" or not (inside := [path for path in edited if _is_in(path, folder)]):
                continue
            manifest = parse_json(trees.read(trees.head, file) or b"")
            if folder and str(manifest.get("name") or posixpath.basename(folder)) in copied:
                yield f"{inside[0]}, of which every run had the copy in node_modules"
            if hook := self._generating_hook(folder, manifest.get("scripts")):
                yield from (
                    f"{path}, from which the `{hook}` script may have made something for every run"
                    for path in filter(_SCRIPT.fullmatch, inside)
                    if role_of(path) not in ("docs", "example")
                )

    def _generating_hook(self, folder: str, scripts: object) -> str | None:
        """`prepare` mostly builds into a folder that the runs go without, so it counts only if it runs a file here."""
        for hook, script in scripts.items() if isinstance(scripts, dict) else ():
            commands = [each for each in commands_in(str(script)) if not _MAKES_NO_CODE.search(str(each))]
            named = (posixpath.normpath(posixpath.join(folder, word)) for each in commands for word in each.words)
            if commands and re.fullmatch(r"(?:pre|post)?install", hook):
                return str(hook)
            if hook == "prepare" and {*filter(_SCRIPT.fullmatch, named)} & {*self.trees.paths(self.trees.head)}:
                return str(hook)
        return None

    def _of_python(self, edited: list[str]) -> Iterator[str]:
        """`ImportCheck` compares the modules that a run imports. It sees no data file, nor a module that is gone."""
        trees = self.trees
        unseen = [path for path in edited if not path.endswith(".py") or trees.read(trees.head, path) is None]
        if not unseen:
            return
        python, read = self.environments.python, partial(trees.read, trees.head)
        for each in own_distributions(python, self.checkout, trees.paths(trees.head), read):
            if each.is_editable:
                continue
            packages = {file.partition("/")[0] for file in each.files() if file.endswith(".py")}
            yield from (
                f"{path}, and {each.name} is installed as a copy"
                for path in unseen
                if path.endswith(".py") or packages & {*path.split("/")}
            )


def _is_in(path: str, folder: str) -> bool:
    return not folder or path.startswith(f"{folder}/")
