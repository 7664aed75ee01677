"""Changes to which files may be edited or read."""

from collections.abc import Iterator, Sequence

from tailplane.rules.compare.differences import Difference
from tailplane.rules.scopes import contains, example_outside
from tailplane.rules.secret_files import is_secret_file


def scope(old: str, new: str) -> Iterator[Difference]:
    move = f"the scope goes from `{old}` to `{new}`"
    if gained := example_outside(old, new):
        yield "loosens", f"now allows editing `{gained}`: {move}"
    elif not contains(old, new):
        yield "loosens", f"{move}, which is too intricate to tell that it allows no new file"
    elif lost := example_outside(new, old):
        yield "tightens", f"no longer allows editing `{lost}`: {move}"
    else:
        yield "same", f"{move}, which allows no new file"


def hidden(old: Sequence[str], new: Sequence[str]) -> Iterator[Difference]:
    for pattern in dict.fromkeys(each for each in old if each not in new):
        if shown := example_outside(new, pattern):
            gain = "lets tests see" if is_secret_file(shown) else "allows reading"
            yield "loosens", f"now {gain} `{shown}`, which `{pattern}` hid"
        elif not contains(new, pattern):
            yield "loosens", f"drops `{pattern}`, and the rest are too intricate to tell that its files stay hidden"
    for pattern in dict.fromkeys(each for each in new if each not in old):
        if concealed := example_outside(old, pattern):
            yield "tightens", f"no longer allows reading `{concealed}`, which `{pattern}` hides"


def readable(old: Sequence[str], new: Sequence[str]) -> Iterator[Difference]:
    """Any new path loosens, whatever its name: it may once have had a secret file's."""
    for pattern in new:
        if not contains(old, pattern):
            yield "loosens", f"now lets tools read the secret files that match `{pattern}`, and send them to a model"
    for pattern in old:
        if not contains(new, pattern):
            yield "tightens", f"no longer lets tools read every secret file that matches `{pattern}`"
