"""The workloads as DuckDB queries: peer_duckdb.py QUERY INPUT OUTPUT [MEMORY [NAME [FORMAT]]]."""

import resource
from pathlib import Path

import duckdb
import tpch
from peer import LINE, PREFIXES, files, main, part_file


class DuckDB:
    PLAIN = "FORMAT csv, HEADER false, DELIMITER '\t', QUOTE ''"

    def __init__(self, source: Path, output: Path, memory: str = "", name: str = "", kind: str = "") -> None:
        self.source, self.output, self.name, self.kind = source, output, name, kind
        self.sql = duckdb.connect(config={"temp_directory": f"{output}/_spills"}).execute
        self.sql("SET enable_progress_bar = false")
        if memory:
            self.sql(f"SET memory_limit = '{memory}'")

    @staticmethod
    def quoted(path: object) -> str:
        return "'" + str(path).replace("'", "''") + "'"

    def table(self, separator: str = "\t", **columns: str) -> str:
        dialect = f"delim = '{separator}', quote = '', escape = '', header = false, auto_detect = false"
        return f"read_csv({self.quoted(files(self.source))}, columns = {columns}, {dialect})"

    def write(self, select: str, number: int = 0) -> None:
        self.sql(f"COPY ({select}) TO {self.quoted(part_file(self.output, number))} ({self.PLAIN})")

    def write_parts(self, groups: str, part: str, parts: int, select: str) -> None:
        """Runs `select` on each partition of `groups`, in key order."""
        self.sql(f"CREATE TABLE grouped AS SELECT *, {part} AS part FROM ({groups})")
        for number in range(parts):
            rows = f"SELECT * FROM grouped WHERE part = {number} ORDER BY key"
            self.write(f"SELECT {select} FROM ({rows})", number)

    def write_folders(self, select: str, column: str, options: str = PLAIN) -> None:
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self.sql(f"SET partitioned_write_max_open_files = {min(5000, most_files - 64)}")
        self.sql("SET preserve_insertion_order = false")
        options = f"{options}, PARTITION_BY ({column}), OVERWRITE_OR_IGNORE"
        self.sql(f"COPY ({select}) TO {self.quoted(self.output)} ({options})")

    def phone_split(self) -> None:
        lines = self.table(LINE, line="VARCHAR")
        groups = f"SELECT split_part(line, '\t', 1) AS key, any_value(line) AS line FROM {lines} GROUP BY key"
        part = f"coalesce(list_position({PREFIXES}, key[:3]) - 1, 4)"
        self.write_parts(groups, part, 5, "row_number() OVER (), line")

    def call_sums(self) -> str:
        calls = self.table(key="BIGINT", address="VARCHAR", up="INTEGER", down="INTEGER", status="INTEGER")
        return f"SELECT key, sum(up)::BIGINT AS up, sum(down)::BIGINT AS down FROM {calls} GROUP BY key"

    def phone_traffic(self, select: str = "key, up, down, up + down") -> None:
        part = f"coalesce(list_position([{', '.join(PREFIXES)}], key // 100000000) - 1, 4)"
        self.write_parts(self.call_sums(), part, 5, select)

    def phone_sums(self) -> None:
        self.phone_traffic("key, up, down")

    def word_parity(self) -> None:
        words = f"SELECT unnest(string_split(line, ' ')) AS key FROM {self.table(LINE, line='VARCHAR')}"
        groups = f"SELECT key, count(*) AS count FROM ({words}) GROUP BY key"
        self.write_parts(groups, "ascii(key) & 1", 2, "key, count")

    def sort(self) -> None:
        self.write(f"FROM {self.table(key='VARCHAR', value='VARCHAR')} ORDER BY key")

    def sum(self) -> None:
        amounts = self.table(key="VARCHAR", amount="INTEGER")
        self.write(f"SELECT key, sum(amount)::BIGINT FROM {amounts} GROUP BY key ORDER BY key")

    def many_reducers(self) -> None:
        amounts = self.table(key="INTEGER", amount="INTEGER")
        self.write_folders(
            f"SELECT key, sum(amount)::BIGINT, key % 1000 AS part FROM {amounts} GROUP BY key", "part"
        )

    def by_key(self) -> None:
        self.write_folders(f"FROM {self.table(key='VARCHAR', value='VARCHAR')}", "key")

    def csv(self) -> None:
        texts = dict.fromkeys(["customer", "item", "note"], "VARCHAR")
        columns = {"order": "BIGINT", **texts, "price": "DECIMAL(9, 2)"}
        dialect = """delim = ',', quote = '"', escape = '"', header = true, auto_detect = false"""
        orders = f"read_csv({self.quoted(self.source)}, columns = {columns}, {dialect})"
        self.write(f"SELECT customer, sum(price) FROM {orders} GROUP BY customer ORDER BY customer")

    def tpch_table(self, path: Path, columns: dict[str, str]) -> str:
        dialect = """delim = ',', quote = '"', escape = '"', header = true, auto_detect = false"""
        return f"read_csv({self.quoted(path)}, columns = {columns}, {dialect})"

    def shared(self) -> None:
        lineitem = self.tpch_table(self.source, tpch.LINEITEM)
        orders = self.tpch_table(self.source.with_name("orders.csv"), tpch.ORDERS)
        select = tpch.QUERIES[self.name].format(lineitem=lineitem, orders=orders)
        if self.name == "sort-number":
            self.sql(
                f"COPY ({select}) TO {self.quoted(part_file(self.output, 0))} (FORMAT csv, HEADER false)"
            )
        else:
            self.sql("SET preserve_insertion_order = false")
            self.write(select)

    def split(self) -> None:
        is_csv = self.source.suffix == ".csv"
        table = self.tpch_table(self.source, tpch.DATASET) if is_csv else self.quoted(self.source)
        codec = ", COMPRESSION zstd" if self.kind == "parquet" else ""
        self.write_folders(f"FROM {table}", self.name, f"FORMAT {self.kind}{codec}")

    def json(self) -> None:
        lineitem = f"read_ndjson({self.quoted(self.source)}, columns = {tpch.PART_AND_QUANTITY})"
        self.write(tpch.QUERIES["many-groups"].format(lineitem=lineitem))

    def log_regex(self) -> None:
        url = f"regexp_extract(line, {self.quoted(tpch.LOG_PATTERN)}, 4)"
        self.write(f"SELECT {url}, count(*) FROM {self.table(LINE, line='VARCHAR')} GROUP BY ALL")

    def top_3(self) -> None:
        lineitem = self.tpch_table(self.source, tpch.LINEITEM)
        self.write(f"SELECT l_suppkey, unnest(max(l_extendedprice, 3)) FROM {lineitem} GROUP BY l_suppkey")


if __name__ == "__main__":
    main(DuckDB)
