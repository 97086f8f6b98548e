"""Sealing items with the run's key, so that nobody without it can read, forge or repeat one.

An item is its sender's random name, its number, and its content under AES-256-GCM. Each sender has
a key of its own for each table, and the number is the nonce. The run's key is replaced whenever the
replay server starts, so no item outlives its server.
"""

import secrets
import struct
from collections import defaultdict
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

_HEADER = struct.Struct(">16sQ")


class BadItem(Exception):
    """An item that no node of this run has put there."""


class Stamp(NamedTuple):
    """What tells an item from all others of its table."""

    sender: bytes
    number: int


def derived_key(key: bytes, purpose: bytes) -> bytes:
    """Derives a key for one purpose, which tells nothing of the run's `key` or of any other."""
    return HKDF(SHA256(), 32, salt=None, info=purpose).derive(key)


class Seals:
    """Seals the items of one process, and opens those of all."""

    def __init__(self, key: bytes) -> None:
        self._key, self._name = key, secrets.token_bytes(16)
        self._numbers: dict[str, int] = defaultdict(int)  # of the last item for each table
        self._ciphers: dict[tuple[str, bytes], AESGCM] = {}

    def seal(self, table: str, content: bytes, least_number: int = 0) -> bytes:
        number = self._numbers[table] = max(self._numbers[table] + 1, least_number)
        cipher = self._ciphers[table, self._name] = self._cipher(table, self._name)
        return _HEADER.pack(self._name, number) + cipher.encrypt(_nonce(number), content, None)

    def open(self, table: str, item: bytes) -> tuple[Stamp, bytes]:
        """Raises `BadItem` unless the item was sealed with this key, and for this table."""
        try:
            stamp = Stamp(*_HEADER.unpack_from(item))
            cipher = self._cipher(table, stamp.sender)
            content = cipher.decrypt(_nonce(stamp.number), memoryview(item)[_HEADER.size :], None)
        except (InvalidTag, struct.error):
            raise BadItem("it was not sealed with this run's key") from None
        self._ciphers[table, stamp.sender] = cipher
        return stamp, content

    def _cipher(self, table: str, sender: bytes) -> AESGCM:
        known = self._ciphers.get((table, sender))
        return known or AESGCM(derived_key(self._key, b"item" + sender + table.encode()))


class Receipts:
    """Remembers what a reader has had from one sender through one table, to recognise a copy."""

    def __init__(self) -> None:
        self._newest = 0
        self._seen: dict[int, tuple[int, int]] = {}  # by number: Reverb's key, and times sampled

    def admit(self, number: int, key: int, times_sampled: int, window: int) -> bool:
        """Returns whether the item is new, and raises `BadItem` for a copy.

        A table may hand out the same entry again, and a sender's last `window` in any order.
        """
        seen = self._seen.get(number)
        is_copy = seen is not None and (key != seen[0] or times_sampled <= seen[1])
        if is_copy or number <= self._newest - window:
            raise BadItem("it repeats an earlier item")
        self._newest, self._seen[number] = max(self._newest, number), (key, times_sampled)
        if len(self._seen) > 2 * window:
            self._seen = {n: x for n, x in self._seen.items() if n > self._newest - window}
        return seen is None


def _nonce(number: int) -> bytes:
    return number.to_bytes(12, "big")
