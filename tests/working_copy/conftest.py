import pytest

from tests.support.cli import as_json
from tests.support.forges.git_folder import GitFolder

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
NARROWING = "obligations:\n  dba:\n    check: human\n    approver: lead\n"


@pytest.fixture
def repo(tmp_path):
    folder = GitFolder(tmp_path / "shop")
    (folder.path / "link").symlink_to(tmp_path)
    (folder.path / "run.sh").write_bytes(b"echo one\n")
    (folder.path / "run.sh").chmod(0o755)
    folder.commit(
        "Start",
        {
            "src/tax.py": "RATE = 1\nROUND = 2\n",
            "src/old.txt": b"caf\xe9\r\nend\r\n",
            "src/client.py": f'KEY = "{TOKEN}"\nRETRIES = 1\n',
            "vault/plan.txt": "walnut\n",
            "README.md": "Shop\n",
            ".gitignore": "*.pyc\n",
        },
    )
    return folder


@pytest.fixture
def facts():
    return lambda name: [fact for fact in as_json("facts", 1) if fact["kind"] == name]
