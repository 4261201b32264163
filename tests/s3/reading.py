"""Checks of objects as input."""

import gzip
import io
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet
from proxy import EMPTY, PASS, proxy
from trial import expect


def paths_and_globs(trial):
    """Each finds what it finds on a disk, in the same order. Markers of folders are no files."""
    for name in [
        "a/1.txt",
        "a/2.txt.gz",
        "a/_hidden",
        "a/b/.x/3.txt",
        "a/b/4 +%20北.txt",
        "a-b/5.txt",
        "a/[6].txt",
        "a/empty",
    ]:
        text = b"" if name == "a/empty" else f"{name}\n".encode()
        trial.write(f"in/{name}", gzip.compress(text) if name.endswith(".gz") else text)
    for marker in ["in/", "in/a/", "in/void/"]:
        trial.server.put(trial.bucket, marker, b"")
    (trial.folder / "job.toml").write_text("reducers = 0\nmapper = { use = 'std.fields', with.key = [] }")
    for path in [
        "",
        "a",
        "a/",
        "a/1.txt",
        "a/[6].txt",
        "a/[12].*",
        "*/?.txt",
        "**/*.txt",
        "a/**",
        "{a-b,a/b}",
        "a/_h*",
        "a*",
    ]:
        found, expected = (
            trial.run(f"run job.toml --input '{root}in/{path}' -o - -q") for root in ("@/", "")
        )
        expect(found == expected != "", f"{path} gives\n{found}\nbut on a disk\n{expected}")
    expect(trial.run(f"run job.toml --input s3a://{trial.bucket}/in/a-b -o - -q") == "a-b/5.txt\n", "s3a")
    for path in ["in/a/1", "in/void", "in/*.csv"]:
        trial.run(f"run job.toml --input '@/{path}' -o -", 2, "matches no file")


def an_object_beside_a_folder(trial):
    """A closing slash means the folder, and an empty object hides none."""
    trial.write("in/a.csv", b"k\n1\n")
    bare = f"HEAD /{trial.bucket}/in"
    with proxy(trial.server, lambda _, request: EMPTY if request == bare else PASS) as marked:
        trial.run("head @/in/", says="int64", through=marked)
        expect(bare not in marked.requests, "it has looked for an object named as the folder")
        trial.run("head @/in", says="int64", through=marked)
    trial.write("empty.csv", b"")
    trial.run("split @/empty.csv @/in/a.csv -o -", says="1")


def foreign_tables_are_refused(trial):
    pyarrow.parquet.write_table(pa.table({"k": [1]}), file := io.BytesIO())
    logs = {
        "Delta": "_delta_log/0.json",
        "Hudi": ".hoodie/hoodie.properties",
        "Iceberg": "metadata/v1.metadata.json",
    }
    for kind, log in logs.items():
        trial.write(f"{kind}/t/{log}", b"{}")
        trial.write(f"{kind}/t/data/a.parquet", file.getvalue())
        trial.write(f"{kind}/plain/a.parquet", file.getvalue())
        for path in [
            "",
            "t",
            "t/data",
            "t/data/a.parquet",
            "*/data/*.parquet",
            "t/d*",
            "{t,u}/data/a.parquet",
        ]:
            if (kind, path) == ("Delta", "t"):
                trial.run("head @/Delta/t", 1, "cannot read the Delta table")
                continue
            trial.run(
                f"head '@/{kind}/{path}'", 2, f"/{kind}/t is {'an' if kind == 'Iceberg' else 'a'} {kind}"
            )
        trial.run(f"head '@/{kind}/*/a.parquet'", says="int64")
        trial.run(
            f"split @/{kind}/plain -o @/{kind}/t --overwrite --format csv", 2, "which Partita does not change"
        )


def which_samples_objects(trial):
    trial.write("in/a.csv", b"k\n" + b"".join(b"%03d\n" % number for number in range(400)))
    (trial.folder / "job.toml").write_text(
        "reducers = 4\npartitioner = 'std.range'\nmapper.with.key = ['k']\noutput.path = 'out'"
    )
    found, expected = (trial.run(f"which job.toml 350 --input {root}in") for root in ("@/", ""))
    expect(found == expected, f"`which` gives {found}")


def only_needed_columns_are_fetched(trial):
    table = pa.table(
        {"k": [n % 5 for n in range(60_000)]}
        | {f"c{n}": [trial.chance.randbytes(40).hex() for _ in range(60_000)] for n in range(4)}
    )
    pyarrow.parquet.write_table(table, file := io.BytesIO(), row_group_size=20_000)
    trial.write("wide.parquet", file.getvalue())
    (trial.folder / "job.toml").write_text("mapper.with = { key = ['k'], value = [] }\nreducer = 'std.count'")
    with proxy(trial.server) as watched:
        trial.run("run job.toml --input @/wide.parquet -o - -q", says="4,12000", through=watched)
    expect(watched.sent_bytes < file.tell() / 20, f"it fetched {watched.sent_bytes} of {file.tell()} bytes")
    trial.both("split @/wide.parquet --by k -o @/out")
    trial.run("head @/out", says="int64")


def a_change_during_the_run_fails_it(trial):
    def replace(_, request):
        seen.append(request == f"GET /{trial.bucket}/in.csv")
        if seen[-1] and sum(seen) == 3:
            trial.server.put(trial.bucket, "in.csv", b"k\n" + b"2\n" * 3_000_000)
        return PASS

    seen = []
    trial.write("in.csv", b"k\n" + b"1\n" * 3_000_000)
    with proxy(trial.server, replace) as changing:
        trial.run(
            "split @/in.csv -o @/out",
            1,
            "in.csv: it was replaced or deleted while the job ran",
            through=changing,
        )
    expect(not trial.objects(), "it has written a result")


def many_objects(trial):
    def put(number):
        trial.server.put(
            trial.bucket, f"in/{number % 7}/{number:04}.csv", b"n,twice\n%d,%d\n" % (number, 2 * number)
        )

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(put, range(2500)))
    trial.run_in_128_mib("split @/in --order-by n -o @/out")
    expected = b"n,twice\n" + b"".join(b"%d,%d\n" % (number, 2 * number) for number in range(2500))
    expect(trial.objects() == {"_SUCCESS": b"", "part-r-00000.csv": expected}, "the rows differ")


def a_large_object(trial):
    """A gigabyte is read, sorted, and written as one object."""

    def piece(number):
        return b"".join(b"%04d%04d\t%s\n" % (number, line, filler) for line in range(1000))

    filler, count = trial.chance.randbytes(495).hex().encode(), 1000
    with (trial.folder / "large").open("wb") as file:
        file.writelines(map(piece, trial.chance.sample(range(count), count)))
    trial.server.client.upload_file(trial.folder / "large", trial.bucket, "large")
    (trial.folder / "large").unlink()
    (trial.folder / "job.toml").write_text(
        "mapper = { use = 'std.fields', with = { key = [1], value = [2] } }"
    )
    trial.run_in_128_mib("run job.toml --input @/large -o @/out")
    body = trial.server.client.get_object(Bucket=trial.bucket, Key="out/part-r-00000")["Body"]
    expect(
        all(body.read(1_000_000) == piece(number) for number in range(count)) and not body.read(),
        "the lines differ",
    )


CHECKS = [
    paths_and_globs,
    an_object_beside_a_folder,
    foreign_tables_are_refused,
    which_samples_objects,
    only_needed_columns_are_fetched,
    a_change_during_the_run_fails_it,
    many_objects,
    a_large_object,
]
