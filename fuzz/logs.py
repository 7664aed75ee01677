"""A log or a JUnit report, from its bytes to a first pass."""

import gzip
import io
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from tailplane.facts.context import FirstPass
from tailplane.facts.errors import BadInput
from tailplane.logs.junit import read_report, with_reports
from tailplane.logs.reading.archives import open_logs
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.logs.scan import scan
from tailplane.logs.versions.reading import read_versions

_FIXTURES = Path(__file__).parents[1] / "tests" / "fixtures"
_WINDOW_CHARS = 2000
_RUNNERS = (
    b"2026-01-01T00:00:00.0000000Z ##[group]Run make\nmake\nshell: bash\n##[endgroup]\n"
    b"10%\r20%\r\x1b[31merror: password=hunter2hunter2\x1b[0m\n##[error]Process completed with exit code 1.\n",
    b"section_start:1:step_script\r\x1b[0K$ make\nfatal: no\nsection_end:2:step_script\r\x1b[0K\nERROR: Job failed\n",
    b'travis_fold:start:a\r$ make\n-----BEGIN PRIVATE KEY-----\nQUJD\nThe command "make" exited with 2.\n',
)
_REPORT = b"""<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
<testsuite name="shop">
<testcase classname="shop.CartTest" name="total" file="a/Cart.java">
<failure type="AssertionError" message="expected 1">at shop.CartTest.total(CartTest.java:7)</failure>
</testcase>
<testcase classname="shop/cart" name="TestTotal/empty"><error message="Failed">cart_test.go:9: no</error></testcase>
<testcase name="slow"><flakyFailure><stackTrace>Timeout</stackTrace></flakyFailure></testcase>
</testsuite>
</testsuites>
"""


def seeds() -> list[bytes]:
    files = sorted([*_FIXTURES.glob("logs/*.log"), *_FIXTURES.glob("junit/*"), *_FIXTURES.glob("attribution/*.log")])
    packed = [gzip.compress(_RUNNERS[0], mtime=0), *map(_run_zip, (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED))]
    return [*(file.read_bytes() for file in files), *_RUNNERS, *packed, *[_REPORT] * 6, "error: é\n".encode("utf-16")]


def read(data: bytes) -> None:
    with suppress(BadInput):
        if data.startswith(b"<"):
            with_reports(_reported_run(), [read_report(data, "report")], Redactor()).model_dump_json()
            return
        for log in open_logs(io.BytesIO(data), "log"):
            blocks = list(clean(log.chunks, Redactor()))
            scanned = scan(blocks)
            assert sum(len(line.text) + 1 for line in scanned.window(_WINDOW_CHARS)) <= _WINDOW_CHARS
            first_pass = scanned.first_pass()
            first_pass.model_dump_json()
            assert all(1 <= cited.first <= cited.last <= scanned.line_count for cited in first_pass.diagnosis.evidence)
            read_versions(blocks)


@cache
def _reported_run() -> FirstPass:
    return scan(clean([(_FIXTURES / "junit" / "pytest.log").read_bytes()], Redactor())).first_pass()


def _run_zip(compression: int) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, log in zip(("0_test.txt", "test/1_Run.txt", "lint/2_Rún.txt"), _RUNNERS, strict=True):
            archive.writestr(zipfile.ZipInfo(name), log, compression)
    return packed.getvalue()
