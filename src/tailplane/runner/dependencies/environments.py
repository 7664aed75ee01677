"""The installed packages, and copies of the environment in which some are swapped."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple, Self

from tailplane.proof.experiments import Pin
from tailplane.runner.dependencies.installed import (
    Distribution,
    Key,
    distributions,
    node_packages,
    read_json,
)
from tailplane.runner.dependencies.swapping import (
    NOT_VALID,
    NotFetched,
    Wanted,
    distribution_in,
    fetch,
    fetch_newest,
    is_valid,
    swap_npm,
    swap_python,
)
from tailplane.sandbox import folders
from tailplane.sandbox.dependencies import StandIn, installed_in
from tailplane.sandbox.pythons import Python, find_python

_SECONDS_TO_FETCH = 180.0


class StandIns(NamedTuple):
    folders: tuple[StandIn, ...] = ()
    pins: tuple[Pin, ...] = ()
    """Those that hold in the copies."""
    left_out: tuple[Pin, ...] = ()
    why: str = ""
    """Why some were left out."""


class Environments:
    """A context manager. With `active`, the Python on the PATH comes before the checkout's own environment."""

    def __init__(
        self, checkout: Path, *, active: bool = False, is_hidden: Callable[[str], bool] = lambda _: False
    ) -> None:
        self._checkout, self._active = checkout, active
        self.installed = installed_in(checkout, is_hidden)
        """The checkout's folders of dependencies and built files."""
        self._folder: Path | None = None
        self._made = 0
        self.own: set[Key] = set()
        """The project's own packages, which are never swapped."""
        self._fetched: dict[Pin, Path | NotFetched] = {}
        self._newest: dict[Wanted, Pin] = {}
        self._masters: dict[Path | None, Path] = {}
        self._swapped: dict[tuple[Path | None, frozenset[Pin]], StandIn] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder:
            folders.remove(self._folder)

    @cached_property
    def python(self) -> Python | None:
        return find_python(self._checkout, self.installed, self._active)

    def with_pins(
        self, pins: Iterable[Pin], *, seconds: float = _SECONDS_TO_FETCH, check: Callable[[], object] = lambda: None
    ) -> StandIns:
        """Pins that cannot be had are left out and named. If none can, it raises `NotFetched`."""
        pins = tuple(pins)
        needed = [
            pin for pin in pins if not is_valid(pin) or self.versions.get((pin.ecosystem, pin.name)) != pin.version
        ]
        refused = {pin: why for pin in needed if (why := self.refusal(pin))}
        deadline = time.monotonic() + min(seconds, _SECONDS_TO_FETCH)
        for ecosystem in ("python", "npm"):
            wanted = [pin for pin in needed if pin.ecosystem == ecosystem and pin.version and pin not in refused]
            self._fetch([pin for pin in wanted if pin not in self._fetched], deadline, check)
        refused |= {pin: str(error) for pin in needed if isinstance(error := self._fetched.get(pin), NotFetched)}
        why = next(iter(refused.values()), "")
        if refused and len(refused) == len(needed):
            raise NotFetched(why)
        groups: dict[Path | None, list[Pin]] = {}
        for pin in (pin for pin in needed if pin not in refused):
            groups.setdefault(self._home_of(pin), []).append(pin)
        copies = tuple(self._swap(original, some, check) for original, some in groups.items())
        return StandIns(copies, tuple(pin for pin in pins if pin not in refused), tuple(refused), why)

    def newest(self, wanted: Wanted, check: Callable[[], object]) -> Pin:
        """Fetch the newest version in a range, ready for `with_pins`. Raises `NotFetched`."""
        if wanted not in self._newest:
            pin = fetch_newest(wanted, self.python, folder := self._new_place(), _SECONDS_TO_FETCH, check)
            self._fetched[pin], self._newest[wanted] = folder, pin
        return self._newest[wanted]

    def distribution(self, pin: Pin) -> Distribution:
        """Of a Python package that `newest` gave."""
        folder = self._fetched[pin]
        assert isinstance(folder, Path)
        return distribution_in(folder, pin.name)

    @cached_property
    def modules(self) -> dict[Path, dict[str, Path]]:
        """Each `node_modules`, the shallowest first, with its packages."""
        found = (self._checkout / path for path in self.installed if path.name == "node_modules")
        return {folder: node_packages(folder) for folder in found}

    @cached_property
    def versions(self) -> dict[Key, str]:
        """Those that are installed."""
        here = {}
        for name, each in distributions(self.python).items():
            here["python", name] = each.version
            self.own |= {("python", name)} if each.source else set()
        for name, package in (pair for packages in self.modules.values() for pair in packages.items()):
            here.setdefault(("npm", name), str(read_json(package / "package.json").get("version")))
            # A workspace's package is a link to its source.
            self.own |= set() if "node_modules" in package.resolve().parts else {("npm", name)}
        return here

    def refusal(self, pin: Pin) -> str:
        """Why a pin cannot be tried. Empty if it can."""
        if not is_valid(pin):
            return NOT_VALID
        if (pin.ecosystem, pin.name) in self.own:
            return f"{pin.name} is the project itself, so it was not swapped."
        if not (self.python if pin.ecosystem == "python" else self.modules):
            return f"{pin.name} was not swapped, because no dependencies are installed here: install them first."
        if pin.ecosystem == "python" and not pin.version and not self._home_of(pin):
            return f"{pin.name} can be removed only from a copy of a virtual environment: install into one."
        return ""

    def _fetch(self, pins: Sequence[Pin], deadline: float, check: Callable[[], object]) -> None:
        """Together, or by halves if one of them cannot be had."""
        if not pins:
            return
        try:
            fetch(pins, self.python, folder := self._new_place(), deadline - time.monotonic(), check)
            self._fetched |= dict.fromkeys(pins, folder)
        except NotFetched as error:
            if len(pins) == 1 or time.monotonic() >= deadline:
                self._fetched |= dict.fromkeys(pins, error)
                return
            for half in (pins[: len(pins) // 2], pins[len(pins) // 2 :]):
                self._fetch(half, deadline, check)

    def _home_of(self, pin: Pin) -> Path | None:
        if pin.ecosystem == "python":
            return self.python.venv if self.python else None
        return next((folder for folder, has in self.modules.items() if pin.name in has), next(iter(self.modules)))

    def _swap(self, original: Path | None, pins: Sequence[Pin], check: Callable[[], object]) -> StandIn:
        """The original is copied once. Each set of pins gets hard links to that copy, so never to the user's files."""
        if (key := (original, frozenset(pins))) in self._swapped:
            return self._swapped[key]
        if original not in self._masters:
            master = self._new_place()
            if pins[0].ecosystem == "python" and self.python:
                self.python.copy_to(master, check)
            elif original:
                folders.copy(original, master, check)
            self._masters[original] = master
        folders.copy(self._masters[original], copy := self._new_place(), check, linked=True)
        for pin in pins:
            fetched = self._fetched.get(pin)
            assert not isinstance(fetched, NotFetched)
            (swap_python if pin.ecosystem == "python" else swap_npm)(copy, pin, fetched)
        self._swapped[key] = StandIn(original, copy)
        return self._swapped[key]

    def _new_place(self) -> Path:
        self._folder = self._folder or Path(mkdtemp(prefix="tailplane-packages-")).resolve()
        self._made += 1
        return self._folder / str(self._made)
