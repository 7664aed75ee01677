import tracemalloc
from itertools import chain, pairwise, repeat
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailplane.facts.errors import BadInput
from tailplane.logs.reading import cleaning, limits
from tailplane.logs.reading.cleaning import clean, visible
from tailplane.logs.redaction import Redactor

STAMP = "2024-05-06T07:08:09.1234567Z "
NOTE = "\x1b[8mha:////4AbC+d==\x1b[0m"
MEGABYTE = 1 << 20


def cleaned(*chunks):
    return b"".join(clean(chunks, Redactor())).decode()


def pieces(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


@pytest.mark.parametrize(
    ("raw", "stored", "seen"),
    [
        ("\x1b[1;31mred\x1b[0m\x1b(B", "red", "red"),
        ("\x1b]8;;http://a\x1b\\link\x1b]8;;\x07", "link", "link"),
        ("a\0\x07\x08\x7f\x9b\ufeffb\tc\x0cd\x1b", "ab\tc d", "ab\tc d"),
        ("10%\r50%\r100%\r  \r", "100%", "100%"),
        (f"{STAMP}    indented ", "    indented ", "    indented"),
        (STAMP.strip(), "", ""),
        (f"{STAMP}##[error]Failed.", "##[error]Failed.", "Failed."),
        (f"{STAMP}##[error]1%\r2%", "##[error]2%", "2%"),
        (f"build\tRun tests\t\ufeff{STAMP}##[group]Run make", "##[group]Run make", "Run make"),
        (f"{STAMP}job\tdone\t{STAMP}", f"job\tdone\t{STAMP}", f"job\tdone\t{STAMP}".strip()),
        ("ok\texample/pkg\t0.1s", "ok\texample/pkg\t0.1s", "ok\texample/pkg\t0.1s"),
        ("2024-05-06T07:08:09.123456Z 01E oops", "oops", "oops"),
        ("2024-05-06T07:08:09.123456Z 00O+more", "more", "more"),
        (
            "section_end:17:get\r\x1b[0Ksection_start:18:test[collapsed=true]\r\x1b[0KTesting",
            "section_end:17:get section_start:18:test[collapsed=true] Testing",
            "Testing",
        ),
        (
            "travis_fold:start:a\r\x1b[0Ktravis_time:start:1\r$ ls",
            "travis_fold:start:a travis_time:start:1 $ ls",
            "$ ls",
        ),
        ("no newlinetravis_fold:end:a\r\x1b[0K", "travis_fold:end:a no newline", "no newline"),
        ("travis_fold:end:a\r", "travis_fold:end:a", ""),
        (f"[2024-05-06T07:08:09.123Z] {NOTE}[Pipeline] sh", "[Pipeline] sh", "[Pipeline] sh"),
        (f"Started by {NOTE}admin", "Started by …admin", "Started by …admin"),
        ("\x1b_bk;t=1714979289000\x07$ make", "$ make", "$ make"),
        ("key gh" + "p_\x1b[1m" + "a1" * 18, "key [redacted]", "key [redacted]"),
    ],
)
def test_a_line_keeps_its_number_its_markup_and_what_was_seen(raw, stored, seen):
    assert cleaned(f"before\n{raw}\nafter".encode()) == f"before\n{stored}\nafter\n"
    assert visible(stored) == seen


def test_only_a_newline_ends_a_line():
    assert cleaned("a\u2028b\x85c\x1cd\n\n\x1b]0;open\ne\x07\n".encode()) == "a\u2028bcd\n\n0;open\ne\n"


def test_invalid_bytes_become_valid_text():
    assert cleaned(b"caf\xe9\n\xe2\x82") == "caf\ufffd\n\ufffd\n"


@pytest.mark.parametrize("raw", [b"", b"\xef\xbb\xbf", b" \r\n\n", b"\x1b[0m\0\n", STAMP.encode()])
def test_a_log_with_no_text_is_refused(raw):
    with pytest.raises(BadInput, match="empty"):
        cleaned(raw)


def test_an_endless_stream_is_refused_at_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LOG_BYTES", 1000)
    with pytest.raises(BadInput, match="2 GB"):
        list(clean(repeat(b"line\n"), Redactor()))


FRAGMENTS = ["error", " ", "\t", "\r", "é", "😀", "\0", "\x1b[32m", "##[group]", "travis_fold:start:a\r", NOTE]
LINE = st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join)
KEY = ["-----BEGIN " + "PRIVATE KEY-----", "Ab1/" * 16, "Ab1="]
LINES = st.lists(st.one_of(LINE, st.sampled_from([*KEY, f"{STAMP}own stamp"])), max_size=12)

