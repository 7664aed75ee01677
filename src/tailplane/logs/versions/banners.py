"""The lines in which installers, toolchains and runners state a version."""

from typing import Literal, NamedTuple

Kind = Literal["tool", "package", "image", "action"]


class Banner(NamedTuple):
    kind: Kind
    ecosystem: str
    keywords: tuple[str, ...]
    """The pattern is tried only on lines that hold one of these."""
    pattern: str
    """Matches after the line's indentation. Its groups are `name` and `version`, or a `list` of `name-version`."""
    name: str = ""


_NAME = r"(?P<name>[A-Za-z0-9][\w.-]*)"
_NPM = r"(?P<name>(?:@[\w.-]+/)?[a-z0-9][\w.-]*)"
_VERSION = r"(?P<version>\d[\w.+!~-]*)"
_DOTTED = r"(?P<version>\d+(?:\.\d+)+(?:-?(?:a|b|rc|alpha|beta|dev|nightly|preview)[.\d]*\b)?)"
_ARCHIVE = r"(?P<name>\w[\w.-]*?)-\d[^/\\\s]*\.(?:whl|tar\.gz|zip)"
_COMMIT = r"(?P<commit>[0-9a-f]{7,64})\b"
_DIGEST = r"(?P<version>sha256:[0-9a-f]{12})"


def _package(ecosystem: str, keywords: str, pattern: str) -> Banner:
    return Banner("package", ecosystem, tuple(keywords.split("|")), pattern)


def _tool(name: str, keywords: str, before: str, after: str = "") -> Banner:
    return Banner("tool", "", tuple(keywords.split("|")), before + _DOTTED + after, name)


