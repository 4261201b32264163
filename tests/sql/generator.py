"""Makes random tables with nulls, and random expressions of each type over them."""

import datetime
import re
from decimal import Decimal

TYPES = ["int", "dec", "dbl", "text", "bool", "date", "time"]
PIECES = ["a", "b", "Ab", "é", "e\u0301", "北", "ß", " ", ",", "-", "%", "_", "x1", "\\", "\t", '"', "😀"]
SCHEMA = "id BIGINT, g BIGINT, i BIGINT, j BIGINT, d DECIMAL(7,2), f DOUBLE, s VARCHAR, u VARCHAR, b BOOLEAN, on_day DATE, at_time TIMESTAMP"
COLUMNS = {
    "int": ["i", "j"],
    "dec": ["d"],
    "dbl": ["f"],
    "text": ["s", "u"],
    "bool": ["b"],
    "date": ["on_day"],
    "time": ["at_time"],
}
# A field of CSV takes the type that its use asks for, and these uses ask for the column's own.
ASKED = {
    "int": "({} + 0)",
    "dec": "(-{})",
    "dbl": "CAST({} AS DOUBLE)",
    "text": "{}",
    "bool": "(NOT {})",
    "date": "CAST({} AS DATE)",
    "time": "CAST({} AS TIMESTAMP)",
}
CONSTANTS = {
    "int": ["0", "1", "2", "(-3)", "7", "100"],
    "dec": ["0.5", "(-1.25)", "10.0", "0.001"],
    "dbl": ["1e0", "2.5e-1", "(-3e2)"],
    "text": ["''", "'a'", "'b,'", "' '", "'é'", "'it''s'", "'Ab'"],
    "bool": ["true", "false"],
    "date": ["DATE '2024-02-29'", "DATE '1969-12-31'"],
    "time": ["TIMESTAMP '2024-03-01 09:15:02.5'", "TIMESTAMP '2000-01-01 00:00:00'"],
}
# Besides the types, `$same` is the form's own type, `$any` is one other type throughout, and these are choices.
CHOICES = {
    "small": ["-5", "-2", "-1", "0", "1", "2", "3", "9"],
    "compare": ["=", "<>", "<", "<=", ">", ">="],
    "sign": ["+", "-"],
    "not": ["", "NOT"],
    "like": ["'a%'", "'%b'", "'%a%b%'", "'_'", "'__%'", "'%É%'", "'%'", "''", "'%_a'"],
    "regex": [
        "'a+'",
        "'(a|b)(.)'",
        "'^[^,]*'",
        "'[0-9]'",
        "'(x)?b$'",
        "'[a&&b,]'",
        r"'\<|a{|[b~~-]'",
        "'[]a[]{2}'",
    ],
    "interval": [
        "3 DAY",
        "'1 year 2 months'",
        "'-90' MINUTE",
        "(7) MONTHS",
        "'2 weeks 5 seconds'",
        "1 QUARTER",
    ],
    "zone": ["'Europe/Oslo'", "'America/New_York'", "'Asia/Kolkata'", "'UTC'"],
    "options": ["", ", 'g'", ", 'gi'"],
    "separator": ["','", "'a'", "' '", "'Ab'", "''"],
    "unit": ["'year'", "'quarter'", "'month'", "'week'", "'day'", "'hour'", "'minute'", "'second'"],
    "format": ["'%Y-%m-%d'", "'%d/%b/%y %H:%M:%S.%f'", "'%-d %B, %A %j'", "'%I %p %g %%'", "'%G-%V-%u'"],
}
OF_ANY_TYPE = [
    "coalesce($same, $same)",
    "nullif($same, $same)",
    "least($same, $same)",
    "greatest($same, $same, $same)",
    "CASE WHEN $bool THEN $same END",
    "CASE WHEN $bool THEN $same WHEN $bool THEN $same ELSE $same END",
    "CASE $any WHEN $any THEN $same ELSE $same END",
]
FORMS = {
    "int": [
        "($int $sign $int * $int)", "($int - $int - $int)", "($int // nullif($int, 0))", "($int % nullif($int, 0))", "(- $int)", "abs($int)",
        "length($text)", "year($date)", "month($time)", "day($date)", "hour($time)", "($date - $date)",
        "minute($time)", "quarter($date)", "dayofweek($date)", "dayofweek($time)",
        "CAST($dec AS BIGINT)", "CAST($bool AS INTEGER)", "TRY_CAST($text AS INTEGER)", "TRY_CAST($int * 9 AS TINYINT)",
        "CAST(CAST($int AS VARCHAR) AS BIGINT)", "CAST(CAST($int AS DOUBLE) / 2 AS BIGINT)",
    ],
    "dec": [
        "($dec $sign $dec)", "($dec * $int)", "($dec * $dec)", "($int $sign $dec)", "($dec % nullif($dec, 0))", "abs($dec)",
        "round($dec, $small)", "round($dec)", "floor($dec)", "ceil($dec)", "CAST($dec AS DECIMAL(12,1))",
        "TRY_CAST($dec AS DECIMAL(3,1))", "CAST($int AS DECIMAL(12,3))", "coalesce($dec, $int)",
    ],
    "dbl": [
        "($dbl $sign $dbl)", "($dbl * $dec)", "($int / $int)", "($dec / 8)", "($dbl / $dbl)", "($dbl % 3)", "abs($dbl)",
        "round($dbl, $small)", "floor($dbl)", "ceil($dbl)", "CAST($dec AS DOUBLE)", "CAST(epoch($time) AS DOUBLE)",
        "sqrt(abs($dec))", "round(ln(abs($int) + 1), 9)", "round(pow($int % 9, $small), 9)",
    ],
    "text": [
        "($text || $text)", "($text || $int + 1)", "lower($text)", "upper($text)", "trim($text)", "trim($text, 'ab ')",
        "substr($text, $small)", "substr($text, $small, $small)", "left($text, $small)", "right($text, $small)",
        "replace($text, $text, $text)", "split_part($text, $separator, $small)", "regexp_extract($text, $regex)",
        "regexp_extract($text, '(a|b)(.)', 2)", "nfc_normalize($text)", "strftime($time, $format)",
        "strftime($date, $format)", "CAST($time AS VARCHAR)", "CAST($date AS VARCHAR)", "CAST($bool AS VARCHAR)",
        "concat($text, $int, $text)", "concat($date)", "lpad($text, $small, 'é-')", "rpad($text, $small, '0')",
        "md5($text)", "sha256($text)", r"regexp_replace($text, $regex, '<\0>'$options)",
        r"regexp_replace($text, '(a|b)(.)', '\2\\\1'$options)", "string_split($text, $separator)[$small]",
    ],
    "bool": [
        "($any $compare $any)", "($int $compare $dec)", "($dec $compare $dbl)", "($date $compare $time)",
        "($bool AND $bool)", "($bool OR $bool AND NOT $bool)", "(NOT $any = $any)", "($any IS $not NULL)",
        "($any $not IN ($any, $any))", "($int $not IN (7, 1, -3, 2))", "($text $not IN ('b', NULL, 'a'))",
        "($any $not BETWEEN $any AND $any)", "($text $not LIKE $like)", "($text ILIKE $like)", "($text LIKE $text)",
        "starts_with($text, $text)", "ends_with($text, $text)", "contains($text, $text)",
        "regexp_matches($text, $regex)", "CAST($int AS BOOLEAN)", "($date >= '2001-01-01')",
        "($any IS $not DISTINCT FROM $any)",
    ],
    "date": ["($date $sign CAST($int % 1000 AS INTEGER))", "CAST($time AS DATE)", "TRY_CAST(u AS DATE)", "TRY_CAST($date || '' AS DATE)"],
    "time": [
        "date_trunc($unit, $time)", "CAST($date AS TIMESTAMP)",
        "($time $sign INTERVAL $interval)", "(INTERVAL $interval + $date)", "($date - INTERVAL ($int % 99) MONTH)",
        "(($time AT TIME ZONE $zone) AT TIME ZONE $zone)",
        "strptime(strftime($time, '%d.%m.%Y %H:%M'), '%d.%m.%Y %H:%M')",
    ],
}  # fmt: skip


