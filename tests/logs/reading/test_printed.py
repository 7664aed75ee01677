"""What a program printed is read through whatever was put around it."""

import base64
import json
from unittest.mock import patch

import pytest

from tailplane.facts.diagnosis import Line
from tailplane.logs.reading import cleaning
from tailplane.logs.reading.cleaning import clean, visible
from tailplane.logs.redaction import Redactor
from tailplane.logs.scan import scan
from tailplane.logs.sightings.page import Page

TOKEN = "ghp_" + "aB3dE5gH7jK9" * 3
GITLAB = "2025-03-04T12:00:00.000001Z 01O"


def cleaned(*lines):
    return b"".join(clean([f"{line}\n".encode() for line in lines], Redactor()))


def seen(*lines):
    return [visible(line) for line in cleaned(*lines).decode().splitlines()]


def page(*lines):
    return Page([Line(n, text) for n, text in enumerate(lines, 1)]).texts


def go(**event):
    return json.dumps({"Time": "2025-03-04T12:00:00Z", "Action": "output", "Package": "example.com/shop"} | event)


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        ("^[[36;1mmake test^[[0m^[[K", "make test"),
        ("grep '^[[:space:]]' '^[[0-9]]' '^[[mM]]'", "grep '^[[:space:]]' '^[[0-9]]' '^[[mM]]'"),
        ("##[start-action display=Check [all];id=__self.__run]", ""),
        ("##[end-action id=__self.__run;outcome=failure;conclusion=failure]", ""),
        ("[10:15:36]E:\t [Step 1/2]     indented", "    indented"),
        ("[10:15:36] :\t\t [com.acme:shop] [INFO] Built", "[INFO] Built"),
        ("[10:15:36]W: Step 1/2: Tests", "Step 1/2: Tests"),
        (go(Output='    a_test.go:9: got "<a>"\n'), '    a_test.go:9: got "<a>"'),
        (go(Action="pass"), ""),
        ('{"reason":"compiler-artifact","package_id":"thiserror"}', ""),
        ('{"log":"\\u001b[31mno such file\\u001b[0m\\r\\n","stream":"stderr"}', "no such file"),
        ('{"stream":"one\\ntwo\\n"}', "one … two"),
        ('{"errorDetail":{"code":1,"message":"it failed"},"error":"it failed"}', "it failed"),
        ('{"vertexes":[{"digest":"d","name":"RUN make","error":"exit code: 2"}]}', "ERROR: exit code: 2"),
        *((line, line) for line in ('{"reason":"Forbidden"}', '{"stream":3}', '{"log":cut}', '{"logs":[1]}')),
    ],
)
def test_a_line_is_unwrapped_in_place(raw, text):
    assert seen("first", raw, "last") == ["first", text, "last"]


def test_a_secret_is_hidden_in_what_was_unwrapped():
    data = base64.b64encode(f"using {TOKEN}\n".encode()).decode()
    lines = [json.dumps({"logs": [{"vertex": "d", "data": data}]}), f"using {TOKEN[:9]}^[[0m{TOKEN[9:]}"]
    assert seen(*lines) == ["using [redacted]"] * 2


def test_a_private_key_in_one_json_string_is_hidden():
    body = base64.b64encode(bytes(range(96))).decode()
    key = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", body[:64], body[64:], "-----END PRIVATE KEY-----"])
    text = cleaned(json.dumps({"stream": key})).decode()
    assert body[:20] not in text
    assert body[-20:] not in text


@pytest.mark.parametrize("block_bytes", [100, 1 << 20])
def test_a_continuation_keeps_its_line_unless_a_secret_spans_the_break(block_bytes):
    pieces = [" test pay ... ", "+FAIL", "+ED", f" using {TOKEN[:9]}", f"+{TOKEN[9:]}", " 50%\r", "+done"]
    with patch.object(cleaning, "BLOCK_BYTES", block_bytes):
        lines = cleaned(*(GITLAB + piece for piece in pieces)).decode().splitlines()
    assert lines == ["test pay ... ", "…FAIL", "…ED", "using [redacted]", "", "50%", "done"]
    assert page(*lines)[:3] == ["test pay ... FAILED", "", ""]


@pytest.mark.parametrize(
    ("announcement", "prefix"),
    [
        ("", "    [javac] "),
        ("", "    [junit] "),
        ("", "@acme/web: "),
        ("", "➤ YN0000: [web]: "),
        ("web:e2e: cache miss, executing 1a2b", "web:e2e: "),
        ("web: > web@1.0.0 test", "web: "),
        ("[api] npm test exited with code 1", "[api] "),
        ("shop   > configure (lib)", "shop> "),
        ("Attaching to db, api", "api  | "),
    ],
)
def test_readers_see_past_a_wrappers_prefix(announcement, prefix):
    assert page(announcement, f"{prefix}  it broke")[1] == "  it broke"


def test_what_only_looks_like_a_prefix_stays():
    lines = ["cart > adds an item", "[api] listening", "error: no", "left | right"]
    assert page(*lines) == lines


def test_go_tests_in_json_are_diagnosed_as_in_text():
    text = ["=== RUN   TestPay", "    pay_test.go:9: got 1, want 2", "--- FAIL: TestPay (0.00s)", "FAIL"]
    text += ["FAIL\texample.com/shop\t0.01s"]
    found = scan([cleaned(*(go(Output=f"{line}\n") for line in text))]).first_pass()
    assert found == scan([cleaned(*text)]).first_pass()
    assert "got 1, want 2" in found.diagnosis.root_cause


def test_cargo_in_json_is_a_compile_error_at_its_place():
    rendered = "error[E0308]: mismatched types\n --> src/lib.rs:7:5\n  |\n7 |     1\n"
    event = json.dumps({"reason": "compiler-message", "message": {"rendered": rendered}})
    (failure,) = scan([cleaned(event, "error: could not compile `shop` (lib)")]).first_pass().failures
    assert (failure.category, failure.locations) == ("compile", ("src/lib.rs:7",))
