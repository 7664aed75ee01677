import pytest

from tailplane.code.git import GitRepository
from tailplane.code.owners import owners_in
from tests.support.forges.git_folder import GitFolder

GITHUB = r"""
# The last match wins.
*            @acme/all
*.js         @web dev@example.com  # not @nobody
/build/logs/ @ops
docs/*       @writers
apps/        @apps
/apps/free
**/tmp       @cleaners
/pages/[id].tsx @router
my\ notes.txt @notes
!secret.py   @never
"""
GITLAB = """
* @all
[Docs][2] @writers
*.md
/api/*.md @api
!/CHANGELOG.md
^[Data] @@maintainer
db/
[DOCS]
guide.md @guides
"""


def owners_of(path, files):
    folder = GitFolder(path / "app")
    folder.commit("Start", files)
    return owners_in(GitRepository(folder.path, "HEAD"))


@pytest.fixture(scope="module")
def github(tmp_path_factory):
    return owners_of(tmp_path_factory.mktemp("github"), {".github/CODEOWNERS": GITHUB, "CODEOWNERS": "* @shadowed"})


@pytest.fixture(scope="module")
def gitlab(tmp_path_factory):
    return owners_of(tmp_path_factory.mktemp("gitlab"), {"CODEOWNERS": GITLAB})


@pytest.mark.parametrize(
    ("path", "owners"),
    [
        (".config/a.py", "@acme/all"),
        ("./src/a.js", "@web dev@example.com"),
        ("src/a.JS", "@acme/all"),
        ("build/logs/x/y.txt", "@ops"),
        ("src/build/logs/y.txt", "@acme/all"),
        ("docs/a.md", "@writers"),
        ("docs/deep/a.md", "@acme/all"),
        ("src/apps/a.py", "@apps"),
        ("apps/free/a.py", ""),
        ("a/tmp/b/c", "@cleaners"),
        ("pages/[id].tsx", "@router"),
        ("pages/i.tsx", "@acme/all"),
        ("my notes.txt", "@notes"),
        ("secret.py", "@acme/all"),
    ],
)
def test_githubs_patterns(github, path, owners):
    assert github.of(path) == tuple(owners.split())


@pytest.mark.parametrize(
    ("path", "owners"),
    [
        ("a.py", "@all"),
        ("x/a.md", "@all @writers"),
        ("api/a.md", "@all @api"),
        ("CHANGELOG.md", "@all"),
        ("x/db/y/a.md", "@all @writers @@maintainer"),
        ("guide.md", "@all @guides"),
    ],
)
def test_each_of_gitlabs_sections_adds_its_owners(gitlab, path, owners):
    assert gitlab.of(path) == tuple(owners.split())


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_the_file_reads_the_same_however_it_was_saved(tmp_path, encoding, end):
    owners = owners_of(tmp_path, {"docs/CODEOWNERS": f"*.py\t@py{end}*.js @web {end}".encode(encoding)})
    assert (owners.of("a.py"), owners.of("a.js")) == (("@py",), ("@web",))


def test_with_no_file_nobody_owns_anything(tmp_path):
    assert owners_of(tmp_path, {"a.py": ""}).of("a.py") == ()
