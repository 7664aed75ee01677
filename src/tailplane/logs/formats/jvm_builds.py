"""The closing words of Maven, Gradle and Ant, for failures that no compiler or test reported."""

from collections.abc import Iterator

from tailplane.facts.diagnosis import Category
from tailplane.logs.categories import category_of
from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import places
from tailplane.logs.sightings.sighting import Sighting, message_at, paragraph
from tailplane.logs.sightings.thin import told_apart, with_detail

_LEVEL = r"(?:\[(?:ERROR|WARN(?:ING)?|INFO)\] *)?"
_GOAL = r"\[ERROR\] Failed to execute goal (?:(\S+) (?:\(\S+\) )?)??on project \S+ (.+?)(?: -> \[Help 1\])?$"
_MAVEN_ADVICE = r"\[ERROR\] (?:-> \[Help|To see the full|Re-run Maven|For more information)"
_ENFORCER_RULE = rf"{_LEVEL}Rule \d+: (?:\w+\.)*(\w+)(?:\(.*\))? failed with message:\s*(.*)"
_ENFORCER_PREAMBLE = rf"(?!{_LEVEL}(?:Failed while enforcing|$))"
# Plugins that close with a count, and print what they found above it or, like Spotless, below.
_FINDINGS = (
    ("checkstyle", r"\[WARN(?:ING)?\] (?:\S*/)?(\w+\.\w+:\[?\d.+)"),
    ("pmd", rf"{_LEVEL}((?:PMD|CPD) Failure: .+)"),
    ("bugs-", r"\[(?:ERROR|INFO)\] (?:(?:High|Medium|Low): )?(.+ At \w+\.\w+:\[lines? .+)"),
    ("rat-", rf"{_LEVEL}(?:Files with unapproved licenses:\s*)?(?:!\?+ )?([\w./-]+/[\w.-]+\.\w+)$"),
    ("license", r"\[WARN(?:ING)?\] (Missing header in: .+)"),
    ("fmt-", r"\[ERROR\] (Non complying file: .+)"),
    ("staging", r"\[ERROR\] +\* (.+)"),
)
_FINDINGS_REACH = 400
_CAUSE = r"(?:\[ERROR\] )?Caused by: (.+)"
# What no task's own output says better.
_GRADLE_REASON = (
    r"Could not (?:resolve|download|find|get unknown)|No (?:matching )?variants? |The following files had format"
    r"|Dependency '|Duplicate class|Plugin .* not found|SDK location not found|Android Gradle plugin requires"
)
_GRADLE_WRAPPER = (
    r"A failure occurred while executing|There was a failure while executing"
    r"|(?:An issue was|\d+ issues were) found when|Multiple task action failures|Run with |Get more help"
)


def read(page: Page) -> Iterator[Sighting]:
    yield from _maven(page)
    yield from _gradle(page)
    yield from _ant(page)


def _maven(page: Page) -> Iterator[Sighting]:
    goals = list(page.find("Failed to execute goal", _GOAL))
    # A build may be set to report broken rules and go on.
    stopped = tuple(at for at, found in goals if "enforcer" in (found[1] or ""))[:1]
    rules = [rule._replace(firm=bool(stopped), also=(*rule.also, *stopped)) for rule in _enforcer(page)]
    yield from rules
    for at, found in goals:
        plugin, message = found[1] or "", found[2]
        if not ("enforcer" in plugin and rules):
            goal = Sighting("maven", _category(message, plugin), message, at, range(at, at + 8), outline=True)
            yield _inside_goal(page, goal, plugin)
    for at, found in page.find("could not be resolved", r"\[ERROR\] (Plugin \S+ or one of .+?)(?: -> \[Help 1\])?$"):
        yield Sighting("maven", "dependency", found[1], at, range(at, at + 1))
    for at, found in page.find("Non-", r"\[(?:ERROR|FATAL)\] +(Non-(?:resolvable|parseable|readable) .+)"):
        category: Category = "dependency" if found[1].startswith("Non-resolvable") else "config"
        yield Sighting("maven", category, found[1].removesuffix(" -> [Help 2]"), at, range(at, at + 1), rule="pom")


