"""The workloads as Polars queries: peer_polars.py QUERY INPUT OUTPUT."""

from pathlib import Path

import polars as pl
from peer import LINE, PREFIXES, files, main, part_file

KEY = pl.col("key")


class Polars:
    def __init__(self, source: Path, output: Path) -> None:
        self.source, self.output = source, output

    def table(self, separator: str = "\t", **schema: type[pl.DataType]) -> pl.LazyFrame:
        source = files(self.source)
        return pl.scan_csv(source, schema=schema, separator=separator, has_header=False, quote_char=None)

    def write(self, *parts: pl.LazyFrame) -> None:
        for number, rows in enumerate(parts):
            path = part_file(self.output, number)
            rows.sink_csv(path, include_header=False, separator="\t", quote_style="never")

    @staticmethod
    def sorted_parts(groups: pl.LazyFrame, part: pl.Expr, parts: int) -> list[pl.LazyFrame]:
        grouped = groups.with_columns(part=part).collect(engine="streaming").lazy()
        return [grouped.filter(part=number).drop("part").sort(KEY) for number in range(parts)]

    def phone_split(self) -> None:
        line = pl.col("line")
        number = line.str.splitn("\t", 2).struct[0]
        firsts = self.table(LINE, line=pl.String).group_by(key=number).agg(line.first())
        part = KEY.str.head(3).replace_strict(PREFIXES, range(4), default=4)
        self.write(
            *(rows.select(line).with_row_index(offset=1) for rows in self.sorted_parts(firsts, part, 5))
        )

    def phone_traffic(self) -> None:
        calls = self.table(key=pl.Int64, address=pl.String, up=pl.Int64, down=pl.Int64, status=pl.Int32)
        sums = calls.group_by(KEY).agg(pl.sum("up", "down")).with_columns(total=pl.col("up") + pl.col("down"))
        part = (KEY // 100_000_000).replace_strict(list(map(int, PREFIXES)), range(4), default=4)
        self.write(*self.sorted_parts(sums, part, 5))

    def word_parity(self) -> None:
        words = self.table(LINE, key=pl.String).select(KEY.str.split(" ")).explode("key")
        is_odd = KEY.str.head(1).is_in([chr(code) for code in range(128) if code & 1])
        self.write(*self.sorted_parts(words.group_by(KEY).len(), is_odd.cast(pl.UInt8), 2))

    def sort(self) -> None:
        self.write(self.table(key=pl.String, value=pl.String).sort(KEY))


if __name__ == "__main__":
    main(Polars)
