"""Has DuckDB read Partita's CSV and JSON Lines, and holds them to the random rows that went in."""

import csv
import json
import random
from collections import Counter
from functools import partial

import duckdb

PIECES = [
    '"',
    "'",
    "\t",
    "\n",
    "\r\n",
    "\\",
    "\\t",
    ",",
    ";",
    " ",
    "NA",
    "null",
    "a",
    "é",
    "北",
    "😀",
    "\u2028",
]
COLUMNS = {"k": "VARCHAR", "text": "VARCHAR", "n": "BIGINT"}


def random_rows(chance, has_empty_strings):
    def text(longest):
        made = "".join(chance.choices(PIECES, k=chance.randint(0, longest)))
        return None if chance.random() < 0.1 or not (made or has_empty_strings) else made

    def number():
        return None if chance.random() < 0.1 else chance.randint(-(10**12), 10**12)

    rows = [(text(2), text(40), number()) for _ in range(3000)]
    return [row for row in rows if row != (None, None, None)]


def write_input(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        if path.suffix == ".csv":
            csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([COLUMNS, *rows])
        else:
            file.writelines(json.dumps(dict(zip(COLUMNS, row, strict=True))) + "\n" for row in rows)


def read_back(folder, output_format):
    if output_format == "csv":
        # A quoted empty field is how Partita writes the empty string.
        source = "read_csv($1, columns = $2, header = true, auto_detect = false, allow_quoted_nulls = false)"
    else:
        source = "read_json($1, columns = $2, format = 'newline_delimited')"
    return duckdb.execute(f"FROM {source}", [f"{folder}/part-*", COLUMNS]).fetchall()


def check(input_format, output_format, case):
    rows = random_rows(random.Random(input_format + output_format), input_format == "jsonl")
    write_input(case.folder / f"in.{input_format}", rows)
    is_csv = input_format == "csv"
    job = f"""
        reducers = 3
        input = {{ paths = "in.{input_format}", split_size = 5000, header = {json.dumps(is_csv)} }}
        mapper.use = "std.{"csv" if is_csv else "json"}"
        mapper.with = {{ key = ["k"], value = ["text", "n:number"] }}
        output = {{ path = "out", format = "{output_format}", compress = "gzip" }}
    """
    (case.folder / "job.toml").write_text(job)
    case.partita("run", case.folder / "job.toml")
    found = read_back(case.folder / "out", output_format)
    assert Counter(found) == Counter(rows), list(Counter(rows) - Counter(found))[:3]


def checks():
    for input_format in ("csv", "jsonl"):
        for output_format in ("csv", "jsonl"):
            yield f"{input_format} to {output_format}", partial(check, input_format, output_format)
