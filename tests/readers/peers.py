"""The other programs, each of which reads a folder of Parquet files into an Arrow table."""

import functools
import importlib.util
import os
import sys
import warnings

import duckdb
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyspark.sql import SparkSession


@functools.cache
def duck():
    connection = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    connection.execute("SET TimeZone = 'UTC'; SET arrow_lossless_conversion = true")
    return connection


@functools.cache
def spark():
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    settings = {
        # The queries are too short to repay an optimising compiler, or generated code.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.sources.parallelPartitionDiscovery.threshold": "1000",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
    }
    return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()


def spark_frame(table, folder):
    """Goes through a file, since `createDataFrame` would give local timestamps a zone."""
    pq.write_table(table, folder / "for-spark.parquet")
    return spark().read.parquet(str(folder / "for-spark.parquet"))


def duckdb_scan(folder):
    return duck().sql(f"FROM read_parquet('{folder}/**/*.parquet')")


def read_duckdb(folder):
    return duckdb_scan(folder).to_arrow_table()


def read_pyarrow(folder):
    return ds.dataset(folder, partitioning="hive").to_table()


def read_spark(folder):
    return spark().read.parquet(str(folder)).toArrow()


def read_polars(folder):
    import polars

    # Given a bare folder, Polars refuses `_manifest.json` for its extension.
    return polars.read_parquet(f"{folder}/**/*.parquet", hive_partitioning=True).to_arrow()


READERS = {"pyarrow": read_pyarrow, "DuckDB": read_duckdb, "Spark": read_spark}
if importlib.util.find_spec("polars"):
    READERS["Polars"] = read_polars
