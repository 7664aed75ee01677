"""Opens a log as it was saved: plain, compressed, or with others in a zip or a tar archive."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import IO, BinaryIO, NamedTuple, cast

from tailplane.facts.errors import BadInput
from tailplane.logs.reading import limits
from tailplane.logs.reading.limits import BLOCK_BYTES, too_large
from tailplane.logs.reading.members import Member, files_by_job

MOST_FILES = 50_000
_SAMPLE_BYTES = 64 << 10
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_CONTROLS_NOT_IN_TEXT = bytes([*range(0x07), *range(0x0E, 0x1B), *range(0x1C, 0x20)])
# With bzip2 or LZMA, zipfile unpacks all that it has read at once, and a kilobyte can hold gigabytes.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_COMPRESSED = re.compile(
    rb"(?P<xz>\xfd7zXZ\0)|(?P<zstd>\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P))"
)
_OTHER_ARCHIVES = {b"7z\xbc\xaf": "7z", b"Rar!\x1a": "RAR"}
_ANY_RATIO_BYTES, _MOST_RATIO = 100_000_000, 1000
_ZSTD_FEED_BYTES = 512


class RawLog(NamedTuple):
    job: str | None
    chunks: Iterator[bytes]
    """Read from the stream on demand, so damage deep in a file raises `BadInput` only then."""


def open_logs(stream: BinaryIO, name: str) -> list[RawLog]:
    """The logs in a seekable stream, which must stay open while they are read. `name` is for error messages."""
    size = stream.seek(0, io.SEEK_END)
    if size > limits.MAX_LOG_BYTES:
        raise too_large(name)
    stream.seek(0)
    magic = stream.read(tarfile.BLOCKSIZE)
    stream.seek(0)
    if magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _open_zip(stream, name)
    if magic.startswith(b"\x1f\x8b"):
        _refuse_large_gzip(stream, size, name)
        chunks = _gunzip(stream, name)
    elif _is_tar(magic):
        return _open_tar(_Seekable(stream), name)
    elif packed := _COMPRESSED.match(magic):
        # Unpacked ahead, so that a bomb is refused before any cleaning is done.
        chunks = _Seekable.holding(_unpacked(stream, str(packed.lastgroup), name)).chunks()
    else:
        chunks = iter(lambda: stream.read(BLOCK_BYTES), b"")
    first = next(chunks, b"")
    if _is_tar(first):
        return _open_tar(_Seekable.holding(chain([first], chunks)), name)
    _require_text(first, name)
    return [RawLog(None, chain([first], chunks))]


def _require_text(first: bytes, name: str) -> None:
    if not first:
        raise BadInput(f"{name} is empty: check that the job's output was saved.")
    for magic, kind in _OTHER_ARCHIVES.items():
        if first.startswith(magic):
            raise BadInput(f"{name} is a binary {kind} archive: unpack it and pass the log inside.")
    if is_binary(first):
        raise BadInput(f"{name} is a binary file, not a log: pass text (UTF-8, or UTF-16 with a byte-order mark).")


def is_binary(start: bytes) -> bool:
    """Whether a file's start is binary. A legacy encoding, or a few stray control bytes, is still text."""
    if start.startswith(_UTF16_MARKS):
        return False
    # A file that was truncated while being written to starts with a run of NULs.
    sample = (start.lstrip(b"\0") or start)[:_SAMPLE_BYTES]
    controls = len(sample) - len(sample.translate(None, _CONTROLS_NOT_IN_TEXT))
    invalid = sample.decode(errors="replace").count("\ufffd")
    return controls > 0.03 * len(sample) and controls + invalid > 0.3 * len(sample)


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise BadInput(f"{name} is truncated: download it again.") from None
    except (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, OSError, ValueError, zlib.error):
        raise BadInput(f"{name} is a corrupt or truncated archive: download it again.") from None
    except RuntimeError:
        raise _not_unpacked(name) from None


def _not_unpacked(name: str) -> BadInput:
    return BadInput(f"{name} is encrypted or compressed in an unusual way: unpack it and pass the log.")


def _gunzip(stream: BinaryIO, name: str) -> Iterator[bytes]:
    stream.seek(0)
    with _unpacking(name), gzip.GzipFile(fileobj=stream, mode="rb") as unpacked:
        while chunk := unpacked.read(BLOCK_BYTES):
            yield chunk
            if unpacked.tell() > limits.MAX_LOG_BYTES:
                raise too_large(name)


def _refuse_large_gzip(stream: BinaryIO, size: int, name: str) -> None:
    """Refuses before any cleaning is done.

    The size in the trailer is noise if the file is truncated, wraps at 4 GB and counts only the last member. So it
    is believed only when the start of the file unpacks at a rate that agrees, and otherwise the bytes are counted.
    """
    stream.seek(max(size - 4, 0))
    declared = int.from_bytes(stream.read(4), "little")
    stream.seek(0)
    start = stream.read(_SAMPLE_BYTES)
    unpacker = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
    with _unpacking(name):
        unpacked = len(unpacker.decompress(start, 8 * BLOCK_BYTES))
    used = len(start) - len(unpacker.unused_data or unpacker.unconsumed_tail)
    if size * unpacked > used * limits.MAX_LOG_BYTES // 2:
        if declared > limits.MAX_LOG_BYTES:
            raise too_large(name)
        for _ in _gunzip(stream, name):
            pass


