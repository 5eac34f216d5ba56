"""The bytes of a file, plain or compressed."""

from __future__ import annotations

import bz2
import gzip
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path, PurePath
from typing import Any, BinaryIO

import psutil

from abm.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BLOCK = 2**20
# Reading takes several times a file's unpacked size.
SHARE_OF_MEMORY = 1 / 6
# Pushshift's dumps declare a window of 2 GiB, which is more than zstd allows unasked.
WIDE_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
DECOMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: zstd.open(file, options=WIDE_WINDOW),
}
DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError)
#: What KONECT and Network Repository call the edge list among an archive's files.
EDGE_LIST = re.compile(r"out\..*|.*\.(edges|mtx)")


def require_file(path: Path) -> None:
    """Refuse what is missing, a folder, or a pipe that could keep us waiting."""
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Check the name and the folder.")


def blocks(path: Path) -> Iterator[tuple[bytes, int]]:
    """Yield a file's contents piece by piece, each with how far into the file it ends."""
    require_file(path)
    with path.open("rb") as file:
        decompress = DECOMPRESSORS.get(path.suffix.lower())
        stream = decompress(file) if decompress else file
        unpacked = 0
        try:
            while block := stream.read1(BLOCK):
                unpacked += len(block)
                yield block, file.tell()
        except DAMAGE as error:
            raise InputError(
                f"{path} is cut off or damaged near byte {file.tell():,}, after {unpacked:,} "
                f"unpacked bytes ({error}). Download it again, or if it is not a {path.suffix} "
                "file, rename it."
            ) from error


def unpack(path: Path) -> tuple[bytes, str]:
    """Return the contents of a file, or of an archive's edge list, and its plain name's suffix."""
    pieces, size = [], 0
    for block, _ in blocks(path):
        pieces.append(block)
        _require_room(path, size := size + len(block))
    content, name = b"".join(pieces), PurePath(path.name.lower().replace(".tgz", ".tar"))
    if name.suffix in DECOMPRESSORS:
        name = PurePath(name.stem)
    with _archive_errors(path):
        if name.suffix == ".zip":
            with zipfile.ZipFile(BytesIO(content)) as zipped:
                sizes = {m.filename: m.file_size for m in zipped.infolist() if not m.is_dir()}
                name = PurePath(member := _edge_list_among(path, sizes))
                content = zipped.read(member)
        elif name.suffix == ".tar":
            with tarfile.open(fileobj=BytesIO(content), mode="r:") as tar:
                sizes = {member.name: member.size for member in tar if member.isfile()}
                name = PurePath(member := _edge_list_among(path, sizes))
                content = (tar.extractfile(member) or BytesIO()).read()
    return content, name.suffix.lower()


@contextmanager
def _archive_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*DAMAGE, zipfile.BadZipFile, tarfile.TarError, RuntimeError, ValueError) as error:
        raise InputError(
            f"{path} is cut off, damaged or locked ({error}). Download it again, or unpack it."
        ) from error


def _edge_list_among(path: Path, sizes: dict[str, int]) -> str:
    names = [name for name in sizes if not PurePath(name).name.lower().startswith((".", "readme"))]
    names = [name for name in names if EDGE_LIST.fullmatch(PurePath(name).name)] or names
    if len(names) != 1:
        raise InputError(
            f"{path} holds {', '.join(names[:8]) or 'no data'}. Unpack it and give the edge list."
        )
    _require_room(path, sizes[names[0]])
    return names[0]


def _require_room(path: Path, size: int) -> None:
    if size > 64 * BLOCK and size > (most := psutil.virtual_memory().total * SHARE_OF_MEMORY):
        raise InputError(
            f"{path} unpacks to over {most / 1e9:.1f} GB, the most that this machine's memory "
            "can take. Give a part of it, or use a larger machine."
        )
