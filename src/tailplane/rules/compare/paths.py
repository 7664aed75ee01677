"""Changes to which files may be edited or read."""

from collections.abc import Iterator, Sequence

from tailplane.rules.compare.differences import Difference
from tailplane.rules.scopes import contains, example_outside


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
            yield "loosens", f"now allows reading `{shown}`, which `{pattern}` hid"
        elif not contains(new, pattern):
            yield "loosens", f"drops `{pattern}`, and the rest are too intricate to tell that its files stay hidden"
    for pattern in dict.fromkeys(each for each in new if each not in old):
        if concealed := example_outside(old, pattern):
            yield "tightens", f"no longer allows reading `{concealed}`, which `{pattern}` hides"
