"""The outbox's file: a line for each event, and a line for each acknowledgement."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from pathlib import Path


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = _open(path)
        self.size = os.fstat(self._file).st_size

    def unacknowledged(self) -> dict[str, bytes]:
        """The events' lines by id, in order."""
        events: dict[str, bytes] = {}
        for line in self._path.read_bytes().split(b"\n"):
            try:
                match json.loads(line):
                    case {"done": str(id)}:
                        events.pop(id, None)
                    case {"event_id": str(id)}:
                        events.setdefault(id, line)
            except ValueError:
                # A crash tore it, so its publisher was never told that it was sent.
                continue
        return events

    def append(self, lines: bytes) -> None:
        try:
            _write(self._file, lines)
        except OSError:
            # Half a line would spoil the next one too.
            os.ftruncate(self._file, self.size)
            raise
        self.size += len(lines)

    def replace(self, lines: Iterable[bytes]) -> None:
        if text := b"".join(line + b"\n" for line in lines):
            draft = self._path.with_suffix(".new")
            file = _open(draft, os.O_TRUNC)
            try:
                _write(file, text)
                draft.replace(self._path)
                file, self._file = self._file, file
            finally:
                os.close(file)
        else:
            os.ftruncate(self._file, 0)
        self.size = len(text)

    def close(self) -> None:
        os.close(self._file)


def _open(path: Path, flags: int = 0) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | flags, 0o600)


def _write(file: int, data: bytes) -> None:
    while data:
        data = data[os.write(file, data) :]
