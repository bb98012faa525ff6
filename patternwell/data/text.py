"""From a file's bytes to its text."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, Any

from patternwell.data import limits
from patternwell.data.report import Report
from patternwell.errors import InvalidFile, TooLarge

_COMPRESSIONS: dict[bytes, tuple[str, Callable[[IO[bytes]], Any]]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    rb"BZh\d1AY": ("bzip2", bz2.open),
    b"\xfd7zXZ\x00": ("xz", lzma.open),
}
DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def decompressed(data: bytes, report: Report, max_bytes: int = limits.MAX_BYTES) -> bytes:
    for magic, (name, opener) in _COMPRESSIONS.items():
        if re.match(magic, data):
            try:
                data = read_at_most(opener(io.BytesIO(data)), max_bytes)
            except DAMAGE as error:
                raise InvalidFile(f"The {name} file is damaged or cut short: {error}.") from None
            report.note(f"The file was compressed with {name}.")
            break
    _check_bytes(len(data), max_bytes)
    return data


def zip_members(data: bytes, max_bytes: int) -> dict[str, bytes]:
    """The files of an archive, less those that macOS adds."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            files = [
                one
                for one in archive.infolist()
                if not one.is_dir() and not re.search(r"(^|/)(__MACOSX|\.)", one.filename)
            ]
            _check_bytes(sum(one.file_size for one in archive.infolist()), max_bytes)
            return {one.filename: read_at_most(archive.open(one), max_bytes) for one in files}
    except DAMAGE as error:
        raise InvalidFile(f"The zip file cannot be read: {error}.") from None


def _check_bytes(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise TooLarge(f"The file holds more than {max_bytes / 2**20:,.0f} MB once it is decompressed.")


def read_at_most(stream: IO[bytes], max_bytes: int) -> bytes:
    whole = io.BytesIO()
    while block := stream.read(2**22):
        _check_bytes(whole.tell() + len(block), max_bytes)
        whole.write(block)
    return whole.getvalue()


def as_utf8(data: bytes, encoding: str | None, report: Report) -> bytes:
    """The text in UTF-8, with no byte order mark, and with every line ending in a line feed.

    With no `encoding`, it must be UTF-8 already.
    """
    if encoding:
        data = _decode(data, encoding).encode(errors="replace")
    elif not data.isascii():
        _decode(data, "UTF-8")  # only to check it
    if marks := re.match(rb"(?:%b)+" % codecs.BOM_UTF8, data):
        data = data[marks.end() :]
    report.note(f"The text was read as {encoding or 'UTF-8'}.")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data.startswith(b"```") and data.rstrip().endswith(b"\n```"):  # pasted from a chat or a web page
        data = data[data.index(b"\n") : data.rindex(b"```")]
    _check_lines(data)
    return data if data.endswith(b"\n") else data + b"\n"


def _decode(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        line = line_at(data, getattr(error, "start", 0))
        raise InvalidFile(f"Line {line} is not valid {encoding}.", line=line, param="encoding") from None


def line_at(text: bytes, position: int) -> int:
    return text.count(b"\n", 0, position) + 1


def _check_lines(text: bytes) -> None:
    if (position := text.find(b"\0")) >= 0:
        line = line_at(text, position)
        raise InvalidFile(
            f"Line {line} has a NUL byte. The file is not text, or is UTF-16 with no byte order mark: "
            "then set `encoding` to utf-16-le or utf-16-be.",
            line=line,
            param="encoding",
        )
    if text.count(b"\n", 0, 2**16) * (len(text) >> 16) > limits.MAX_ROWS and text.count(b"\n") > 2 * limits.MAX_ROWS:
        raise TooLarge(f"There are more than {2 * limits.MAX_ROWS:,} lines.")
    start = len(text) if text[:64].lstrip().startswith((b"{", b"[")) else 0  # JSON comes on one line
    while len(text) - start > limits.MAX_LINE_BYTES:
        end = text.rfind(b"\n", start, start + limits.MAX_LINE_BYTES + 1)
        if end < 0:
            line = line_at(text, start)
            raise TooLarge(f"Line {line} is longer than {limits.MAX_LINE_BYTES:,} bytes.", line=line)
        start = end + 1
