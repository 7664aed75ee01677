"""A page's own remedy for each one that names a flag, a command or a header.

A message is a cause and a remedy, written for the terminal, and the record keeps it as text. So a page swaps the remedy
as it shows the message, which also serves flights that are already stored. Only these exact phrases are swapped:
a flag in a log's or a provider's words stays.
"""

import re

_ASK = "ask whoever runs this server to"
_EXPORT = "take the change from the flight's page"

# The first to match wins, so a phrase comes before any that it holds.
_REMEDIES = {
    # Models. Only the Run again form knows which are on offer, so it alone advises choosing one.
    r",? or choose another with --model": "",
    r"choose another with --model": "the work needs another model",
    r"choose ([\w./:@-]+) with --model": r"the work needs another model, such as \1",
    r"name one with --model, or `tailplane config set model NAME`": f"choose one, or {_ASK} add one",
    r"--deep was ignored": "No deeper investigation was made",
    r"name one with --model": "choose one",
    r"leave --model out": "choose no other",
    r"((?:set input-price and output-price|raise reply-tokens)) with `tailplane config set`": rf"{_ASK} \1",
    # Repositories.
    r"(?:commit its files, )?(?:run|fly|open) (?:it|this|the flight) in (?:one|a checkout|its checkout|the checkout"
    r"|the repository), or add --repo": "name one under Repository when you start the flight",
    r"give a log or a run, and --repo": "start from a diagnosis that has a repository",
    r"give its log, in the checkout or with --repo": "diagnose the log again, and name a repository",
    r"(?:give )?a checkout with --repo": "have a checkout added to the server",
    r"start it with --repo(?: and a checkout)?": "have a checkout added to it",
    r"start the runner with --repo and a checkout": "give the runner a checkout",
    r"is not a commit in /.*?(?=: check its name)": "is not a commit in the server's checkout",
    r"(?<=check its name, or )fetch it": f"{_ASK} fetch it",
    r"run `git fetch --unshallow`|`git fetch --unshallow`": f"{_ASK} fetch the whole history",
    r"run `git fetch` and `git remote set-head origin --auto`": f"{_ASK} fetch it",
    r"(?:fetch it with |run )?`git fetch(?: origin [^`]+)?`(?=\.)": f"{_ASK} fetch it",
    r"make `git fetch` work there": "let it fetch",
    r"check it with `git (?:status|log --stat)`": f"{_ASK} check it",
    r"set GITHUB_TOKEN or run `gh auth login`": f"{_ASK} give it a GitHub token",
    r"`gh auth token`": "the server's GitHub sign-in",
    r"--path needs": "A choice of folders needs",
    r"--path narrows": "A choice of folders narrows",
    r"narrow it with --path": "have it investigated a folder at a time",
    r"give --environment one of": "choose an environment from",
    # Builds and proofs.
    r"add --wait to wait for them": "diagnose it again once it has ended",
    r"add --wait, or ": "",
    r"(?:add|give) --base": "fill in Last good commit when you start the flight",
    r"give another --base": "give another Last good commit when you start the flight",
    r"The `base` that was sent": "The last good commit",
    r"--base needs": "A last good commit needs",
    r"--base (\S+) is not": r"\1 is not",
    r"allow more with --runs (\d+)": r"set Most runs to \1 when you start the flight",
    r"give a quicker command with --tests": "set a quicker test command in the rules",
    r"add --tests COMMAND, or set": "set",
    r"add --tests 'cd DIR && COMMAND'": "set a test command in the rules that starts there",
    r"its `tailplane run`": "the command that opened it",
    r"give the test command with --tests": "set the test command in the rules",
    r'your shell\'s variables: set any that it needs, as in --tests "NAME=value COMMAND"': (
        "the job's variables: set any that it needs in the rules' test command"
    ),
    r"give one with --tests": "set one in the rules",
    r"so leave --runs out": "so ask for no runs",
    r" For new ones, add --fresh\.": "",
    r"(?:run|use) `tailplane run --prove -- COMMAND`(?: in the failing job)?": "have the failing job prove it itself",
    r"Only `tailplane run` repeats its command": "Only the job that ran a command repeats it",
    r", or use --unsandboxed, with --tests unless the rules name them, to run the code with your own rights": "",
    r"[Oo]pened with --unsandboxed(?=[:,])": "opened with the sandbox off",
    # Changes.
    r"take the change with `tailplane apply \d+`": _EXPORT,
    r"`tailplane apply \d+` puts its edits in a checkout": _EXPORT,
    r"run `tailplane apply \d+` in a spare checkout": "have the change applied to a spare checkout",
    r"`tailplane diff` shows it": "It is on the flight's page",
    r"`tailplane diff (\d+)`": r"see flight \1",
    r"`tailplane diff \d+ --attempt (\d+)`": r"see attempt \1",
    # Flights and gates.
    r"`tailplane flights` lists them": "find the one you want under Flights",
    r"`tailplane show \d+` (?=says|shows)": "its page ",
    r"see `tailplane show \d+`": "see its page",
    r"`tailplane stop \d+`": "stop it",
    r"`tailplane gates` lists those that are": "the inbox lists those that are",
    r"the hash that `tailplane gates` shows": "the gate's hash",
    r": tailplane gates \d+": ".",
    r" with --reason": "",
    # The rules and the server.
    r"^Refused at created, by `accepts`": "This cannot start",
    r"^Refused at created, by (?=`)": "Refused by the rule ",
    r"`tailplane rules show` lists them": "the Rules page lists them",
    r"`tailplane rules adopt \S+` proposes adding it": f"{_ASK} add it",
    r"`tailplane airspace` lists": "are registered",
    r"`tailplane rules init` writes one": "add one",
    r"(?:see|run) `tailplane doctor`(?: on the server)?": f"{_ASK} check it",
    r"run `tailplane prune`": "have old flights pruned",
    r"give the pattern again with --redact, or add it": "have the pattern added",
    r", or give it to `tailplane export --redact`": "",
    r"This needs credentials: sign in, or send a token as `Authorization: Bearer TOKEN`": (
        "Your session has ended: sign in, and try again"
    ),
    r"The CSRF token is missing or out of date": "This page is from an earlier session",
    r"The Host header does not name this server": "This server does not answer to that address",
    r"The Origin header names another site": "This was sent from another site",
    r"use a token from `tailplane runners add`": "people use the other pages",
}
_COMPILED = [(re.compile(written), remedy) for written, remedy in _REMEDIES.items()]
_MAY_NEED_ONE = re.compile(r"--|`g[hi]|`base`|tailplane |header|token|^Refused|not a commit")


def advises_another_model(message: str | None) -> bool:
    return bool(re.search(r"choose \S+ with --model", message or ""))


def for_a_page(message: str) -> str:
    if not _MAY_NEED_ONE.search(message):
        return message
    worded = message
    for written, remedy in _COMPILED:
        worded = written.sub(remedy, worded)
    return worded[:1].upper() + worded[1:] if message[:1].isupper() else worded
