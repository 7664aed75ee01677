"""Source locations in stack traces and messages, in any language's spelling."""

from tailplane.logs.sightings.page import Page, compiled

PATH = r"(?:[A-Za-z]:)?[\w@.~+$/\\\[\]-]+"
_SUFFIXES = (
    r"py[ix]?|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|groovy|gradle|c|cc|[ch]pp|cxx|h|mm?|swift|rb|rake|php|cs|fs"
    r"|exs?|erl|hs|p[lm]|t|lua|dart|sh|ya?ml|toml|json|tf|feature|clj|md|rst|s?css|html|coffee|tex|R|proto|sql"
)
_PLACE = (
    rf"(?<![\w@.~+$/\\\[\]-])(?P<path>{PATH}\.(?:{_SUFFIXES}))"
    r"(?::(?:line )?|\", line |\((?=\d+[,)])| (?:on )?line )(?P<line>\d+)"
)
_LIBRARY = (
    r"(?:site|dist)-packages|node_modules|node:|\binternal/\w+/\w+\.js|[/\\]lib[/\\](?:python|pypy|ruby)|\\Lib\\"
    r"|[/\\](?:gems|\.cargo|\.rustup|rustc|pkg/mod|\.m2|\.nuget|\.pub-cache|_deps)[/\\]"
    r"|(?:^|[/\\])(?:vendor|Pods|third_party)[/\\]|^/usr/(?:include|lib|share)/"
    r"|/(?:go[\w.-]*|x64|arm64|libexec)/src/(?:runtime|testing|reflect)/"
    r"|/(?:go|x64|arm64|libexec)/src/(?:sync|time|internal|net|os|io|syscall|context)/"
    r"|/(?:libsanitizer|compiler-rt|sysdeps|csu)/"
    r"|(?:^|[\s/])lib(?:core|std)/|\((?:module|node|bootstrap_node|timers)\.js:"
    r"|at (?:app//)?(?:java|javax|jdk|sun|kotlin|scala|sbt|junit|org\.(?:junit|opentest4j|gradle|assertj|hamcrest"
    r"|testng|scalatest|mockito))\."
)
_MOST_LINES = 80


def places(page: Page, span: range, *, deepest_last: bool = False) -> tuple[str, ...]:
    """The project's frames from the deepest out, then those of libraries."""
    own: list[str] = []
    borrowed: list[str] = []
    for at in (span[::-1] if deepest_last else span)[:_MOST_LINES]:
        text = page.text(at).replace("file://", "")
        if found := compiled(_PLACE).search(text):
            place = f"{found['path'].lstrip('[') if ']' not in found['path'] else found['path']}:{found['line']}"
            # A JVM library's frame gives only a file name, which would pass for the project's.
            if is_library(place):
                borrowed.append(place)
            elif not is_library(text):
                own.append(place)
    return tuple(dict.fromkeys(own + borrowed[:2]))


def file_name(place: str) -> str:
    """A place without its folders and its line."""
    return compiled(r"^.*[/\\]|:\d+$").sub("", place)


def installed_path(place: str) -> str:
    """An installed file's path from its package's name on."""
    return compiled(r"^.*(?:-packages|node_modules)[/\\]").sub("", place)


def is_library(text: str) -> bool:
    return compiled(_LIBRARY).search(text) is not None