def write_table(sql, chance, path):
    """Makes the table `t`, and writes it to `path`. CSV cannot tell an empty string from a null."""
    shortest = 1 if path.suffix == ".csv" else 0

    def text():
        made = "".join(chance.choices(PIECES, k=chance.randint(shortest, 5)))
        return made if made.strip() or not shortest else "a"

    def time():
        since = datetime.timedelta(
            days=chance.randint(0, 30_000), milliseconds=chance.randint(0, 86_399) * 1000 + 250
        )
        return datetime.datetime.fromisoformat("1960-01-01") + since

    def row(number):
        numbers = [chance.randint(0, 9), chance.randint(-50, 50), chance.randint(-3, 3)]
        fractions = [Decimal(chance.randint(-9999, 9999)) / 100, chance.randint(-4000, 4000) / 16]
        fields = [*numbers, *fractions, text(), text(), chance.random() < 0.5, time().date(), time()]
        return [number, *(None if chance.random() < 0.15 else field for field in fields)]

    sql(f"CREATE TABLE t ({SCHEMA})")
    rows = [row(number) for number in range(120)]
    sql(
        f"INSERT INTO t SELECT {', '.join(['unnest(?)'] * len(rows[0]))}",
        [list(column) for column in zip(*rows, strict=True)],
    )
    sql(f"COPY t TO '{path}'")


