"""What the words of an error say, whichever tool printed it."""

from tailplane.facts.diagnosis import Category
from tailplane.logs.sightings.page import compiled

# These name the machine's trouble so plainly that they overrule the tool that reported it.
_SURROUNDINGS: tuple[tuple[Category, str], ...] = (
    (
        "resource",
        r"no space left|enospc|out ?of ?memory|cannot allocate memory|\bmemoryerror|oomkilled|disk quota"
        r"|not enough space"
        r"|too many open files|allowed memory size|killed signal|signal:? (?:9\b|killed)|exit (?:code|status):? 137"
        r"|maximum (?:execution time|time limit|log length)|no output has been received|\bkilled(?: {2}|$)",
    ),
    (
        "network",
        r"could(?: not|n't) resolve (?:host|proxy)|name resolution|\benotfound|eai_again|no such host"
        r"|unknownhostexception"
        r"|name or service not known|network is unreachable|tls handshake timeout|temporary failure resolving",
    ),
)
_ACCESS: tuple[tuple[Category, str], ...] = (
    (
        "permission",
        r"permission ?(?:denied|error)|permission to .* denied|\beacces\b|\beperm\b|access (?:is )?denied"
        r"|unauthori[sz]ed"
        r"|forbidden\b(?! \w)|\be40[13]\b|(?:error|status|code|http):? 40[13]\b|not accessible by|bad credentials"
        r"|dubious ownership"
        r"|authentication (?:failed|required)|not permitted|could not read username|eneedauth|\bdenied: "
        r"|(?:invalid|missing|expired|no) (?:api |auth |access |github )?(?:token|credentials)",
    ),
    (
        "network",
        r"connection (?:was )?(?:refused|reset|timed out|aborted|closed)|econn(?:refused|reset)|etimedout"
        r"|socket hang up"
        r"|(?:read|connect) timed out|i/o timeout|(?:failed|unable|could not|couldn't) (?:to )?connect|bad gateway"
        r"|service unavailable|gateway time-?out|too many ?requests|rate limit|max retries exceeded|early eof"
        r"|certificate (?:verify failed|has expired)|(?:error|status|code|http):? (?:50[234]|429)\b|remote end hung up",
    ),
)
_HARMLESS = r".*(?:: | \.\.\. )(?:ok|passed)(?: \([\d.]+ ?m?s\))?$|[✓✔√] |ok \d|skip(?:ped|ping)? "
_BOILERPLATE = (
    r"(?:error: )?process completed with exit code|the command .* (?:exited with|failed and exited)|done\. your build"
    r"|your build has been stopped|g?make(?:\[\d+\])?: (?:\*\*\* (?:\[|waiting)|leaving|entering)|ninja: build stopped"
    r"|npm (?:err!|error)(?:$| (?:code|errno|path|command|exit status|a complete log|this is probably|failed at|test"
    r" failed|lifecycle|workspace|location|\S+@\S+ |\s*/))|.?elifecycle|error command failed with|info visit https"
    r"|(?:\[\w+\] )?build fail(?:ed|ure)|failure: build failed|\* (?:what went wrong|try)|error: job failed"
    r"|exit status \d"
    r"|\[error\](?:$| -> \[help| to see the full| re-run maven| for more information| \[help)|cleaning up|post job"
    r"|traceback \(most recent|(?:error: )?the process .* failed with exit code|rake aborted|fail(?:ed|ures?)?:?$"
    r"|(?:error: )?the operation was canceled|build step .* marked|\(see full trace|error: invocationerror|[\W\d_]*$"
    r"|complete job name|prepare (?:all required|workflow dir)|(?:getting action download|download action repo)"
    r"|current runner version|secret source:|shell: |running with gitlab-runner|uploading artifacts|job succeeded"
    r"|error: (?:doc)?test (?:run )?failed(?:$|, to rerun)|execution halted|@@ -\d"
    # The closing words of Nx, Turborepo, Lerna, pnpm, tox, nox and Python's build front ends.
    r"|\W*nx +(?:running|ran) targets? |failed tasks:|(?:error +)?run failed: command|failed: +\S+#\S+"
    r"|(?:error:? +)?(?:\S+#\S+ |command finished with error: )?command \(.* exited \(\d+\)$"
    r"|lerna err! .* (?:exited \d+|std(?:out|err):)|\W*err_pnpm_recursive_(?:run_first_)?fail"
    r"|\S+: (?:exit -?\d+ \([\d.]+ seconds\)|fail (?:code -?\d|✖))|evaluation failed :\(|error: +\S+: commands failed"
    r"|nox > (?:session \S+ failed\.|command .* failed with exit code|\* \S+: failed)"
    r"|error:? (?:subprocess-exited-with-error|metadata-generation-failed|backend subprocess exited)"
    r"|errors while running ctest|output from these tests are in: |use \"--rerun-failed --output-on-failure"
    r"|(?:<no location info>: error: *)?(?:failing due to -werror|$)"
)
_DECORATION = (
    r"cleaning up (?:project dir|orphan|file based)|post job cleanup|running with gitlab-runner|uploading artifacts"
    r"|running after.script|\[pipeline\] (?:\}|// \w+|end of pipeline)$"
    r"|executing \"\w+\" stage|getting source from git|preparing (?:the \"|environment)|shell: /|complete job name"
    r"|(?:error: )?(?:process completed with exit code|job failed: exit (?:code|status))"
    r"|=+ (?:short test summary info|failures|errors|warnings summary|test session starts) =+$"
    r"|(?:duration_ms: [\d.]+|failuretype: '\w+'|location: '.*'|type: 'test'|(?:error|stack): \|-?)$"
)
_WARNING = r"(?:\S+:\d+:(?:\d+:)? |npm |\W+)?(?:\w*warn(?:ing)?\b|deprecat|notice\b|info\b|debug\b|note:)"
_ERROR = (
    r"error|fail|fatal|exception|panic|cannot|can't|could(?: not|n't)|unable to|not found|denied|invalid|no such"
    r"|missing"
    r"|timed? ?out|exceeded|abort|refused|expected|segmentation|killed|[✗✕✖\u00d7]|not ok|err!"
)


def surroundings(text: str) -> Category | None:
    return first_match(_SURROUNDINGS, text)


def outside_cause(text: str) -> Category | None:
    """Trouble with the machine, the network or access, where the text names it."""
    return first_match(_SURROUNDINGS + _ACCESS, text)


def is_boilerplate(text: str) -> bool:
    return compiled(_BOILERPLATE).match(text.lower()) is not None


def is_decoration(text: str) -> bool:
    """Whether this line is printed around any failure, and so is evidence of none."""
    return compiled(_DECORATION).match(text.strip().lower()) is not None


def is_harmless(text: str) -> bool:
    return compiled(_HARMLESS).match(text.lower()) is not None


def states_error(text: str) -> bool:
    lowered = without_paths(text)
    return not compiled(_WARNING).match(lowered) and bool(compiled(_ERROR).search(lowered))


def without_paths(text: str) -> str:
    """The text in lower case without its paths, since a folder called `tests` or `errors` says nothing."""
    return " ".join(word for word in text.lower().split(" ") if word.count("/") < 2)


def first_match(table: tuple[tuple[Category, str], ...], text: str) -> Category | None:
    lowered = without_paths(text)
    return next((category for category, pattern in table if compiled(pattern).search(lowered)), None)
