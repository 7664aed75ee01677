import pytest

from tests.conftest import serve
from tests.support.cli import as_json
from tests.support.forges.git_folder import GitFolder
from tests.support.rules import apply_rules, kind

# These tests run commands, and so need the model that commands use, not the one in tests/agent.
__all__ = ["serve"]


@pytest.fixture(scope="session")
def repo(tmp_path_factory):
    """Every file that the tests hide holds the word `walnut`."""
    folder = GitFolder(tmp_path_factory.mktemp("moves") / "shop")
    folder.commit("Start", {"shop/tax.py": "RATE = 0.1\n", "old.txt": "RATE walnut moved\n"})
    folder.commit("Move", {"old.txt": None, "vault/moved.txt": "RATE walnut moved\n", "CODEOWNERS": "* @walnut\n"})
    folder.commit("Raise", {"shop/tax.py": "RATE = 0.2\n\nROUND = 2\n", "vault/plan.txt": "RATE walnut\n"})
    return folder.path


@pytest.fixture
def fly(serve, repo, tmp_path):
    """Gives the flight as it stands, and the scripted model."""

    def fly(*script, look=None, base=None, code=0):
        apply_rules(tmp_path, base, look=look or kind())
        model = serve(*script)
        return as_json("fly", "Why is the tax wrong?", "--kind", "look", "--repo", repo, code=code), model

    return fly


@pytest.fixture
def facts():
    return lambda name: [fact for fact in as_json("facts", 1) if fact["kind"] == name]
