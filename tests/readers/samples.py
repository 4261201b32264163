"""Seeded random Arrow tables, with each type's edge values, and nulls and empties at every level."""

import math
import random
import struct
from decimal import Decimal

import pyarrow as pa
from pyarrow import types

PIECES = [
    '"',
    "\t",
    "\n",
    "\\",
    "\\N",
    ",",
    " ",
    "\0",
    "NA",
    "null",
    "a",
    "12",
    "é",
    "北",
    "😀",
    "\U0010ffff",
]
FLOATS = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, 0.1]
TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
DAY = 86_400
FIRST_DAY, LAST_DAY = -719_162, 2_932_896

SCALARS = {
    "bool": pa.bool_(),
    **{f"i{bits}": pa.type_for_alias(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": pa.type_for_alias(f"uint{bits}") for bits in (8, 16, 32, 64)},
    "f32": pa.float32(),
    "f64": pa.float64(),
    **{f"dec{p}_{s}": pa.decimal128(p, s) for p, s in [(2, 2), (9, 2), (10, 0), (18, 4), (19, 1), (38, 10)]},
    "text": pa.string(),
    "bytes": pa.binary(),
    "fixed": pa.binary(3),
    "date": pa.date32(),
    **{f"local_{unit}": pa.timestamp(unit) for unit in ("ms", "us")},
    **{f"zoned_{unit}": pa.timestamp(unit, "UTC") for unit in ("ms", "us")},
}
NESTED = {
    "list": pa.list_(pa.int32()),
    "lists": pa.list_(pa.list_(pa.string())),
    "struct": pa.struct({"a": pa.float64(), "b c": pa.struct({"d": pa.binary(), "e": pa.date32()})}),
    "map": pa.map_(pa.string(), pa.int64()),
    "deep": pa.list_(
        pa.struct(
            {
                "prices": pa.map_(pa.int32(), pa.list_(pa.decimal128(20, 3))),
                "at": pa.timestamp("us", "UTC"),
                "flags": pa.list_(pa.bool_()),
            }
        )
    ),
}
FEW = {name: (SCALARS | NESTED)[name] for name in ("bool", "i32", "f64", "text", "deep")}
# Spark refuses these types, whoever wrote the file, or takes them for others.
BEYOND_SPARK = {
    "local_ns": pa.timestamp("ns"),
    "zoned_ns": pa.timestamp("ns", "UTC"),
    "time_ms": pa.time32("ms"),
    "time_us": pa.time64("us"),
    "time_ns": pa.time64("ns"),
    "uuid": pa.uuid(),
    "f16": pa.float16(),
    "nothing": pa.null(),
}


def between(chance, low, high):
    """Favours the ends and the numbers near zero, where encodings and statistics go wrong."""
    near_zero = max(low, min(high, chance.randint(-2, 2)))
    return chance.choices([low, high, near_zero, chance.randint(low, high)], [1, 1, 3, 10])[0]


def scalar(chance, kind):
    if types.is_boolean(kind):
        return chance.random() < 0.5
    if types.is_integer(kind):
        low = -(2 ** (kind.bit_width - 1)) if types.is_signed_integer(kind) else 0
        return between(chance, low, low + 2**kind.bit_width - 1)
    if types.is_floating(kind):
        (anything,) = struct.unpack(
            {2: "e", 4: "f", 8: "d"}[kind.byte_width], chance.randbytes(kind.byte_width)
        )
        return chance.choice(FLOATS) if chance.random() < 0.3 else anything
    if types.is_decimal(kind):
        largest = 10**kind.precision - 1
        return Decimal(f"{between(chance, -largest, largest)}e-{kind.scale}")
    if types.is_string(kind):
        return "".join(chance.choices(PIECES, k=chance.choice([0, 1, 1, 3, 60])))
    if types.is_binary(kind):
        return chance.choice([b"", b"\\x41", b"\xff" * 80, chance.randbytes(chance.randint(1, 9))])
    if types.is_fixed_size_binary(kind) or kind == pa.uuid():
        return chance.randbytes(kind.byte_width)
    if types.is_date(kind):
        return between(chance, FIRST_DAY, LAST_DAY)
    if types.is_time(kind):
        return between(chance, 0, DAY * TICKS[kind.unit] - 1)
    if types.is_timestamp(kind):
        if kind.unit == "ns":
            return between(chance, -9 * 10**18, 9 * 10**18)
        day = DAY * TICKS[kind.unit]
        return between(chance, FIRST_DAY * day, (LAST_DAY + 1) * day - 1)
    raise TypeError(f"no random values of {kind}")


def value(chance, kind, nullable=True):
    if types.is_null(kind) or (nullable and chance.random() < 0.15):
        return None
    if types.is_struct(kind):
        return {field.name: value(chance, field.type, field.nullable) for field in kind}
    if types.is_map(kind):
        keys = dict.fromkeys(scalar(chance, kind.key_type) for _ in range(chance.randint(0, 3)))
        return [(key, value(chance, kind.item_type)) for key in keys]
    if types.is_list(kind):
        element = kind.value_field
        return [value(chance, element.type, element.nullable) for _ in range(chance.randint(0, 3))]
    return scalar(chance, kind)


def random_table(seed, kinds, rows=300):
    """The first column, `id`, numbers the rows, so that they can be compared in any order."""
    columns = {"id": pa.array(range(rows), pa.int64())}
    for name, kind in kinds.items():
        chance = random.Random(f"{seed} {name}")
        columns[name] = pa.array([value(chance, kind) for _ in range(rows)], kind)
    return pa.table(columns)