def _unpacked(stream: BinaryIO, kind: str, name: str) -> Iterator[bytes]:
    """Decompress a stream that declares no reliable size, and refuse it if its ratio is that of a bomb."""
    total = 0
    stream.seek(0)
    with _unpacking(name):
        for chunk in _decompressed(stream, kind):
            total += len(chunk)
            if total > limits.MAX_LOG_BYTES:
                raise too_large(name)
            if total > max(_ANY_RATIO_BYTES, stream.tell() * _MOST_RATIO):
                raise BadInput(
                    f"{name} unpacks to over {_MOST_RATIO:,} times its size: if it is a log, unpack it and pass that."
                )
            yield chunk


def _decompressed(stream: BinaryIO, kind: str) -> Iterator[bytes]:
    if kind != "zstd":
        with lzma.LZMAFile(stream) if kind == "xz" else bz2.BZ2File(stream) as unpacked:
            yield from iter(lambda: unpacked.read(BLOCK_BYTES), b"")
        return
    import zstandard

    # The library's stream reader takes a truncated file for a whole one. Small feeds bound what each call gives.
    unpacker = zstandard.ZstdDecompressor()
    frame, rest = unpacker.decompressobj(), b""
    while packed := rest or stream.read(_ZSTD_FEED_BYTES):
        frame = unpacker.decompressobj() if frame.eof else frame
        try:
            yield frame.decompress(packed)
        except zstandard.ZstdError as error:
            raise ValueError from error
        rest = frame.unused_data
    if not frame.eof:
        raise EOFError


class _Seekable:
    """A file to read at any place, in pieces no larger than a block: tarfile reads whatever a header declares."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.seek, self.tell = stream.seek, stream.tell

    @classmethod
    def holding(cls, chunks: Iterator[bytes]) -> "_Seekable":
        spool = TemporaryFile()  # noqa: SIM115
        made = cls(spool)
        weakref.finalize(made, spool.close)
        spool.writelines(chunks)
        return made

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 2 * BLOCK_BYTES:
            raise ValueError
        return self._stream.read(size)

    def chunks(self) -> Iterator[bytes]:
        self.seek(0)
        while chunk := self.read(BLOCK_BYTES):
            yield chunk


def _is_tar(start: bytes) -> bool:
    return start[257:265] in (b"ustar\x0000", b"ustar  \0")


def _open_tar(source: _Seekable, name: str) -> list[RawLog]:
    def chunks(file: tarfile.TarInfo, chunk_bytes: int) -> Iterator[bytes]:
        with _unpacking(name):
            if member := archive.extractfile(file):
                yield from iter(lambda: member.read(chunk_bytes), b"")

    source.seek(0)
    with _unpacking(name):
        archive = tarfile.TarFile(fileobj=cast("BinaryIO", source))
        files = list(islice(archive, MOST_FILES + 1))
    if len(files) > MOST_FILES:
        raise too_many_files(name)
    return logs_among([Member(file.name, file.size, partial(chunks, file)) for file in files if file.isfile()], name)


def _open_zip(stream: BinaryIO, name: str) -> list[RawLog]:
    def chunks(file: zipfile.ZipInfo, chunk_bytes: int) -> Iterator[bytes]:
        if file.compress_type not in _BOUNDED_METHODS:
            raise _not_unpacked(name)
        with _unpacking(name), archive.open(file) as member:
            yield from iter(lambda: member.read(chunk_bytes), b"")

    with _unpacking(name):
        archive = zipfile.ZipFile(stream)
    # The sizes can be trusted: zipfile never gives more than a member declares.
    return logs_among([Member(file.filename, file.file_size, partial(chunks, file)) for file in archive.filelist], name)


def too_many_files(name: str) -> BadInput:
    return BadInput(f"{name} holds over {MOST_FILES:,} files: pass only the failed job's log.")


def logs_among(members: list[Member], name: str) -> list[RawLog]:
    """One log for each job that the files of an archive or a folder hold."""
    jobs = files_by_job(members, name)
    if sum(file.size for _, files in jobs for file in files) > limits.MAX_LOG_BYTES:
        raise too_large(name)
    logs = [RawLog(job, _in_turn(files)) for job, files in jobs if not is_binary(_start_of(files))]
    if not logs:
        raise BadInput(f"{name} holds only empty or binary files: pass the zip of a run's logs, or one log.")
    return logs


def _start_of(files: list[Member]) -> bytes:
    return next(_in_turn(files, _SAMPLE_BYTES), b"")


def _in_turn(files: list[Member], chunk_bytes: int = BLOCK_BYTES) -> Iterator[bytes]:
    between = b""
    for file in files:
        if between:
            yield between
        for chunk in file.chunks(chunk_bytes):
            between = b"" if chunk.endswith(b"\n") else b"\n"
            yield chunk
