"""Prints checksums of a table job's Parquet, in the form of a digest: table_rows.py FOLDER MATCH."""

import json
import sys
from pathlib import Path
from urllib.parse import unquote

import duckdb
from outputs import Digest, Match

SORTED_BY = {Match.TABLE_BY_PART: ["l_partkey"], Match.TOTALS_BY_REVENUE: ["revenue", "o_orderdate"]}
# Folders add no columns here, so a file that keeps its folder's column differs from one that does not.
TABLE = "read_parquet($1, hive_partitioning = false)"


def comparable(name: str, kind: str, match: Match) -> tuple[str, str]:
    """A column's value in SQL, and its type, as far as the programs must agree on them."""
    is_number = kind.endswith(("INT", "INTEGER")) or kind.startswith(("DECIMAL", "DOUBLE"))
    if is_number and match in (Match.TOTALS, Match.TOTALS_BY_REVENUE):
        # Each program has its own types for sums and counts. As text, a double gains no stray digits.
        return f'"{name}"::VARCHAR::DECIMAL(38, 6)', "number"
    return f'"{name}"', kind


def checksums(output: Path, match: Match) -> Digest:
    files = [str(path) for path in sorted(output.rglob("[!_.]*")) if path.is_file()]
    if not files:
        return {}
    described = duckdb.execute(f"DESCRIBE FROM {TABLE}", [files]).fetchall()
    columns = {name: comparable(name, kind, match) for name, kind, *_ in described}
    row = ", ".join(value for value, _ in columns.values())
    place = "filename" if match is Match.TABLE_IN_PARTS else "parse_dirpath(filename)"
    query = f"SELECT {place}, count(*), sum(hash({row})) FROM {TABLE} GROUP BY ALL"
    # The peers escape a space in a folder's name, and Partita, like Hive, does not.
    found: Digest = {
        f"the rows of {unquote(str(Path(folder).relative_to(output)))}/": (count, checksum)
        for folder, count, checksum in duckdb.execute(query, [files]).fetchall()
    }
    if not found:
        return {}
    # These entries say it all by their names, which a failure prints.
    for number, (name, (_, kind)) in enumerate(columns.items(), 1):
        found[f"column {number} as {name} {kind}"] = (0, 0)
    for (codec,) in duckdb.execute(
        "SELECT DISTINCT compression FROM parquet_metadata($1)", [files]
    ).fetchall():
        found[f"the codec {codec}"] = (0, 0)
    if match in SORTED_BY:
        # Rows that tie may come in any order, so only the key is held to its place.
        key = ", ".join(columns[name][0] for name in SORTED_BY[match])
        places = f"SELECT hash(row_number() OVER (), {key}) AS place FROM {TABLE}"
        [found["the order"]] = duckdb.execute(
            f"SELECT count(*), sum(place) FROM ({places})", [files]
        ).fetchall()
    return found


if __name__ == "__main__":
    print(json.dumps(checksums(Path(sys.argv[1]), Match[sys.argv[2]])))
