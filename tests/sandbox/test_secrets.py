"""Secret files and credentials in a run. Every secret holds the word `walnut`."""

import venv

import pytest

from tailplane.sandbox.limits import Limits
from tailplane.sandbox.run import Project, run
from tailplane.sandbox.secret_values import masked, values_in
from tests.sandbox.test_flights import END, FIX, fixing, ready  # noqa: F401
from tests.sandbox.test_running import put
from tests.support.cli import as_json
from tests.support.forges.git_folder import GitFolder
from tests.support.models import call


@pytest.mark.parametrize(
    ("name", "content", "printed"),
    [
        (".env", "export GREETING='walnut pie' # ours\r\n", "walnut pie"),
        (".env", "\ufeffGREETING=walnut\n", "walnut"),
        (".env", "# OLD=walnut-1\n", "walnut-1"),
        (".env", "PIN=4711\n", "4711"),
        (".env", "DATABASE_URL=postgres://app:walnut%21@db/app\n", "walnut!"),
        ("config/master.key", "0walnut0\n", "0walnut0"),
        ("a.pem", "-----BEGIN KEY-----\nwalnutAAAA\nwalnutBB==\n", "walnutBB=="),
        (".netrc", "machine db login app password walnut\n", "walnut"),
        (".pgpass", "db:5432:app:app:walnut\n", "walnut"),
        (".pgpass", "*:*:*:app:walnut\n", "walnut"),
        (".npmrc", "//registry.example/:_authToken=walnut\n", "walnut"),
        ("secrets.yml", "production:\n  base: walnut\n", "walnut"),
        ("credentials.json", '{"id": 1, "private": "one-line\\nwalnut\\n"}', "walnut"),
    ],
)
def test_each_formats_values_are_masked(tmp_path, name, content, printed):
    put(tmp_path / name, content)

    assert masked(f"got <{printed}>".encode(), values_in(tmp_path, lambda _: True)) == b"got <[redacted]>"


def test_a_shortened_value_is_masked_and_the_error_is_left(tmp_path):
    put(tmp_path / ".env", "APP=billing\nMODE=production\nPORT=8000\nHOST=localhost\nA=walnut-1234567890-pecans\n")
    put(tmp_path / "billing/tax.py")
    values, error = values_in(tmp_path, ".env".__eq__), b"billing/tax.py: localhost:8000 refused in production..."

    assert masked(error, values) == error
    assert masked(b"assert 'walnut-12...0-pecans' == 1", values) == b"assert '[redacted]...[redacted]' == 1"


@pytest.mark.service
def test_tests_see_a_secret_file_and_no_tool_does(ready, sandbox, tmp_path):  # noqa: F811
    repo = GitFolder(tmp_path / "other")
    repo.commit("Start", {"src/tax.py": "RATE = 1\n", ".env.production": "GREETING=walnut\n"})
    copy, write = call("run_command", command="cp .env.production a"), call("write_file", path=".env", content="A=1")
    work = fixing(moves=["anything"], tests="grep walnu .env.production")

    flight = as_json(*ready(work, call("run_tests"), copy, write, FIX, *END)[:-1], repo.path)

    tested, copied, written, *_ = ready.model.requests[-1].results
    assert "GREETING=[redacted]" in tested
    assert "No such file" in copied
    assert "secret file" in written
    assert flight["changed"] == ["src/tax.py"]
    assert "walnut" not in str(as_json("facts", 1))


@pytest.mark.service
def test_credentials_among_packages_and_toolchains_are_taken_out(sandbox, shop, tmp_path, monkeypatch):
    venv.create(shop / ".venv", symlinks=True)
    monkeypatch.setenv("CARGO_HOME", str(cargo := tmp_path / "cargo"))
    url = "https://app:walnut@forge.example/kept"
    emptied = [shop / ".venv/pip.conf", shop / ".venv/bin/postactivate", shop / "node_modules/@acme/ui/.npmrc"]
    cleaned = [
        cargo / "git/db/tax-1/FETCH_HEAD",
        cargo / "git/db/tax-1/config",
        cargo / "git/checkouts/tax-1/abc/.git/logs/HEAD",
        cargo / "registry/index/own/.git/FETCH_HEAD",
        shop / ".venv/src/tax/.git/config",
        shop / "node_modules/.package-lock.json",
        next(shop.glob(".venv/lib/*/site-packages")) / "tax-1.dist-info/direct_url.json",
    ]
    for file in (*emptied, *cleaned):
        put(file, f"url = {url}\n")
    with (shop / ".venv/bin/activate").open("a") as script:
        script.write("export API_TOKEN=walnut\n")
    (tree := tmp_path / "tree").mkdir()
    script = 'cat "$@" && . .venv/bin/activate && echo "token:$API_TOKEN"'

    done = run(Project(tree, shop), script, [*map(str, emptied + cleaned)], limits=Limits(seconds=30))

    assert done.output == b"url = https://forge.example/kept\n" * len(cleaned) + b"token:\n"
    assert "walnut" in emptied[0].read_text()
