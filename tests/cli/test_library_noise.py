"""What libraries warn of or log does not reach the user of a command."""

import subprocess
import sys

NOISY_COMMAND = """
import logging, warnings
from tailplane.cli import main

def run(words):
    warnings.warn("A library's warning.", UserWarning)
    warnings.warn("A library's deprecation.", FutureWarning)
    logging.getLogger("library").warning("A library's record.")
    logging.getLogger("library.part").error("A library's fault.", exc_info=ValueError())
    logging.getLogger("tailplane.flights").warning("Our own words.")

main.run = run
main.main()
"""


def test_only_tailplanes_own_warnings_are_printed():
    done = subprocess.run([sys.executable, "-c", NOISY_COMMAND], capture_output=True, text=True, check=True)

    assert (done.stdout, done.stderr) == ("", "Our own words.\n")
