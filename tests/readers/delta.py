"""Partita and deltalake read and change each other's Delta tables."""

import datetime
import json
import random
import string
import struct
import subprocess
import uuid
import zlib
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from compare import same
from deltalake import DeltaTable, QueryBuilder, write_deltalake


def sample(ids, seed=0):
    rng = random.Random(seed)

    def column(make, kind=None):
        return pa.array([None if rng.random() < 0.1 else make() for _ in ids], kind)

    def moment():
        return datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(
            microseconds=rng.randrange(10**9)
        )

    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "city": column(lambda: rng.choice(["San José", "a/b=c", "50% +", "NA"]), pa.string()),
            "day": column(lambda: datetime.date(2024, 2, rng.randint(1, 2)), pa.date32()),
            "small": column(lambda: rng.randint(-100, 100), pa.int16()),
            "real": column(lambda: rng.uniform(-9, 9), pa.float32()),
            "price": column(lambda: Decimal(rng.randint(-9999, 9999)) / 100, pa.decimal128(9, 2)),
            "text": column(lambda: "é" * 70 + str(rng.random()), pa.string()),
            "flag": column(lambda: rng.random() < 0.5, pa.bool_()),
            "at": column(moment, pa.timestamp("us", "UTC")),
            "local": column(lambda: moment().replace(tzinfo=None), pa.timestamp("us")),
            "tags": column(lambda: [{"n": rng.randrange(9)}], pa.list_(pa.struct([("n", pa.int32())]))),
        }
    )


def by_id(table):
    return sorted(table.to_pylist(), key=lambda row: row["id"])


def theirs(folder, version=None, condition="true"):
    query = QueryBuilder().register("t", DeltaTable(folder, version=version))
    return by_id(pa.table(query.execute(f"SELECT * FROM t WHERE {condition}").read_all()))


def ours(case, folder, *flags):
    command = [case.program, "-q", "split", folder, *flags, "--format", "arrow", "-o", "-"]
    return by_id(pa.ipc.open_stream(subprocess.check_output(command)).read_all())


def send(case, table, *flags, name="in"):
    pq.write_table(table, case.folder / f"{name}.parquet")
    return case.split(case.folder / f"{name}.parquet", *flags)


