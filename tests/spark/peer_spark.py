"""The benchmark's workloads in Spark's DataFrame API: spark-submit peer_spark.py WORKLOAD INPUT OUTPUT.

No Python runs on the executors. Each partition becomes one sorted file, in a folder `part=N`.
"""

import os
import sys

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql

PREFIXES = [136, 137, 138, 139]
CORES = 2


def phone_traffic(spark: SparkSession, source: str) -> tuple[DataFrame, Column, list[Column]]:
    schema = "key LONG, address STRING, up INT, down INT, status INT"
    calls = spark.read.csv(source, schema, sep="\t", quote="")
    sums = calls.groupBy("key").agg(sql.sum("up").alias("up"), sql.sum("down").alias("down"))
    prefix = sql.expr("key div 100000000").cast("int")
    part = sql.when(prefix.between(PREFIXES[0], PREFIXES[-1]), prefix - PREFIXES[0]).otherwise(len(PREFIXES))
    return sums, part, [sums.key, sums.up, sums.down, sums.up + sums.down]


def word_parity(spark: SparkSession, source: str) -> tuple[DataFrame, Column, list[Column]]:
    words = spark.read.text(source).select(sql.explode(sql.split("value", " ")).alias("key"))
    counts = words.groupBy("key").count()
    return counts, sql.ascii("key") % 2, [counts.key, counts["count"]]


def main() -> None:
    workload, source, output = sys.argv[1:]
    spark = SparkSession.builder.getOrCreate()
    groups, part, fields = {"phone-traffic": phone_traffic, "word-parity": word_parity}[workload](
        spark, source
    )
    routed = groups.withColumn("part", part).repartitionById(CORES, sql.col("part") % CORES)
    ordered = routed.sortWithinPartitions("part", "key")
    ordered.select("part", sql.concat_ws("\t", *fields)).write.partitionBy("part").text(output)
    # As Partita's driver does: the JVM stops the application as it exits.
    os._exit(0)


if __name__ == "__main__":
    main()
