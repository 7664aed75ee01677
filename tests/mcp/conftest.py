import pytest

from tailplane.flights.service import LocalService
from tailplane.mcp.local_backend import LocalDispatcher
from tests.support.forges.git_folder import GitFolder


class Agent:
    """A scripted host, at the server's desk."""

    def __init__(self):
        self.desk = LocalDispatcher(LocalService())

    def ask(self, tool, error=False, **arguments):
        result = self.desk.answer(tool, arguments)
        assert result.is_error == error, result
        return result.structured_content or result.content[0].text

    def __call__(self, tool, error=False, **arguments):
        return self.ask(tool, error, flight=1, **arguments)

    def open(self, **arguments):
        return self.ask("open_investigation", goal="Why is the total wrong?", **arguments)

    def prove(self):
        self("add_hypothesis", statement="Tax is added twice.")
        self("read_file", path="total.py")
        self("decide_hypothesis", hypothesis="H1", verdict="supported", cites=["E1"])


@pytest.fixture
def repo(tmp_path, monkeypatch):
    folder = GitFolder(tmp_path / "shop")
    folder.commit("Add totals", {"total.py": "total = net + tax + tax\n", "src/a.py": "a = 1\n"})
    monkeypatch.chdir(folder.path)
    return folder


@pytest.fixture
def agent(repo):
    return Agent()