_PACKAGES = (
    _package("python", "Successfully installed ", r"Successfully installed (?P<list>.+)"),
    _package("python", "already satisfied: ", rf"Requirement already satisfied: {_NAME}.* \({_VERSION}\)$"),
    _package("python", " + ", rf"\+ {_NAME}=={_VERSION}(?: \(from \S+\.whl\))?$"),  # uv
    _package("python", "- Installing |• Installing ", rf"[-•] Installing {_NAME} \({_VERSION}\)"),  # Poetry
    _package(
        "python",
        "- Updating |• Updating |- Downgrading |• Downgrading ",
        rf"[-•] \w+ {_NAME} \(\S+ -> {_VERSION}\)",
    ),
    _package("conda", "::", rf"[\w.-]+ +[\w/-]+/(?:noarch|(?:linux|osx|win)-\w+)::{_NAME}-(?P<version>\d[\w.]*)-\w+$"),
    _package("conda", " conda-forge", rf"(?:\+ )?{_NAME} +{_VERSION} +\w+ +conda-forge\b"),
    _package("npm", "+ |─ |┬ |-- ", rf"(?:\+|[│| ]*[├└+`][─┬-]+) {_NPM}@{_VERSION}(?: deduped)?$"),  # npm, Yarn 1
    _package("npm", "+ ", rf"\+ {_NPM} (?P<version>\d+\.\d+\.\d[\w.-]*)(?: \(\S+ is available\)| deprecated)?$"),
    _package("npm", "@npm:", rf"➤ YN00(?:07|13): │ {_NPM}@npm:{_VERSION} "),
    # A crate of the workspace is followed by its path.
    _package("cargo", " Compiling | Checking | Downloaded ", rf"\w+ {_NAME} v{_VERSION}$"),
    _package("go", "go: downloading ", rf"go: downloading (?P<name>\S+) v{_VERSION}$"),
    # Only jars: Maven also fetches the descriptions of versions that it goes on to reject.
    _package(
        "maven",
        ".jar",
        r"(?:\[INFO\] )?Download(?:ed|ing)?(?: from [\w.-]+)?:? \w+://[^/]+/"
        r"(?:\S*?(?:maven2?|m2|public|releases|repository)/)?(?P<name>\S+)/(?P<version>\d[^/\s]*)/[^/\s]+\.jar\b",
    ),
    _package(
        "maven",
        "--- ",
        rf"(?:\[INFO\] )?[| ]*[+\\]--- (?P<name>[\w.-]+:[\w.-]+)(?::\S+ -> |:| -> ){_VERSION}(?: \(.\))?$",
    ),
    _package(
        "gem",
        "Installing |Using ",
        rf"(?:Installing|Using) (?P<name>[a-z][\w-]*) {_DOTTED}(?: \([\w .-]+\))?(?: with native extensions)?$",
    ),
    _package(
        "composer",
        "- Installing |- Locking |- Upgrading |- Downgrading ",
        rf"- \w+ (?P<name>[\w.-]+/[\w.-]+) \((?:\S+ => )?v?{_VERSION}\)",
    ),
    _package("nuget", "Installed ", rf"(?:info : )?Installed {_NAME} {_VERSION} from "),
    _package("apt", "Setting up ", r"Setting up (?P<name>[\w.+-]+)(?::\w+)? \((?P<version>\d[^\s)]*)\) \.\.\."),
    _package("apk", ") Installing ", rf"\( *\d+/\d+\) Installing (?P<name>[\w.+-]+) \({_VERSION}\)"),
    _package("python", ", pytest-", rf"platform \w+ -- Python \S+, (?P<name>pytest)-{_VERSION}"),
)
_TOOLS = (
    _tool("python", "Python ", r"(?:platform \w+ -- |Using )?C?Python ", r"(?:$|, | interpreter| environment)"),
    _tool("python", "set up CPython", r"Successfully set up CPython \("),
    _tool("node", "node: v|Node.js v|Now using node v", r"(?:node:|Node\.js|Now using node) v"),
    _tool("npm", "npm: ", "npm: ", "$"),
    _tool("yarn", "yarn", r"yarn(?:: | (?:install|run) v)", "$"),
    _tool("pnpm", "using pnpm v", r"Done in \S+ using pnpm v"),
    _tool("go", "go version go", "go version go"),
    _tool("rustc", "rustc 1.", r"(?:\S+ (?:installed|updated|unchanged) - )?rustc ", r" \("),
    _tool("ruby", "ruby ", "ruby ", r"(?:p\d+)? \(\d{4}-"),
    _tool("php", "PHP ", r"(?:Runtime: +|✓ PHP \w+ (?:to )?)?PHP ", r"(?: \(cli\)|$| with )"),
    _tool("java", 'jdk version "|java version "', r'(?:openjdk|java) version "'),
    _tool("java", "Java version: |Resolved Java ", r"(?:Java version:|Resolved Java) "),
    _tool("maven", "Apache Maven ", "Apache Maven "),
    _tool("gradle", "Gradle ", r"(?:Welcome to )?Gradle ", "!?$"),
    _tool("dotnet", "dotnet-install: ", r"dotnet-install: (?:Installed version is |\.NET Core SDK with version ')"),
    _tool("gcc", "identification is GNU", r"-- The \w+ compiler identification is GNU "),
    _tool("gcc", "gcc|g++|cc (", r"(?:gcc version|(?:gcc|g\+\+|cc)(?:-\d+)? \([^)]*\)) "),
    _tool("clang", "Clang ", r"-- The \w+ compiler identification is (?:Apple)?Clang "),
    _tool("clang", "clang version ", r"(?:\w+ )?clang version "),
    _tool("msvc", "identification is MSVC", r"-- The \w+ compiler identification is MSVC "),
    _tool("swift", "Swift version ", r"(?:Apple )?Swift version "),
    _tool("golangci-lint", "golangci-lint ", r"(?:golangci-lint has version |Installing golangci-lint binary )v?"),
    _tool("", "cmake version |Composer version |Bundler version ", r"(?P<name>cmake|Composer|Bundler) version "),
    _tool("", "ruff |mypy |uv |pip ", r"(?P<name>ruff|mypy|uv|pip) ", r"(?:$| \(| from /)"),
    _tool("uv", "installed uv version", "Successfully installed uv version "),
    _tool("poetry", "Poetry (version", r"Poetry \(version "),
    _tool("eslint", "ESLint: ", "ESLint: "),
)
_SURROUNDINGS = (
    Banner(
        "action",
        "",
        ("Download action repository",),
        r"Download action repository '(?P<name>[^@']+)@(?P<ref>[^']*)' \(SHA:(?P<version>[0-9a-f]{12})",
    ),
    # Only the system: the image's own release number changes every week, and names nothing that changed in it.
    Banner("image", "runner", ("Image: ",), r"Image: (?P<version>(?:ubuntu|windows|macos)-[\w.-]+)$", "runner"),
    Banner("image", "docker", ("FROM ",), rf"(?:#\d+ )?\[[^\]]*\] FROM (?P<name>[^@\s]+)@{_DIGEST}"),
    Banner(
        "image", "docker", ("Using docker image",), rf"Using docker image \S+ for (?P<name>\S+) with \S+ \S+@{_DIGEST}"
    ),
    # `docker pull` names the image on the line after its digest.
    Banner("image", "docker", ("Digest: sha256:",), rf"Digest: {_DIGEST}\w+\n[^\n]*?Status: .* for (?P<name>\S+)"),
)
# What was checked out, as GitHub Actions, GitLab, Jenkins, Travis, Buildkite and Azure Pipelines say it.
_CHECKOUTS = (
    _package("", " log -1 --format=", rf"\S.*git(?:\.exe)?\"? log -1 --format='?%H'?\n'?{_COMMIT}"),
    _package("", "Checking out ", rf"Checking out (?:Revision )?{_COMMIT} (?:as |\()"),
    _package("", "git checkout -", rf"(?:[$>] )?git checkout (?:-[\w-]+ )+(?:refs/remotes/origin/)?{_COMMIT}$"),
)
BANNERS = (*_PACKAGES, *_TOOLS, *_SURROUNDINGS, *_CHECKOUTS)

# These say where a package comes from. One that is built here and was never fetched is the project itself.
FETCHED = _package("python", "Collecting ", rf"Collecting {_NAME}")
BUILT = (
    _package(
        "python",
        "Created wheel for |Building editable for |Running setup.py ",
        rf"(?:Created wheel|Building editable|Running setup\.py \w+) for {_NAME}",
    ),
    # A file from anywhere but a build's output folder is a dependency, as from a wheelhouse or a cache.
    _package("python", "Processing ", rf"Processing (?:\S*[/\\])?(?:dist|\.[tn]ox)[/\\](?:\S*[/\\])?{_ARCHIVE}$"),
    _package("python", "Successfully built ", rf"Successfully built (?:\S*[/\\])?{_ARCHIVE}"),
    _package("python", "Syncing repository: ", rf"Syncing repository: [\w.-]+/{_NAME}"),
)
