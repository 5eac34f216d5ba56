"""Writing results so that they appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from abm.errors import InputError

PathLike = str | os.PathLike[str]


def check_destination(path: PathLike, *, overwrite: bool, owned: Sequence[str] = ()) -> None:
    """Refuse a destination that writing would damage.

    `owned` has glob patterns for the entries that this kind of result folder holds, and is empty
    for a single file. A folder with anything else in it is never replaced.
    """
    path = Path(path)
    if blocker := next((parent for parent in path.parents if parent.is_file()), None):
        raise InputError(f"{blocker} is a file, so nothing can go inside it. Choose another place.")
    if not path.exists():
        return
    if path.is_dir() != bool(owned):
        found = "a folder" if path.is_dir() else "a file"
        raise InputError(f"{path} is {found} that already exists. Choose another name.")
    if path.is_dir():
        entries = sorted(path.iterdir())
        if not entries:
            return
        for entry in entries:
            if not any(entry.match(pattern) for pattern in owned):
                raise InputError(
                    f"{path} holds {entry.name}, which is not part of such a result and would be "
                    "lost. Choose a new or empty folder."
                )
    if not overwrite:
        raise InputError(
            f"{path} already exists. Choose another name, or replace it with --overwrite "
            "(overwrite=True in Python)."
        )


@contextmanager
def atomic(path: PathLike, *, overwrite: bool = False, owned: Sequence[str] = ()) -> Iterator[Path]:
    """Yield a draft to fill, and move it to `path` once the block has ended well.

    The draft is an empty folder if `owned` is given (see `check_destination`), else a file name.
    """
    check_destination(path, overwrite=overwrite, owned=owned)
    final = Path(path).resolve()
    final.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unfinished-", dir=final.parent) as scratch:
        draft = Path(scratch, final.name)
        if owned:
            draft.mkdir()
        yield draft
        check_destination(path, overwrite=overwrite, owned=owned)  # another run may have got there
        if final.is_dir() and final == Path.cwd():
            # Replacing the working folder would strand the user's shell in a deleted one.
            _refill(final, draft)
        elif final.is_dir():
            # No rename replaces a full folder. If we die in between, the old one lies beside it.
            earlier = final.rename(final.with_name(f"{final.name}.replaced-{os.getpid()}"))
            draft.rename(final)
            shutil.rmtree(earlier)
        else:
            draft.replace(final)


def _refill(folder: Path, draft: Path) -> None:
    for entry in folder.iterdir():
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    for entry in draft.iterdir():
        entry.rename(folder / entry.name)
