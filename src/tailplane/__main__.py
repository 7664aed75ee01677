"""The program's entry. `run` is told apart first, so that a passing command does not wait for the rest to load."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["run"]:
        from tailplane.cli.wrapping.wrapper import plain_request, wrap

        if request := plain_request(sys.argv[2:]):
            wrap(request)
    from tailplane.cli import main as commands

    commands.main()


if __name__ == "__main__":
    main()
