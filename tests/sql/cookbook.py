"""Holds the cookbook's jobs with expressions and steps to DuckDB, on their own data and on more that is random."""

import datetime
import random
import shutil
from contextlib import chdir
from pathlib import Path

import duckdb
from harness import Disagreement, expect_rows

JOBS = Path(__file__).resolve().parents[2] / "jobs"
LINES = "read_csv('{}', columns = {{'line': 'VARCHAR'}}, delim = '\x01', quote = '', header = false, filename = true)"
VIEWS = {
    "calls": "SELECT row_number() OVER () AS n, line, split_part(line, ' ', 1) AS phone FROM "
    + LINES.format("data/calls.txt"),
    "orders": "FROM read_csv('data/orders.csv', types = {'total': 'DECIMAL(12,3)'})",
    "products": "FROM 'data/products.tsv'",
    "lineitem": "FROM read_csv('data/lineitem.csv', auto_type_candidates = ['DECIMAL(15,2)', 'DATE', 'VARCHAR'])",
    "log": f"""SELECT row_number() OVER () AS n, split_part(line, ' ', 3) AS user, split_part(line, ' ', 7) AS url,
        make_timestamp(epoch_us(strptime(regexp_extract(line, '\\[(.*)\\]', 1), '%d/%b/%Y:%H:%M:%S %z'))) AS time
        FROM {LINES.format("data/access.log")}""",
}
QUERIES = {
    "tpch-q1": """SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
        sum(l_extendedprice * (1 - l_discount)), sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
        avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        FROM lineitem WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL 90 DAY GROUP BY ALL ORDER BY 1, 2""",
    "top-products": """SELECT city, name, sum(total) AS revenue FROM orders JOIN products ON product = id
        GROUP BY city, name QUALIFY row_number() OVER (PARTITION BY city ORDER BY revenue DESC, name) <= 3
        ORDER BY city, revenue DESC, name""",
    "top-urls": """FROM (SELECT time::DATE AS day, split_part(url, '?', 1) AS url, count(*) AS hits FROM log GROUP BY ALL)
        QUALIFY row_number() OVER (PARTITION BY day ORDER BY hits DESC, url) <= 10 ORDER BY day, hits DESC, url""",
    "sessions": """SELECT user, time, url, pause, sum((coalesce(pause, 9999) > 1800)::INT) OVER (PARTITION BY user ORDER BY time, n)
        FROM (SELECT *, epoch(time - lag(time) OVER (PARTITION BY user ORDER BY time, n)) AS pause FROM log)
        ORDER BY user, time, n""",
    "inverted-index": f"""SELECT word, count(*), string_agg(DISTINCT filename, ' ' ORDER BY filename)
        FROM (SELECT unnest(regexp_extract_all(lower(line), '\\pL+')) AS word, parse_filename(filename) AS filename FROM {LINES.format("data/notes/*")})
        GROUP BY word ORDER BY word""",
    "median": "SELECT city, count(*), median(total), count(DISTINCT product) FROM orders GROUP BY city ORDER BY city",
}


def add_rows(data, chance):
    def add(name, make, count=3000):
        with (data / name).open("a") as file:
            file.writelines(make() + "\n" for _ in range(count))

    def money(most):
        return f"{chance.randint(0, most * 100) / 100:.2f}"

    def time():
        return datetime.datetime.fromisoformat("1998-08-30") + datetime.timedelta(
            seconds=chance.randint(0, 500_000)
        )

    pick, number = chance.choice, chance.randint
    add("calls.txt", lambda: f"{number(134, 141)}{number(100, 199)} 192.0.2.1 {number(1, 999)}")
    add(
        "orders.csv",
        lambda: (
            f"{number(1, 9999)},01/03/2024,{pick(['Oslo', 'Lima', '北京'])},P{number(1, 6)},1,{money(500)},"
        ),
    )
    add(
        "lineitem.csv",
        lambda: (
            f"{number(1, 50)},{money(90_000)},{money(1)},{money(1)},{pick('ANR')},{pick('FO')},{time():%F}"
        ),
    )
    add("ratings.csv", lambda: f"u{number(1, 1000)},P1,{number(1, 5)}")
    add(
        "access.log",
        lambda: (
            f"192.0.2.1 - u{number(1, 20)} [{time():%d/%b/%Y:%H:%M:%S} {pick(['+0000', '-0500'])}] "
            f'"GET /{number(1, 30)}{pick(["", "?a=1"])} HTTP/1.1" 200 1'
        ),
    )
    for name in "abc":
        add(
            f"notes/{name}.txt",
            lambda: ", ".join("".join(chance.choices("aBé北", k=number(1, 5))) for _ in range(4)),
            100,
        )


def phone_expr(partita, job, sql):
    partita.run(job)
    ours = [
        (part, line)
        for part in range(5)
        for line in (partita.output / f"part-r-{part:05}").read_text().splitlines()
    ]
    part = "coalesce(list_position(['136', '137', '138', '139'], phone[:3]) - 1, 4)"
    theirs = sql(
        f"SELECT {part} AS part, arg_min(line, n) FROM calls GROUP BY phone ORDER BY part, phone"
    ).fetchall()
    expect_rows(ours, theirs, [], job.name)


def train_test(partita, job, sql, sets):
    """DuckDB's hash is another, so this checks what the sets must be like. `sets` has the users seen before."""
    partita.run(job)
    written = f"read_csv('{partita.output}/*/*.csv', hive_partitioning = true)"
    rows = [
        sql(f"SELECT user, product, stars FROM {source} ORDER BY ALL").fetchall()
        for source in (written, "'data/ratings.csv'")
    ]
    expect_rows(*rows, [], job.name)
    for user, name in sql(f"SELECT DISTINCT user, set FROM {written}").fetchall():
        if sets.setdefault(user, name) != name:
            raise Disagreement(f"{user} is in {name} and in {sets[user]}")
    shares = [list(sets.values()).count(name) / len(sets) for name in ("validation", "test")]
    if len(sets) > 500 and not all(0.07 < share < 0.13 for share in shares):
        raise Disagreement(f"the sets have the shares {shares}")


def check(partita):
    """Gives how many jobs disagree."""
    jobs, sql, sets, failures = partita.folder / "jobs", duckdb.connect().execute, {}, 0
    shutil.copytree(JOBS, jobs)
    with chdir(jobs):
        for size in ("own", "more"):
            for name, select in VIEWS.items():
                sql(f"CREATE OR REPLACE TABLE {name} AS {select}")
            for name in [*QUERIES, "phone-expr", "train-test"]:
                job = jobs / f"{name}.toml"
                try:
                    if name in QUERIES:
                        expect_rows(partita.rows_of(job), sql(QUERIES[name]).fetchall(), [], job.name)
                    elif name == "phone-expr":
                        phone_expr(partita, job, sql)
                    else:
                        train_test(partita, job, sql, sets)
                except Disagreement as disagreement:
                    failures += 1
                    print(f"{name}, on {size} data: {disagreement}")
            add_rows(jobs / "data", random.Random(1))
    print(f"{len(QUERIES) + 2} of the cookbook's jobs were compared, with {failures} failures")
    return failures
