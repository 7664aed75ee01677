"""A job's log as GitLab Runner writes it: sections, colours and, since 17.0, a stamp on each line."""

_CLEAR, _RESET = "\x1b[0K", "\x1b[0;m"


def _section(name, title, *lines):
    opening = f"section_start:1741089600:{name}\r{_CLEAR}{_CLEAR}\x1b[36;1m{title}{_RESET}"
    return [opening, *lines, f"section_end:1741089612:{name}\r{_CLEAR}"]


def trace(command, output, *, exit_code=1, stamped=True):
    ending = f"\x1b[31;1mERROR: Job failed: exit code {exit_code}" if exit_code else "\x1b[32;1mJob succeeded"
    lines = [
        f"{_CLEAR}Running with gitlab-runner 17.9.0 (c4cbe9dd){_RESET}",
        *_section("prepare_executor", 'Preparing the "docker" executor', "Using Docker executor with image python:3"),
        *_section("get_sources", "Getting source from Git repository", "Fetching changes with git depth set to 20..."),
        *_section(
            "step_script",
            'Executing "step_script" stage of the job script',
            f"\x1b[32;1m$ {command}{_RESET}",
            *output.splitlines(),
        ),
        *_section("cleanup_file_variables", "Cleaning up project directory and file based variables"),
        ending,
        _RESET,
    ]
    return "".join(f"2025-03-04T12:00:00.{n:06}Z 01O " * stamped + f"{line}\n" for n, line in enumerate(lines))
