"""Imports tailplane once, and forks a Python for each request on its standard input, which is a socket."""

import gc
import json
import os
import runpy
import socket
import sys
from contextlib import suppress
from importlib import import_module

LOADED = (
    "tailplane.cli.main",
    "tailplane.cli.commands.diagnose",
    "tailplane.cli.commands.steering",
    "tailplane.cli.backends.local",
    "tailplane.cli.flying",
    "tailplane.drivers.embedded",
    "tailplane.flights.intents.builds",
    "tailplane.logs.first_pass",
    "tailplane.agent.loop",
    "sqlalchemy.dialects.sqlite",
    "pydantic_ai.models.openai",
)


def serve():
    """Returns only in a fork, with its request. The fork then ends as any Python does, exit handlers included."""
    requests = socket.socket(fileno=os.dup(0))
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if not os.fork():
            requests.close()
            return supervise(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)


def supervise(channel, *streams):
    """Only a parent learns how a process ended, so one stays behind to send the child's id and then its status."""
    with open(channel, closefd=False) as asked:
        request = json.loads(asked.readline())
    child = os.fork()
    for number, stream in enumerate(streams):
        if not child:
            os.dup2(stream, number)
        os.close(stream)
    if not child:
        os.close(channel)
        return request
    with suppress(OSError):
        os.write(channel, b"%d\n" % child)
        os.write(channel, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    os._exit(0)


def become(folder, variables, arguments):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    first, *sys.argv = arguments
    if first == "-m":
        runpy.run_module(sys.argv[0], run_name="__main__")
    elif first == "-c":
        exec(sys.argv[0], {"__name__": "__main__"})
    else:
        sys.argv.insert(0, first)
        runpy.run_path(first, run_name="__main__")


def load():
    for module in LOADED:
        import_module(module)
    import_module("tailplane.rules.loading.shipped").shipped_rules()
    # Each model would otherwise build its validator on first use, in every fork.
    models = [import_module("tailplane.facts.base").Frozen]
    for model in models:
        models += model.__subclasses__()
        model.model_rebuild(raise_errors=False)


if __name__ == "__main__":
    gc.disable()
    load()
    gc.freeze()
    gc.enable()
    become(*serve())
