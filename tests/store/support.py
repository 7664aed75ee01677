from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from tailplane.facts.errors import TailplaneError
from tailplane.facts.intent import Intent, PinnedRepository
from tailplane.facts.lifecycle import Opened
from tests.flights.lifecycle.scripted import envelope


def opening(text="Fix the tax", *, key=None, repository=None):
    pinned = repository and PinnedRepository(name=repository, commit=None)
    return Opened(intent=Intent(text=text, key=key), envelope=envelope(), repository=pinned, by="ana")


def race(act, rivals=4):
    """What `act(rival)` returned, or the error that it raised, for each of several threads that start together."""
    together = Barrier(rivals)

    def run(rival):
        together.wait()
        try:
            return act(rival)
        except TailplaneError as error:
            return error

    with ThreadPoolExecutor(rivals) as pool:
        return list(pool.map(run, range(rivals)))