VARIANTS = {
    "plain": lambda lines: "\n".join(lines).encode(),
    "crlf": lambda lines: "".join(f"{line}\r\n" for line in lines).encode(),
    "bom": lambda lines: "\n".join(lines).encode("utf-8-sig"),
    "utf-16-le": lambda lines: ("\ufeff" + "\r\n".join(lines)).encode("utf-16-le"),
    "utf-16-be": lambda lines: ("\ufeff" + "\n".join(lines)).encode("utf-16-be"),
    "colour": lambda lines: "".join(f"\x1b[31m{line}\x1b[0m\n" for line in lines).encode() + b"\x1b[0m",
    "gh": lambda lines: "".join(f"job\tstep {n // 3}\t{STAMP}{line}\n" for n, line in enumerate(lines)).encode(),
    "gh, one message": lambda lines: (f"job\tstep\t{STAMP}" + "\njob\tstep\t".join(lines)).encode(),
}


@given(LINES, st.sampled_from(list(VARIANTS)), st.lists(st.integers(0, 400)), st.integers(2, 200))
def test_the_output_is_the_same_however_the_log_was_saved_and_split(lines, variant, cuts, block_bytes):
    lines = ["first", *lines, "last"]
    expected = cleaned(VARIANTS["plain"](lines))
    raw = VARIANTS[variant](lines)
    chunks = [raw[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    with patch.object(cleaning, "BLOCK_BYTES", block_bytes):
        assert cleaned(*chunks) == expected
    assert expected.count("\n") == len(lines)


@pytest.mark.parametrize("variant", ["crlf", "utf-16-le", "colour", "gh"])
def test_a_megabyte_line_keeps_both_ends(variant):
    lines = ["start " + "é€x" * (MEGABYTE // 2) + " end", "next"]
    text = cleaned(*pieces(VARIANTS[variant](lines), 300_001))
    assert text == cleaned(VARIANTS["plain"](lines))
    head, tail = text.removesuffix("\nnext\n").split("…")
    assert lines[0].startswith(head)
    assert lines[0].endswith(tail)
    assert 10_000 < len(text) < 40_000


def test_a_secret_is_hidden_before_the_cut_can_split_it():
    token = "gh" + "p_" + "a1" * 18
    assert "a1" not in cleaned(f"{token} {'-' * 20} ".encode() * 50_000)


@pytest.mark.parametrize(
    ("chunk", "ending"),
    [(b"x" * MEGABYTE, "xxdone\n"), ((b"\x1b[K" + b"=" * 200 + b"\r") * 5000, "done\n")],
    ids=["text", "bar"],
)
def test_an_enormous_line_is_read_in_bounded_memory(chunk, ending):
    tracemalloc.start()
    try:
        text = b"".join(clean(chain(repeat(chunk, 40), [b"done"]), Redactor())).decode()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert text.endswith(ending)
    assert peak < 16 * MEGABYTE


def test_a_large_log_comes_in_blocks_of_whole_lines():
    raw = b"a line of some length\n" * 200_000
    blocks = list(clean([raw], Redactor()))
    assert b"".join(blocks) == raw
    assert all(block.endswith(b"\n") and len(block) < 2 * MEGABYTE for block in blocks)


@pytest.mark.parametrize("chunk_bytes", [70_001, 10 * MEGABYTE])
def test_marks_survive_megabytes_of_redrawing(chunk_bytes):
    bar = ("\x1b[K" + "=" * 200 + "\r") * 8000
    raw = f"{STAMP}travis_fold:start:a\r{bar}100%travis_fold:end:a\r{bar}done\r\n".encode()
    assert cleaned(*pieces(raw, chunk_bytes)) == "travis_fold:start:a travis_fold:end:a done\n"
