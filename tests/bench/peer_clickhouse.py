"""The everyday workloads as ClickHouse queries: peer_clickhouse.py QUERY INPUT OUTPUT [NAME]."""

from collections.abc import Callable
from pathlib import Path

import chdb
import tpch
from peer import main, part_file

query: Callable[[str], object] = chdb.query


def quoted(text: object) -> str:
    return "'" + str(text).replace("\\", "\\\\").replace("'", "\\'") + "'"


def table(path: Path, form: str, columns: dict[str, str]) -> str:
    structure = ", ".join(f"{name} {kind}" for name, kind in columns.items())
    return f"file({quoted(path)}, {form}, {quoted(structure)})"


class ClickHouse:
    def __init__(self, source: Path, output: Path, name: str = "") -> None:
        self.source, self.output, self.name = source, output, name
        self.lineitem = table(source, "CSVWithNames", tpch.LINEITEM)

    def write(self, select: str, form: str = "TSV") -> None:
        destination = f"INTO OUTFILE {quoted(part_file(self.output, 0))} FORMAT {form}"
        query(f"{select} {destination} SETTINGS output_format_decimal_trailing_zeros = 1")

    def shared(self) -> None:
        orders = table(self.source.with_name("orders.csv"), "CSVWithNames", tpch.ORDERS)
        select = tpch.QUERIES[self.name].format(lineitem=self.lineitem, orders=orders)
        self.write(select, "CSV" if self.name == "sort-number" else "TSV")

    def json(self) -> None:
        lineitem = table(self.source, "JSONEachRow", tpch.PART_AND_QUANTITY)
        self.write(tpch.QUERIES["many-groups"].format(lineitem=lineitem))

    def log_regex(self) -> None:
        lines = table(self.source, "LineAsString", {"line": "VARCHAR"})
        url = f"extractGroups(line, {quoted(tpch.LOG_PATTERN)})[4]"
        self.write(f"SELECT {url} AS url, count(*) FROM {lines} GROUP BY url")

    def top_3(self) -> None:
        highest = "groupArraySorted(3)(-l_extendedprice)"
        self.write(f"SELECT l_suppkey, -arrayJoin({highest}) FROM {self.lineitem} GROUP BY l_suppkey")


if __name__ == "__main__":
    # The first query loads the engine, which is start-up like an import.
    query("SELECT 1")
    main(ClickHouse)
