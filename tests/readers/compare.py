"""Exact comparison of Arrow tables, blind only to how Arrow lays a value out in memory."""

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import types
from samples import TICKS


def is_list(kind):
    return types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)


def plain(cell):
    """Times become counts, as Python's own have no nanoseconds. Floats become text, to tell -0 and NaN."""
    kind = cell.type
    if not cell.is_valid:
        return None
    if kind == pa.bool8():
        return plain(pa.scalar(cell.as_py()))
    if types.is_dictionary(kind) or isinstance(kind, pa.BaseExtensionType):
        return plain(cell.value)
    if types.is_struct(kind):
        return {name: plain(member) for name, member in cell.items()}
    if types.is_map(kind) or is_list(kind):
        return [plain(element) for element in cell.values]
    if types.is_timestamp(kind):
        return ("instant" if kind.tz else "local", cell.value * (10**9 // TICKS[kind.unit]))
    if types.is_time(kind):
        return ("time", cell.value * (10**9 // TICKS[kind.unit]))
    if types.is_date(kind):
        return ("date", cell.value)
    if types.is_floating(kind) or types.is_boolean(kind):
        return (repr(cell.as_py()),)
    return cell.as_py()


def same(what, found, expected):
    assert found == expected, f"{what}: found {found!r:.400}, expected {expected!r:.400}"


def same_rows(what, found, expected):
    """Rows are matched by `id`, and columns by name."""
    same(f"{what}, columns", sorted(found.column_names), sorted(expected.column_names))
    same(f"{what}, rows", found.num_rows, expected.num_rows)
    faults = []
    orders = [
        sorted(range(len(table)), key=table["id"].to_pylist().__getitem__) for table in (found, expected)
    ]
    for name in expected.column_names:
        cells = [[plain(cell) for cell in table[name]] for table in (found, expected)]
        for row, (i, j) in enumerate(zip(*orders, strict=True)):
            if cells[0][i] != cells[1][j]:
                faults.append(
                    f"`{name}`, row {row}: found {cells[0][i]!r:.300}, expected {cells[1][j]!r:.300}"
                )
                break
    assert not faults, f"{what}: " + "\n".join(faults)


def parquet_files(folder):
    files = sorted(folder.rglob("*.parquet"))
    assert files, f"{folder} has no Parquet file"
    return files


def parquet_types(file):
    """Each leaf's type and depth in lists. A decimal may move between the physical types that can hold it."""
    leaves = []
    for leaf in pq.ParquetFile(file).schema:
        logical = str(leaf.logical_type)
        # These annotations only repeat the physical type.
        if logical in ("Int(bitWidth=32, isSigned=true)", "Int(bitWidth=64, isSigned=true)"):
            logical = "None"
        physical = None if logical.startswith("Decimal") else (leaf.physical_type, leaf.length)
        # pyarrow adds notes on where a timestamp's annotation came from.
        logical = logical.split(", is_from_converted_type")[0]
        leaves.append((leaf.path.split(".")[0], physical, logical, leaf.max_repetition_level))
    return leaves


def same_types(folder, source):
    for file in parquet_files(folder):
        for found, expected in zip(parquet_types(file), parquet_types(source), strict=True):
            same(f"a type in {file.name}", found, expected)


def column_chunks(file):
    footer = pq.read_metadata(file)
    groups = [footer.row_group(index) for index in range(footer.num_row_groups)]
    return [group.column(index) for group in groups for index in range(group.num_columns)]