class Generator:
    def __init__(self, chance, is_typed):
        self.chance, self.is_typed = chance, is_typed

    def of(self, own, depth):
        """An expression of the type `own`."""
        chance = self.chance
        if depth > 0 and chance.random() < 0.85:
            return self.fill(
                chance.choice(OF_ANY_TYPE if chance.random() < 0.2 else FORMS[own]), own, depth - 1
            )
        if chance.random() < 0.25:
            return chance.choice(CONSTANTS[own])
        return ("{}" if self.is_typed else ASKED[own]).format(chance.choice(COLUMNS[own]))

    def fill(self, form, own, depth):
        types = {"same": own, "any": self.chance.choice(TYPES)}

        def part(hole):
            name = hole[1]
            return (
                self.chance.choice(CHOICES[name])
                if name in CHOICES
                else self.of(types.get(name, name), depth)
            )

        return re.sub(r"\$([a-z]+)", part, form)

    def filtered(self, call):
        return call + (self.fill(" FILTER (WHERE $bool)", "", 1) if self.chance.random() < 0.3 else "")

    def merging(self):
        forms = [
            "count(*)",
            "count($any)",
            "sum($int)",
            "sum($dec)",
            "sum($dbl)",
            "avg($int)",
            "avg($dec)",
            "min($any)",
            "max($any)",
        ]
        return self.filtered(self.fill(self.chance.choice(forms), "", 1))

    def aggregate(self, folds):
        """An aggregate for Partita, and the same for DuckDB, which must be told of any order."""
        if folds:
            forms = [("first($any)", " ORDER BY id")]
        else:
            forms = [
                *(
                    (call, " ORDER BY id")
                    for call in ["first($any)", "last($any)", "string_agg($text, '; ')"]
                ),
                *(
                    (f"{call}(DISTINCT ${own})", "")
                    for call, own in [("count", "any"), ("sum", "dec"), ("avg", "int")]
                ),
                ("median($int)", ""),
                ("median(CAST($dec AS DECIMAL(18,9)))", ""),
                ("quantile_cont($int, 0.9)", ""),
                ("quantile_cont(CAST($dec AS DOUBLE), 0.25)", ""),
            ]
        if self.chance.random() < (0.9 if folds else 0.2):
            return (self.merging(),) * 2
        form, order = self.chance.choice(forms)
        call, rest = self.fill(form, "", 1), "" if folds else self.filtered("")
        return call + rest, f"{call[:-1]}{order}){rest}"

    def plain_sum(self):
        operands = self.chance.choices(["i", "j", "d", "1", "0.25"], k=4)
        form = self.chance.choice(["{}", "{} * (1 - {})", "{} + {} * {}", "({} - {}) * ({} + {})"])
        return f"{self.chance.choice(['sum', 'avg'])}({form.format(*operands)})"

    def window(self):
        forms = ["row_number()", "lag($any)", "lag($any, 2)", "lag($dec, 3, CAST(0 AS DECIMAL(18,3)))"]
        return self.merging() if self.chance.random() < 0.6 else self.fill(self.chance.choice(forms), "", 1)
