"""Reduces an output folder to checksums, by which two programs' outputs are compared."""

import json
import re
import subprocess
import zlib
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum
from pathlib import Path

# For each partition: its bytes, and their checksum.
Digest = dict[str, tuple[int, int]]

NUMBER_AND_KEY = re.compile(rb"^(\S*\t\S*).*", re.MULTILINE)
NUMBER = re.compile(rb"[0-9]+(?:\.[0-9]+)?")
SIXTH_FIELD = re.compile(rb"^(?:[^,]*,){5}([^,]*)", re.MULTILINE)


class Match(Enum):
    """What a peer's output must share with Partita's."""

    EXACT = "the bytes of each partition"
    JOINED = "the bytes of all partitions, end to end"
    ANY_ORDER = "the lines of each partition, in any order"
    PRICES = "the sixth field of each line, in order, and the lines without quotes, in any order"
    ROUNDED = "the lines of each partition, in any order, with numbers rounded to eight digits"
    ROWS = "the rows of each folder, in any order"
    NUMBERED_KEYS = "the row number and key of each line of each partition"
    TABLE = "their columns, types and codec, and the rows of each folder, in any order"
    TABLE_IN_PARTS = "their columns, types and codec, and the rows of each file, in any order"
    TABLE_BY_PART = "their columns, types, codec and rows, in the order of l_partkey"
    TOTALS = "their columns, codec and rows, in any order, with numbers of any type to six places"
    TOTALS_BY_REVENUE = "their columns, codec and rows, in the order of revenue, with numbers of any type"


TABLES = (Match.TABLE, Match.TABLE_IN_PARTS, Match.TABLE_BY_PART, Match.TOTALS, Match.TOTALS_BY_REVENUE)


def partition_of(path: Path) -> str:
    """`3` for `part-r-00003`, and `a` for a file in the folder `a` or `key=a`."""
    return path.parent.name.rpartition("=")[2] or str(int(path.stem.rpartition("-")[2]))


def whole_lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while piece := file.read(1 << 18):
            yield piece + file.readline()


def printed_by(python: Path, script: str, *args: str | Path) -> Digest:
    printed = subprocess.check_output([python, Path(__file__).with_name(script), *args])
    return {name: (count, checksum) for name, (count, checksum) in json.loads(printed).items()}


def digest(folder: Path, match: Match, python: Path) -> Digest:
    """Partitions with no lines, and names that start with `_` or `.`, do not count. `python` has DuckDB."""
    if match is Match.ROWS:
        return printed_by(python, "folder_rows.py", folder)
    if match in TABLES:
        return printed_by(python, "table_rows.py", folder, match.name)
    found: Digest = defaultdict(lambda: (0, 0))
    for path in sorted(folder.rglob("[!_.]*")):
        if path.is_dir():
            continue
        partition = "all" if match is Match.JOINED else partition_of(path.relative_to(folder))
        for text in whole_lines(path):
            size, checksum = found[partition]
            if match is Match.NUMBERED_KEYS:
                text = b"\n".join(NUMBER_AND_KEY.findall(text)) + b"\n"
            if match is Match.PRICES:
                # Each program quotes other fields, and orders rows of one price in its own way.
                text = text.replace(b'"', b"")
                found["prices"] = (0, zlib.crc32(b"".join(SIXTH_FIELD.findall(text)), found["prices"][1]))
            if match is Match.ROUNDED:
                text = NUMBER.sub(lambda number: b"%.7e" % float(number[0]), text)
            if match in (Match.ANY_ORDER, Match.PRICES, Match.ROUNDED):
                checksum += sum(map(zlib.crc32, text.splitlines()))
            else:
                checksum = zlib.crc32(text, checksum)
            found[partition] = (size + len(text), checksum)
    return dict(found)


def differing(ours: Digest, theirs: Digest) -> list[str]:
    return sorted(name for name in ours.keys() | theirs.keys() if ours.get(name) != theirs.get(name))
