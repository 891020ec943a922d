"""The data folders that ship with the package, and writes that cannot be left half done."""

import os
import uuid
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Literal

from opsbench.core.errors import OpsbenchError


def shipped(folder: Literal["problems", "baselines", "leaderboard"]) -> Path:
    return Path(str(files("opsbench") / folder)).resolve()


def read_limited(path: Path, limit: int) -> bytes:
    if not path.is_file():
        raise OpsbenchError(f"{path}: there is no such file")
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise OpsbenchError(f"{path}: {error.strerror}") from None
    if len(content) > limit:
        raise OpsbenchError(f"{path}: larger than the limit of {limit:,} bytes")
    return content


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_all(contents: Mapping[Path, bytes]) -> None:
    for path, content in contents.items():
        write_atomically(path, content)