def _enforcer(page: Page) -> Iterator[Sighting]:
    """A rule's message is below its name, or above it where the rule logs for itself."""
    for at, found in page.find("failed with message:", _ENFORCER_RULE):
        span = page.block(at, rf"{_ENFORCER_RULE}|\[INFO\]|{_MAVEN_ADVICE}|\[ERROR\] Failed to exec", 40)
        said = [found[2], *(line[1] for _, line in page.matches(rf"{_ENFORCER_PREAMBLE}{_LEVEL}(.+)", span[1:]))]
        said = [text for text in said if text]
        if not said and (start := page.first(rf"{_LEVEL}.+ error for ", range(at, at - 200, -1))) is not None:
            span = range(start, span.stop)
            said = [line[1] for _, line in page.matches(rf"{_LEVEL}(.+)", range(start, at))]
        tree = [text for text in said if text.startswith("+-")]
        prose = [text for text in said if not text.startswith(("+-", "and", "]", "Use 'mvn"))]
        message = " ".join(prose[:1] if tree else prose[:3])
        if subject := compiled(r"(.+ error for ([^:\s]+:[^:\s]+):\S+?)\.? [Pp]aths to").match(message):
            own = (text.removeprefix(f"+-{subject[2]}:") for text in tree if text.startswith(f"+-{subject[2]}:"))
            versions = dict.fromkeys(each for text in own for each in compiled(r"\d[^:\s]*").findall(text)[:1])
            message = f"{subject[1]} (versions {', '.join(versions)})" if len(versions) > 1 else subject[1]
        is_about_dependencies = compiled(r"Dep|Converg|Bytecode|Duplicate|Banned|Releases").search(found[1])
        category: Category = "dependency" if is_about_dependencies else "config"
        headline = f"{found[1]} failed: {message}".rstrip(": ")
        # A rule that says all in one line is known by what Maven printed. Any other needs the substance below.
        printed = message_at(page, at, span)
        is_whole = len(prose) == 1 and not tree and printed.endswith(message)
        yield Sighting("enforcer", category, printed if is_whole else headline, span.start, span, headline=headline)


def _inside_goal(page: Page, goal: Sighting, plugin: str) -> Sighting:
    at, message = goal.at, goal.message
    below = page.block(at, _MAVEN_ADVICE, 300)[1:]
    if "forked VM terminated" in message or page.first(".*The forked VM terminated", below) is not None:
        return _crashed_fork(page, goal, range(at, below.stop))
    if message.startswith(("Could not resolve dependencies", "Could not collect dependencies")):
        goal = goal._replace(outline=False)
        missing = r".*?((?:Could not (?:find|transfer) artifact|Failure to find|\S+ was not found in) .+)"
        for line, found in page.matches(missing, range(at, below.stop)[:6]):
            return goal._replace(headline=found[1].removesuffix(" -> [Help 1]"), also=(line,))
    if compiled("surefire|failsafe").search(plugin) and "test failures" in message:
        return goal._replace(category="test")
    if "format violations" in message:
        return told_apart(with_detail(page, goal._replace(outline=False), r"\[ERROR\] +(\S.*)", below[:1]))
    for name, pattern in _FINDINGS:
        if name in plugin:
            above = range(max(at - _FINDINGS_REACH, 0), at)
            starts = [line for line, _ in page.matches(r"\[INFO\] --- ", above)]
            for line, found in page.matches(pattern, range(starts[-1] if starts else above.start, at)):
                headline = f"{found[1]} ({message.split('. ')[0].split(' See ')[0].rstrip('.')})"
                return goal._replace(category="lint", message=headline, at=line, also=(at,), outline=False)
    # With -e or -X, the stack trace ends in the deepest cause.
    causes = list(page.matches(_CAUSE, below))
    if causes and (deepest := causes[-1][1][1]).partition(": ")[2] not in message:
        return goal._replace(headline=deepest, also=(causes[-1][0],))
    if message.endswith(":") or compiled(r"Compilation failure$").match(message):
        return with_detail(page, goal, r"\[ERROR\] +(\S.*)", below[:3])
    if inner := compiled(r"Execution \S+ of goal \S+ failed[:.] (.+)").match(message):
        return goal._replace(headline=inner[1])
    return goal


