"""A real repository for a test to build up."""

import subprocess
from pathlib import Path


class GitFolder:
    def __init__(self, path: Path):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments: str) -> str:
        identity = ["-c", "user.name=Zoë", "-c", "user.email=dev@example.com"]
        # Otherwise each commit starts a second git, which finds nothing to do.
        quick = ["-c", "maintenance.auto=false"]
        done = subprocess.run(["git", *identity, *quick, *arguments], cwd=self.path, check=True, capture_output=True)
        return done.stdout.decode().strip()

    def commit(self, subject: str, files: dict[str, str | bytes | None]) -> str:
        """None removes a file."""
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content.encode() if isinstance(content, str) else content)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "--date=2024-05-06T09:00:00+02:00", "-m", subject)
        return self.git("rev-parse", "HEAD")
