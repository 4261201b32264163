"""The type of each flag. Only type checkers read these: any keyword is passed on, and the command judges it."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Protocol, TypedDict


class Frame(Protocol):
    """A table in memory, or a stream of rows: one from Polars, pandas, pyarrow or DuckDB."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Path = str | os.PathLike[str]
Texts = str | Sequence[str]
Size = str | int
Options = Mapping[str, Any] | Texts
Component = str | Callable[..., Any]


class CommonFlags(TypedDict, total=False):
    quiet: bool
    verbose: bool
    debug: bool
    report: Path


class ExecutionFlags(CommonFlags, total=False):
    plugins: Path | Callable[..., Any] | Sequence[Path | Callable[..., Any]]
    set: Options
    threads: int
    memory: Size
    temp: Path
    no_combine: bool
    spark: str
    spark_conf: Texts
    spark_task_size: Size


class JobFlags(ExecutionFlags, total=False):
    reducers: int | str
    overwrite: bool
    append: bool
    batch: str
    replace_partitions: bool
    upsert: Texts


class RunFlags(JobFlags, total=False):
    input: Path | Iterable[Path] | Frame
    output: Path


class LayoutFlags(TypedDict, total=False):
    where: str
    order_by: Texts
    cluster_by: Texts
    max_rows: int
    max_size: Size


class TableFlags(TypedDict, total=False):
    type: Mapping[str, str] | Texts
    check: bool


class SplitFlags(JobFlags, LayoutFlags, TableFlags, total=False):
    input_format: str
    input_version: int
    rename: Mapping[str, str] | Texts
    no_header: bool
    null: Texts
    encoding: str
    delimiter: str
    skip_lines: int
    column: Texts
    select: Texts
    drop: Texts
    by: Texts
    keep_partition_columns: bool
    bucket_by: Texts
    buckets: int
    bloom: Texts
    row_group_size: int
    mapper: Component
    mapper_with: Options
    format: str
    compress: str
    shards: int
    key: Texts
    partitioner: Component
    with_: Options
    print_job: bool


class DeleteFlags(ExecutionFlags, TableFlags, total=False):
    pass


class CompactFlags(ExecutionFlags, LayoutFlags, TableFlags, total=False):
    pass


class VacuumFlags(CommonFlags, total=False):
    keep: str | timedelta
    check: bool
