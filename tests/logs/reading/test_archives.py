import bz2
import gzip
import hashlib
import io
import lzma
import tarfile
import zipfile

import pytest
import zstandard

from tailplane.facts.errors import BadInput
from tailplane.flights.intents.files import opened_logs
from tailplane.logs.reading import limits
from tailplane.logs.reading.archives import open_logs

NOISE = hashlib.shake_256(b"noise").digest(20_000)
TEXT = NOISE.hex("\n", 30).encode()
PACKERS = {"xz": lzma.compress, "bz2": bz2.compress, "zst": zstandard.compress}


def read(data):
    return [(log.job, b"".join(log.chunks)) for log in open_logs(io.BytesIO(data), "job.log")]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def damaged(data):
    return data[:500] + bytes(50) + data[550:]


@pytest.mark.parametrize(
    "log",
    [
        TEXT,
        b"a\0b failed \xff\xfe\x01 here\n",
        bytes(100_000) + b"written after the file was rotated\n",
        "failed\r\n".encode("utf-16"),
        "テストが失敗しました\n".encode("shift_jis"),
        b"\x1b[1m.\x08\x1b[0m" * 50,
    ],
    ids=["text", "stray bytes", "leading NULs", "UTF-16", "legacy encoding", "escapes"],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_log_comes_back_as_it_was(log, pack):
    assert read(pack(log)) == [(None, log)]


def test_gzip_members_are_joined():
    assert read(gzip.compress(b"a\n") + gzip.compress(b"b\n")) == [(None, b"a\nb\n")]


@pytest.mark.parametrize("folder", ["", "logs_12/"])
def test_a_run_gives_each_job_once(folder):
    files = {
        "10_test (3.12).txt": "whole test\n",
        "2_a very long na.txt": "whole long\n",
        "test (3.12)/1_Set up job.txt": "duplicate\n",
        "test (3.12)/system.txt": "waiting for a runner\n",
        "a very long name/1_Set up job.txt": "duplicate\n",
        "lint/10_Last.txt": "last\n",
        "lint/2_First.txt": "first",
        "3_skipped.txt": "",
    }
    assert read(zipped({folder + name: text for name, text in files.items()})) == [
        ("a very long na", b"whole long\n"),
        ("test (3.12)", b"whole test\n"),
        ("lint", b"first\nlast\n"),
    ]


def test_any_other_zip_gives_its_text_files():
    files = {"build.log": "failed\n", "shot.png": NOISE, "__MACOSX/._build.log": "x"}
    assert read(zipped(files)) == [("build", b"failed\n")]


@pytest.mark.parametrize(("numbered", "job"), [("20260101_setup.txt", "setup"), ("setup/1_clone.txt", "setup")])
def test_a_file_named_like_githubs_hides_no_other_log(numbered, job):
    assert read(zipped({numbered: "fine\n", "unit.log": "failed\n"})) == [(job, b"fine\n"), ("unit", b"failed\n")]


BAD_FILES = {
    "empty": (b"", "empty"),
    "empty gzip": (gzip.compress(b""), "empty"),
    "empty zip": (zipped({}), "empty"),
    "noise": (NOISE, "binary"),
    "zeros": (bytes(5000), "binary"),
    "gzipped noise": (gzip.compress(NOISE), "binary"),
    "zipped noise": (zipped({"a": NOISE}), "binary"),
    "UTF-16 with no mark": ("failed\n".encode("utf-16-le"), "byte-order mark"),
    "7z": (b"7z\xbc\xaf" + NOISE, "7z archive"),
    **{f"cut {kind}": (pack(TEXT)[:9000], "truncated") for kind, pack in PACKERS.items()},
    "damaged xz": (damaged(lzma.compress(TEXT)), "corrupt"),
    "cut tar": (tarred({"a.log": TEXT})[:9000], "truncated"),
    "gzip magic only": (b"\x1f\x8b", "truncated"),
    "cut gzip": (gzip.compress(TEXT)[:9000] + b"\xff" * 4, "truncated"),
    "cut zip": (zipped({"0_a.txt": TEXT})[:9000], "truncated"),
    "damaged gzip": (damaged(gzip.compress(TEXT)), "corrupt"),
    "damaged zip": (damaged(zipped({"0_a.txt": TEXT})), "corrupt"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(case):
    data, cause = BAD_FILES[case]
    with pytest.raises(BadInput, match=rf"^job\.log .*{cause}"):
        read(data)


@pytest.mark.parametrize(
    "pack",
    [bytes, gzip.compress, lambda log: gzip.compress(log) + gzip.compress(b"x"), lambda log: zipped({"0_a.txt": log})],
    ids=["plain", "gzip", "gzip that understates its size", "zip"],
)
def test_a_log_over_the_limit_is_refused_on_opening(pack, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LOG_BYTES", 100_000)
    assert read(pack(b"line\n" * 19_000))
    with pytest.raises(BadInput, match="2 GB"):
        open_logs(io.BytesIO(pack(b"line\n" * 20_001)), "job.log")


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_a_compressed_log_is_read_through_every_part(pack):
    assert read(pack(TEXT) + pack(b"\nlast\n")) == [(None, TEXT + b"\nlast\n")]


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_a_bomb_is_refused_on_opening(pack):
    with pytest.raises(BadInput, match="1,000 times its size"):
        open_logs(io.BytesIO(pack(b"a" * 4_000_000) * 100), "job.log")


@pytest.mark.parametrize("pack", [bytes, gzip.compress, *PACKERS.values()], ids=["tar", "gz", *PACKERS])
def test_each_text_file_of_a_tar_archive_is_a_log(pack):
    files = {"./unit.log": TEXT, "./core": NOISE, "./lint.log": b"bad\n"}
    assert read(pack(tarred(files))) == [("unit", TEXT), ("lint", b"bad\n")]


def test_a_folder_gives_its_logs_and_nothing_else(tmp_path):
    folder = tmp_path / "logs"
    (folder / ".git").mkdir(parents=True)
    for name in ("logs/lint.log", "logs/settings.py", "logs/.git/a.log", "outside.log"):
        (tmp_path / name).write_text(name)
    (folder / "link.log").symlink_to(tmp_path / "outside.log")
    (folder / "unit.log.xz").write_bytes(lzma.compress(TEXT))
    with opened_logs(str(folder)) as logs:
        assert [(log.job, b"".join(log.chunks)) for log in logs] == [("lint", b"logs/lint.log"), ("unit", TEXT)]
