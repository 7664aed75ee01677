"""Lets Maven and Gradle work offline from this machine's caches, without the settings that hold credentials."""

import os
from pathlib import Path

from tailplane.sandbox.toolchains import Toolchains

# Maven would refuse an artifact whose recorded repository is not in the settings, and the user's are withheld.
_IGNORE_ORIGINS = "-Daether.enhancedLocalRepository.trackingFilename=none"
_MAVEN_SETTINGS = "<settings><offline>true</offline></settings>\n"
_GRADLE_INIT = "gradle.startParameter.offline = true\n"


class JvmCaches:
    def __init__(self) -> None:
        self._maven = Path.home() / ".m2/repository"
        self._gradle = Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle").absolute()
        unpacked = self._gradle.glob("wrapper/dists/*/*/*")
        self._distributions = [path for path in unpacked if path.suffix == ".ok" or (path / "lib").is_dir()]
        self._wrappers = Path.home() / ".m2/wrapper"

    def share(self, toolchains: Toolchains) -> None:
        toolchains.shared |= {self._gradle / "caches/modules-2", *self._distributions, self._wrappers}
        toolchains.withheld |= {path / "init.d" for path in self._distributions}
        toolchains.withheld |= set(self._wrappers.glob("dists/**/conf/settings.xml"))
        toolchains.unsearched.add(self._maven)

    def furnish(self, home: Path, seen_as: Path) -> dict[str, str]:
        """Write their settings in a run's empty home folder, and return the variables that lead there."""
        variables = {"GRADLE_USER_HOME": str(seen_as / ".gradle")}
        if os.access(self._maven, os.X_OK):
            (home / ".m2").mkdir()
            (home / ".m2/settings.xml").write_text(_MAVEN_SETTINGS)
            (home / ".m2/repository").symlink_to(self._maven)
            (home / ".m2/wrapper").symlink_to(self._wrappers)
            # Java takes the home folder from the password file, and not from HOME.
            variables["MAVEN_OPTS"] = f"-Duser.home={seen_as} {_IGNORE_ORIGINS}"
        if os.access(self._gradle / "caches", os.X_OK):
            (home / ".gradle/init.d").mkdir(parents=True)
            (home / ".gradle/init.d/offline.gradle").write_text(_GRADLE_INIT)
            for path in self._distributions:
                # The wrapper takes a lock beside the distribution, so that folder must be writable.
                (link := home / ".gradle" / path.relative_to(self._gradle)).parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path)
            variables["GRADLE_RO_DEP_CACHE"] = str(self._gradle / "caches")
        return variables
