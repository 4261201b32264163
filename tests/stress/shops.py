#!/usr/bin/env python3
"""Writes a table of sales in many shops, or checks a result that has a folder for each shop.

It is a program of its own because a child's peak resident size starts at its parent's, so
memory.py must not load pyarrow.
"""

import argparse
import os
import random
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from harness import require

SALES_IN_A_SHOP = 1000
HEADER = b"till,sale,price,note\n"


class Sales:
    """Rows of 100 bytes. Shops differ only in their till, which shows a row in the wrong folder."""

    def __init__(self, shops: int, rng: random.Random) -> None:
        self.rng = rng
        self.tills = rng.sample(range(100_000, 1_000_000), shops)
        self.sales = [
            b",%d,%d.25,n%s\n" % (sale, rng.randrange(100, 1000), rng.randbytes(35).hex().encode())
            for sale in rng.sample(range(100_000, 1_000_000), SALES_IN_A_SHOP)
        ]

    def interleaved(self) -> Iterator[bytes]:
        """Every shop has a row before any has its next, so no folder is finished early."""
        yield b"shop," + HEADER
        starts = [b"s%d,%d" % (till, till) for till in self.tills]
        for sale in self.sales:
            turn = self.rng.randrange(len(starts))
            yield sale.join(starts[turn:] + starts[:turn]) + sale

    def of_shop(self, till: int) -> bytes:
        start = b"%d" % till
        return HEADER + start + start.join(self.sales)

    def without_till(self) -> pa.Table:
        rows = (sale.decode().strip(",\n").split(",") for sale in self.sales)
        return pa.Table.from_pylist(
            [{"sale": int(sale), "price": float(price), "note": note} for sale, price, note in rows]
        )


def write(sales: Sales, path: Path) -> None:
    text = path.with_suffix(".csv")
    with text.open("wb") as file:
        file.writelines(sales.interleaved())
    if path != text:
        # Neighbouring rows are so alike that any compression would leave a tiny file.
        plain = {"compression": "none", "use_dictionary": False}
        blocks = pyarrow.csv.open_csv(text, pyarrow.csv.ReadOptions(block_size=16 << 20))
        with pyarrow.parquet.ParquetWriter(path, blocks.schema, **plain) as writer:
            for block in blocks:
                writer.write_batch(block)
        text.unlink()


def check(sales: Sales, out: Path, extension: str) -> None:
    folders = {f"shop=s{till}": till for till in sales.tills}
    odd = set(os.listdir(out)) ^ {*folders, "_SUCCESS", "_manifest.json"}
    require(not odd, f"missing or stray: {sorted(odd)[:10]}")
    shared = sales.without_till()
    for folder, till in folders.items():
        found = list((out / folder).iterdir())
        require([path.suffix for path in found] == [f".{extension}"], f"{folder} has {found}")
        if extension == "csv":
            same = found[0].read_bytes() == sales.of_shop(till)
        else:
            table = pyarrow.parquet.ParquetFile(found[0]).read(use_threads=False)
            same = table.equals(shared.add_column(0, "till", pa.repeat(till, SALES_IN_A_SHOP)))
        require(same, f"{found[0]} has the wrong rows or types")


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("action", choices=["write", "check"])
    flags.add_argument("format", choices=["csv", "parquet"], help="of in.FORMAT, or of the files in out")
    flags.add_argument("--shops", type=int, required=True)
    flags.add_argument("--seed", type=int, required=True)
    args = flags.parse_args()
    sales = Sales(args.shops, random.Random(args.seed))
    if args.action == "write":
        write(sales, Path(f"in.{args.format}"))
    else:
        check(sales, Path("out"), args.format)


if __name__ == "__main__":
    main()
