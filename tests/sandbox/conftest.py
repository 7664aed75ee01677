import pytest

from tests.support.forges.git_folder import GitFolder
from tests.support.sandbox import use_sandbox


@pytest.fixture
def sandbox(monkeypatch):
    use_sandbox(monkeypatch)


@pytest.fixture
def shop(tmp_path):
    folder = GitFolder(tmp_path / "shop")
    files = {
        ".gitignore": ".venv\nnode_modules\n.env\n",
        "src/tax.py": "RATE = 1\n",
        "web/index.js": "",
        "vault/plan.txt": "walnut\n",
        "check.sh": 'echo "selected: $*"; grep -q "RATE = 2" src/tax.py || { echo "Error: wrong rate"; exit 1; }\n',
    }
    folder.commit("Start", files)
    (folder.path / ".env").write_text("KEY=walnut\n")
    return folder.path