def refused(case, words, *arguments):
    done = subprocess.run([case.program, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 1 and words in done.stderr, done.stderr


def every_version(case):
    first = sample(range(300))
    out = send(case, first, "--format", "delta", "--by", "city,day", "--max-rows", "10")
    model = {row["id"]: row for row in first.to_pylist()}
    versions = [dict(model)]
    for step in range(1, 13):
        if step % 3 == 0:
            case.partita("delete", out, "--where", f"id % 17 = {step}")
            model = {key: row for key, row in model.items() if key % 17 != step}
        elif step == 7:
            case.partita("compact", out, "--max-rows", "25", "--cluster-by", "id,small")
        else:
            new = sample(range(step * 30, step * 30 + 40, 3), step)
            send(case, new, "--upsert", "id")
            model |= {row["id"]: row for row in new.to_pylist()}
        versions.append(dict(model))
    assert list(out.glob("_delta_log/*10.checkpoint.parquet")), "there is no checkpoint"
    for version, rows in enumerate(versions):
        expected = [rows[key] for key in sorted(rows)]
        same(f"version {version}", theirs(out, version), expected)
        same(f"our version {version}", ours(case, out, "--input-version", str(version)), expected)
    whole, table = DeltaTable(out).to_pyarrow_table(), DeltaTable(out)
    for name in whole.column_names[:-1]:
        values = whole[name].drop_null()
        for value in [pc.min(values), pc.max(values), values[5]]:
            for condition in (pc.field(name) == value, pc.field(name) >= value, pc.field(name).is_null()):
                found = table.to_pyarrow_dataset().to_table(filter=condition)
                same(str(condition), by_id(found), by_id(whole.filter(condition)))
    for condition, holds in [
        ("id = 31", lambda row: row["id"] == 31),
        ("small > 90", lambda row: (row["small"] or 0) > 90),
    ]:
        same(condition, theirs(out, condition=condition), list(filter(holds, expected)))


def their_table(case):
    out = case.folder / "out"
    for start in range(0, 120, 20):
        write_deltalake(
            out, sample(range(start, start + 20), start), mode="append", partition_by=["day", "city"]
        )
    DeltaTable(out).delete("id % 10 = 1")
    DeltaTable(out).create_checkpoint()
    for commit in sorted(out.glob("_delta_log/*.json"))[:-1]:
        commit.unlink()
    same("theirs", ours(case, out), model := theirs(out))
    same("a folder", ours(case, out, "--where", "city = 'NA'"), [row for row in model if row["city"] == "NA"])

    new = sample(range(100, 130), 9)
    send(case, new, "--upsert", "id")
    case.partita("delete", out, "--where", "id < 5")
    send(case, batch := sample([200, 201]), "--append", "--batch", "b")
    model = [row for row in model if 5 <= row["id"] < 100] + by_id(new) + by_id(batch)
    same("changed", theirs(out), model)
    DeltaTable(out).delete("id = 200")
    refused(
        case,
        "--upsert",
        "split",
        case.folder / "in.parquet",
        "--where",
        "id = 201",
        "--append",
        "--batch",
        "b",
        "-o",
        out,
    )
    case.partita("compact", out)
    case.partita("vacuum", out, "--keep", "0s")
    same("compacted", theirs(out), [row for row in model if row["id"] != 200])


def columns_change(case):
    source = case.folder / "in.csv"
    for text in ["id,v\n1,2\n", "id,at\n2,2024-01-02 03:04:05\n", "id,v\n3,0.5\n"]:
        source.write_text(text)
        out = case.split(source, "--format", "delta", "--append")
    found = [(row["v"], row["at"] and row["at"].hour) for row in theirs(out)]
    same("rows", found, [(2.0, None), (None, 3), (0.5, None)])
    same("the first version", theirs(out, 0), [{"id": 1, "v": 2}])


def folders_of_every_type(case):
    table = sample(range(12)).drop_columns("tags")
    for name in ["small", "price", "flag", "at", "local"]:
        pq.write_table(table, case.folder / "in.parquet")
        out = case.split(case.folder / "in.parquet", "--format", "delta", "--by", name, to=name)
        same(f"ours by {name}", theirs(out), by_id(table))
        same(f"ours by {name}, read back", ours(case, out), by_id(table))
        positive = table.filter(pc.field("price") > Decimal(0))
        write_deltalake(out, positive, mode="overwrite")
        same(f"theirs by {name}", ours(case, out), by_id(positive))


def folders_of_any_character(case):
    """A removal counts only if it spells the file's path as the addition did."""
    values = [f"a{mark}b" for mark in [*string.punctuation, " ", "é", "北", "\n"]]
    table = pa.table({"id": range(len(values)), "k": values})
    out = send(case, table, "--format", "delta", "--by", "k")
    same("ours", theirs(out), by_id(table))
    write_deltalake(out, table, mode="overwrite")
    same("overwritten", ours(case, out), by_id(table))
    case.partita("delete", out, "--where", "id > 0")
    case.partita("vacuum", out, "--keep", "0s")
    same("deleted", theirs(out), by_id(table)[:1])
    same("files", len(list(out.glob("k=*/*.parquet"))), 1)


def two_writers(case):
    def row(number):
        return pa.table({"id": [number], "v": [0]})

    out = send(case, row(0), "--format", "delta")

    def by_them():
        for number in range(100, 140):
            write_deltalake(out, row(number), mode="append")

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(by_them)
        for number in range(1, 16):
            send(case, row(number), *(["--append"] if number % 5 else ["--upsert", "id"]))
        running.result()
    same("ids", [row["id"] for row in theirs(out)], [*range(16), *range(100, 140)])


def commit(folder, *actions):
    version = len(list(folder.glob("_delta_log/*.json")))
    (folder / "_delta_log").mkdir(parents=True, exist_ok=True)
    (folder / f"_delta_log/{version:020}.json").write_text(
        "".join(json.dumps(each) + "\n" for each in actions)
    )


def definition(feature, fields, partition_by, settings):
    protocol = {
        "minReaderVersion": 3,
        "minWriterVersion": 7,
        "readerFeatures": [feature],
        "writerFeatures": [feature],
    }
    metadata = {
        "id": str(uuid.uuid4()),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": partition_by,
        "configuration": settings,
    }
    return {"protocol": protocol}, {"metaData": metadata}


def added(path, table, values, **more):
    pq.write_table(table, path, row_group_size=1000)
    entry = {"path": path.name, "size": path.stat().st_size, "modificationTime": 0, "dataChange": True}
    return {
        "add": entry | {"partitionValues": values, "stats": json.dumps({"numRecords": len(table)})} | more
    }


def field(name, kind, number=None):
    mapping = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{number}"}
    return {"name": name, "type": kind, "nullable": True, "metadata": mapping if number else {}}


def deletion_vectors(case):
    """deltalake writes none, so this spells one by the protocol, and has deltalake confirm what it means."""
    out, gone = case.folder / "out", [0, 7, *range(1000, 2000), 2999]
    out.mkdir()
    bitmap = struct.pack(f"<IIHHI{len(gone)}H", 12346, 1, 0, len(gone) - 1, 16, *gone)
    data = struct.pack("<IQI", 1681511377, 1, 0) + bitmap
    (out / "vector.bin").write_bytes(
        struct.pack(">BI", 1, len(data)) + data + struct.pack(">I", zlib.crc32(data))
    )
    vector = {
        "storageType": "p",
        "pathOrInlineDv": (out / "vector.bin").as_uri(),
        "offset": 1,
        "sizeInBytes": len(data),
        "cardinality": len(gone),
    }
    table = definition("deletionVectors", [field("id", "long")], [], {"delta.enableDeletionVectors": "true"})
    commit(out, *table, added(out / "a.parquet", pa.table({"id": range(3000)}), {}, deletionVector=vector))
    expected = [{"id": number} for number in range(3000) if number not in gone]
    same("deltalake", theirs(out), expected)
    same("read", ours(case, out), expected)
    same("filtered", ours(case, out, "--where", "id > 2997"), [{"id": 2998}])
    case.partita("delete", out, "--where", "id IN (7, 8, 2001)")
    same("changed", theirs(out), [row for row in expected if row["id"] not in (8, 2001)])


def column_mapping(case):
    out = case.folder / "out"
    out.mkdir()
    point = {"type": "struct", "fields": [field("x", "long", 4)]}
    fields = [
        field("k y", "string", 2),
        field("id", "long", 1),
        field("point", point, 3),
        field("late", "long", 6),
    ]
    settings = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "6"}
    stored = pa.table({"col-5": ["dropped"] * 2, "col-3": [{"col-4": 7}, None], "col-1": [1, 2]})
    commit(
        out,
        *definition("columnMapping", fields, ["k y"], settings),
        added(out / "a.parquet", stored, {"col-2": "01"}),
    )
    expected = [
        {"k y": "01", "id": 1, "point": {"x": 7}, "late": None},
        {"k y": "01", "id": 2, "point": None, "late": None},
    ]
    same("deltalake", theirs(out), expected)
    same("read", ours(case, out), expected)
    same("filtered", ours(case, out, "--where", "id = 1 AND point.x = 7"), expected[:1])
    refused(case, "`columnMapping`", "delete", out, "--where", "id = 1")


def rules_of_a_table(case):
    out = case.folder / "out"
    schema = pa.schema([("id", pa.int64()), pa.field("v", pa.int64(), nullable=False)])
    write_deltalake(out, pa.table([[1], [2]], schema=schema), configuration={"delta.appendOnly": "true"})
    refused(case, "`appendOnly`", "delete", out, "--where", "id = 1")
    (source := case.folder / "in.csv").write_text("id\n5\n")
    refused(case, "NOT NULL", "split", source, "--append", "-o", out)
    DeltaTable(out).alter.add_constraint({"positive": "v > 0"})
    refused(case, "`checkConstraints`", "split", source, "--append", "-o", out)
    same("rows", theirs(out), [{"id": 1, "v": 2}])


def nulls_inside(case):
    out, source = case.folder / "out", case.folder / "in.jsonl"
    member, element = pa.field("a", pa.int64(), False), pa.field("element", pa.int64(), False)
    DeltaTable.create(
        out, pa.schema([("id", pa.int64()), ("s", pa.struct([member])), ("l", pa.list_(element))])
    )
    for record in [{"s": {"a": None}}, {"l": [1, None]}]:
        source.write_text(
            json.dumps({"id": 1, "s": {"a": 1}, "l": [2]}) + "\n" + json.dumps({"id": 2} | record)
        )
        refused(case, "NOT NULL", "split", source, "--append", "-o", out)
    rows = [{"id": 1, "s": {"a": 1}, "l": [2]}, {"id": 2, "s": None, "l": None}]
    source.write_text("\n".join(map(json.dumps, rows)))
    same("rows", theirs(case.split(source, "--append")), rows)


def files_unlike_the_schema(case):
    """Spark writes INT96, an older file may have a narrower type, and none has a column that was added later."""
    out, moment = case.folder / "out", datetime.datetime(2024, 1, 2, 3, 4, 5, 6, tzinfo=datetime.UTC)
    out.mkdir()
    old = pa.table({"id": pa.array([1, -2], pa.int32()), "at": [moment] * 2})
    action = added(out / "a.parquet", old, {})
    pq.write_table(old, out / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    action["add"]["size"] = (out / "a.parquet").stat().st_size
    fields = [field("id", "long"), field("at", "timestamp"), field("late", "long")]
    commit(out, *definition("deletionVectors", fields, [], {}), action)
    send(case, pa.table({"id": [2**40], "at": [moment]}), "--append")
    rows = [{"id": number, "at": moment, "late": None} for number in (-2, 1, 2**40)]
    same("read", ours(case, out), rows)
    case.partita("delete", out, "--where", "late IS NULL AND id = 1")
    case.partita("compact", out)
    same("changed", theirs(out), [rows[0], rows[2]])


def another_program_undoes_a_batch(case):
    out = send(case, pa.table({"id": [0]}), "--format", "delta")
    send(case, pa.table({"id": [1]}), "--append", "--batch", "b")
    DeltaTable(out).restore(0)
    refused(
        case, "another --batch", "split", case.folder / "in.parquet", "--append", "--batch", "b", "-o", out
    )
    send(case, pa.table({"id": [1]}), "--append", "--batch", "c")
    same("rows", theirs(out), [{"id": 0}, {"id": 1}])


def checks():
    every = [
        every_version,
        their_table,
        columns_change,
        folders_of_every_type,
        folders_of_any_character,
        two_writers,
        deletion_vectors,
        column_mapping,
        rules_of_a_table,
        nulls_inside,
        files_unlike_the_schema,
        another_program_undoes_a_batch,
    ]
    return [(check.__name__.replace("_", " "), check) for check in every]