def _crashed_fork(page: Page, goal: Sighting, span: range) -> Sighting:
    headline = "The forked VM terminated without properly saying goodbye"
    if code := page.capture(r"\[ERROR\] (Process Exit Code: \d+)", span):
        headline += f" ({code})"
    if listed := page.first(r"\[ERROR\] Crashed tests:", span):
        headline += f" in {page.text(listed + 1).removeprefix('[ERROR] ')}"
    category: Category = "resource" if code and code.endswith(" 137") else "test"
    also = (listed + 1,) if listed else ()
    return goal._replace(category=category, message=headline, span=span, also=also, outline=False)


def _gradle(page: Page) -> Iterator[Sighting]:
    for head, _ in page.find("* What went wrong:", r"\* What went wrong:"):
        span = page.block(head, r"\* Try|\* Exception", 15)[1:]
        if (start := page.first(r"(?!> Task )\S", span)) is None:
            continue
        message = paragraph(page, range(start, span.stop)[:4]).replace(" > ", " ")
        sighting = Sighting(
            "gradle", _category(message, ""), message, start, span, locations=places(page, span), outline=True
        )
        yield _deepest(page, sighting, range(start, page.block(head, r"\* Try|\* Exception", 60).stop))


def _deepest(page: Page, sighting: Sighting, span: range) -> Sighting:
    """Each `>` line is the cause of the one that it is indented under. The first chain's end says what is wrong."""
    chain: list[int] = []
    for at, _ in page.matches(r"> (?!Task )", span):
        if chain and page.texts[at].index(">") <= page.texts[chain[-1]].index(">"):
            break
        chain.append(at)
    if not chain:
        return sighting
    at = chain[-1]
    rest = page.block(at, r"> |\* |@@ |Searched in|Required by|Run '|Recommended action|2\. ", min(5, span.stop - at))
    if compiled(_GRADLE_WRAPPER).match(page.text(at)[2:]) and len(rest) > 1:
        rest = rest[1:]
    said = compiled(r"^(?:> |1\. +)").sub("", paragraph(page, rest))
    # A failed request names no dependency, but a line above it does.
    wanted = page.capture(r"> (Could not (?:resolve|download) (?!all )\S+?)\.?$", range(span.start, at))
    task = compiled(r"Execution failed for (task '[^']+')").match(sighting.message)
    headline = ": ".join(filter(None, (wanted, said))) + (f" ({task[1]})" if task else "")
    is_compilers = task and compiled(r":(?:compile|kapt|ksp)\w*'").search(task[1]) and "resolve" not in sighting.message
    category = "compile" if is_compilers else sighting.category
    is_reason = compiled(_GRADLE_REASON).match(headline) is not None
    return sighting._replace(category=category, headline=headline, also=(rest.start,), outline=not is_reason)


def _ant(page: Page) -> Iterator[Sighting]:
    """Ant lists the targets that called one another, and the last has the message."""
    for head, _ in page.find("BUILD FAILED", r"BUILD FAILED$"):
        span = page.block(head, r"Total time", 12)
        for at, found in page.matches(r"(\S+\.xml:\d+): (?!The following error occurred)(.+)", span):
            yield Sighting("ant", _category(found[2], ""), found[2], at, span, locations=(found[1],), outline=True)
            break


def _category(message: str, plugin: str) -> Category:
    if compiled(r"(?i)spotless|checkstyle|pmd|spotbugs|findbugs|detekt|javadoc|license|\brat\b").search(
        plugin or message[:80]
    ):
        return "lint"
    return category_of(message) or category_of(plugin) or "inconclusive"
