"""The mappers and reducers of the jobs in cases.py. The argument picks one."""

import os
import sys
from itertools import groupby, islice

step, lines = sys.argv[1], (line.rstrip("\n") for line in sys.stdin)
groups = groupby((line.split("\t") for line in lines), key=lambda fields: fields[0])

if step == "words":
    for line in lines:
        for word in line.split():
            print(word, 1, sep="\t")
elif step == "sum":
    for word, rows in groups:
        print(word, sum(int(row[1]) for row in rows), sep="\t")
elif step == "errors":
    for line in lines:
        print(f"reporter:counter:lines,{'bad' if 'error' in line else 'good'},1", file=sys.stderr)
        if "error" in line:
            print(line)
elif step == "count":
    for line, rows in groups:
        print("reporter:counter:keys,seen,1", file=sys.stderr)
        print(line, len(list(rows)), sep="\t")
elif step == "tag":
    for line in lines:
        user, rest = line.split(",")
        print(user, os.path.basename(os.environ["mapreduce_map_input_file"]), rest, sep="\t")
elif step == "join":
    for user, rows in groups:
        name = "unknown"
        for _, table, field in rows:
            if table == "users":
                name = field
            else:
                print(user, name, field, sep="\t")
elif step == "tabs":
    for line in lines:
        print(line.replace(",", "\t"))
elif step == "top":
    for user, rows in groups:
        print(user, *(row[1] for row in islice(rows, 3)))
