"""Image and package builds: Docker, apt, apk, dnf, rpmbuild and the downloads that they make."""

from collections.abc import Iterator

from tailplane.facts.diagnosis import Category
from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.sighting import Rule, Sighting, apply_rules, message_at, paragraph
from tailplane.logs.sightings.thin import with_detail

_RULES = (
    Rule(
        "docker",
        "container",
        "failed to solve: ",
        r"(?:ERROR: |error: )?(?:failed to build: )?(?P<message>failed to solve: (?!process |executor failed).+)",
    ),
    Rule("docker", "container", "from daemon: ", r".*?(?P<message>Error response from daemon: .+)", firm=False),
    Rule("docker", "container", " failed: ", r"(?:COPY|ADD) failed: .+"),
    Rule("docker", "container", "manifest for ", r"manifest for \S+ not found.*", firm=False),
    Rule("docker", "container", "no matching manifest", r"(?:docker: )?no matching manifest for .+", firm=False),
    Rule("docker", "container", "pull access denied for", r"pull access denied for .+", firm=False),
    Rule("docker", "container", "exec format error", r".*exec (?:\S+|user process caused): exec format .*", firm=False),
    Rule(
        "apt",
        "dependency",
        "E: ",
        r"E: (?P<message>(?:Unable to (?:locate|correct)|Package '|Failed to fetch|Version '|The repository|Release "
        r"|Unmet dependencies|There (?:are problems|were unauth)|Couldn't find any package).+)",
        firm=False,
    ),
    Rule("apt", "dependency", "W: Failed to fetch", r"W: (?P<message>Failed to fetch .+)", firm=False),
    Rule("apt", "dependency", "dpkg: error", r"dpkg: error processing .+", 2, firm=False),
    Rule("apk", "dependency", "ERROR: un", r"ERROR: (?:unable to select packages|unsatisfiable constraints):", 8),
    Rule("dnf", "dependency", "No match for argument", r"No match for argument: .+", firm=False),
    Rule("dnf", "dependency", "No matching package to", r"No matching package to install: .+"),
    Rule("dnf", "dependency", "nothing provides", r"(?:- |Problem.*?: )(?P<message>nothing provides .+)", firm=False),
    Rule(
        "dnf",
        "dependency",
        "Error: ",
        r"Error: (?:Unable to find a match|Failed to download metadata for repo|Package: ).+",
        firm=False,
    ),
    Rule("dnf", "dependency", "valid baseurl", r"Cannot find a valid baseurl for repo.+", firm=False),
    Rule("rpmbuild", "dependency", "Failed build dependencies", r"error: Failed build dependencies:", 6),
    Rule(
        "rpmbuild", "config", "error: ", r"error: (?:Installed \(but unpackaged\)|(?:File|Directory) not found: /).+", 3
    ),
    Rule("curl", "inconclusive", "curl: (", r".*?(?P<message>curl: \(\d+\) .+)", firm=False),
    Rule("wget", "inconclusive", " ERROR ", r"[\d-]{10} [\d:]{8} (?P<message>ERROR \d{3}: .+)", firm=False),
    Rule(
        "wget", "inconclusive", "wget: ", r"wget: (?:server returned error|unable to resolve|bad address).+", firm=False
    ),
)
_LISTS = {"apk", "rpmbuild"}
_AFTER_A_LIST = r"#\d+ |---|The command|ERROR|[Ee]rror|RPM build|Child return|##\[|Process completed|Cleaning up"
_BUILDKIT_FAILED = r"(#\d+) ERROR: (?:process |executor failed)"
_CLASSIC_FAILED = r"The command '/bin/.* returned a non-zero code"
# A command's last words are why it stopped. Anything earlier, it survived.
_LAST_WORDS = 4


def read(page: Page) -> Iterator[Sighting]:
    fatal = _last_words(page)
    for seen in apply_rules(page, _RULES):
        sighting = _in_full(page, seen)
        yield sighting._replace(firm=True) if sighting.at in fatal else sighting


def _last_words(page: Page) -> set[int]:
    last: set[int] = set()
    for end, found in page.find(" ERROR: ", _BUILDKIT_FAILED):
        # Stages that run side by side are interleaved.
        own = [at for at in range(end)[::-1][:60] if page.lines[at].text.startswith(f"{found[1]} ") and page.text(at)]
        last.update(own[:_LAST_WORDS])
    for end, _ in page.find("non-zero code", _CLASSIC_FAILED):
        last.update(range(end - _LAST_WORDS, end))
    return last


def _in_full(page: Page, sighting: Sighting) -> Sighting:
    at, message = sighting.at, sighting.message
    if sighting.tool in _LISTS and message.endswith(":"):
        listed = page.block(at, _AFTER_A_LIST, len(sighting.span))
        return sighting._replace(message=message_at(page, at, listed), headline=paragraph(page, listed), span=listed)
    if message.startswith(("Unable to correct", "Unmet dependencies")):
        return with_detail(page, sighting, r"(\S+ : (?:Pre)?(?:Depends|Conflicts|Breaks): .+)", range(at - 20, at))
    if message.startswith(("dpkg:", "Error: Package:")):
        return with_detail(page, sighting, r"(\S.*)", range(at + 1, at + 2))
    if message.startswith("No match for argument") and page.text(at - 1).startswith("Failed to resolve the trans"):
        return sighting._replace(firm=True)
    if sighting.tool in ("curl", "wget"):
        address = page.capture(r"--[\d: -]+--\s+(\w+://[^\s?]+)", range(at, at - 15, -1))
        said = f"{message.rstrip('.')} for {address}" if address and sighting.tool == "wget" else message
        return sighting._replace(category=_download_category(message), message=said)
    if detail := compiled(r"failed to solve: .*?(?:ref \S+|cache key): (\"/.+)").match(message):
        return sighting._replace(headline=f"failed to compute cache key: {detail[1]}")
    return sighting


def _download_category(message: str) -> Category:
    if compiled(r"\b(?:404|410)\b").search(message):
        return "dependency"
    if compiled(r"\b40[13]\b").search(message):
        return "permission"
    # curl's 23 is a failure to write, and its 2 and 3 are a bad command line.
    return "inconclusive" if compiled(r"curl: \((?:23|2|3)\)").match(message) else "network"
