"""Replaces the JSON lines of cargo, `go test` and Docker with the text that they carry, one line for one."""

import base64
import json
import re
from typing import Any

from tailplane.logs.reading.terminal import strip_controls

BREAK = " … "
"""Stands for a line break in a message, which has to stay on the line that it came on."""

_EVENT = re.compile(
    rb'\n\{"(?:Time|Action|ImportPath|reason|log|stream|errorDetail|vertexes|statuses|logs)":[^\n]*\}(?=\n)'
)
_GO_WITHOUT_TEXT = ("start", "run", "pause", "cont", "pass", "fail", "skip", "bench", "build-fail")
_CARGO_WITHOUT_TEXT = ("compiler-artifact", "build-script-executed", "build-finished")


def unwrap_json(lines: bytes) -> bytes:
    """`lines` starts and ends with a newline. JSON of any other shape is some program's output, and stays."""
    return _EVENT.sub(_unwrapped, lines)


def _unwrapped(line: re.Match[bytes]) -> bytes:
    try:
        text = _text_of(json.loads(line[0]))
    except (ValueError, LookupError, TypeError, RecursionError):
        return line[0]
    if not isinstance(text, str):
        return line[0]
    printed = strip_controls(text.replace("\xa0", " ").encode(errors="replace")).split(b"\n")
    return b"\n" + BREAK.encode().join(part.rstrip(b"\r") for part in printed if part.strip())


def _text_of(event: dict[str, Any]) -> object:
    match event:
        case {"Action": "output" | "build-output", "Output": text}:
            return text
        case {"Action": action, **rest} if action in _GO_WITHOUT_TEXT and rest.keys() & {"Package", "ImportPath"}:
            return ""
        case {"reason": "compiler-message", "message": {"rendered": text}}:
            return text
        case {"reason": reason} if reason in _CARGO_WITHOUT_TEXT:
            return ""
        case {"log": text, "stream": "stdout" | "stderr"}:
            return text
        case {"stream": text} if len(event) == 1:
            return text
        case {"errorDetail": {"message": text}}:
            return text
    return _buildkit_text(event) if event.keys() <= {"vertexes", "statuses", "logs"} else None


def _buildkit_text(event: dict[str, Any]) -> str | None:
    steps, statuses, logs = (event.get(key) or [] for key in ("vertexes", "statuses", "logs"))
    if not (all("digest" in step for step in steps) and all("vertex" in each for each in (*statuses, *logs))):
        return None
    output = b"".join(base64.b64decode(each["data"]) for each in logs).decode(errors="replace")
    return "\n".join([output, *(f"ERROR: {step['error']}" if "error" in step else step["name"] for step in steps)])
