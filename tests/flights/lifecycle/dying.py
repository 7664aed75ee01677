"""`dying.py before|after KIND WORDS...` runs a command, and kills it before or after that fact is committed."""

import os
import signal
import sys
from contextlib import contextmanager

from tailplane.cli.main import run
from tailplane.store.database import Database
from tailplane.store.records import LockedRecord


def main(moment, kind, *words):
    append, writing, written = LockedRecord.append, Database.writing, []

    def die_if(now):
        if now == moment and kind in written:
            os.kill(os.getpid(), signal.SIGKILL)

    def noting(record, *facts):
        append(record, *facts)
        written.extend(fact.kind for fact in facts)
        die_if("before")

    @contextmanager
    def committing(database, subject=None):
        with writing(database, subject) as connection:
            yield connection
        die_if("after")

    LockedRecord.append, Database.writing = noting, committing
    run(list(words))


if __name__ == "__main__":
    main(*sys.argv[1:])
