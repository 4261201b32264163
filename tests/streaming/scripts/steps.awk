# The mappers and reducers of the jobs in cases.py. The variable `step` picks one.

BEGIN { OFS = "\t"; FS = step == "words" ? " " : step ~ /tag|tabs/ ? "," : "\t" }

{ is_new = NR == 1 || $1 "" != key }

step == "words" { for (field = 1; field <= NF; field++) print $field, 1 }
step ~ /sum|count/ {
    if (is_new && NR > 1) print key, total
    total = (is_new ? 0 : total) + (step == "sum" ? $2 : 1)
}
step == "count" && is_new { print "reporter:counter:keys,seen,1" > "/dev/stderr" }
step == "errors" {
    print "reporter:counter:lines," (/error/ ? "bad" : "good") ",1" > "/dev/stderr"
    if (/error/) print
}
step == "tag" { print $1, (ENVIRON["mapreduce_map_input_file"] ~ /users$/ ? "users" : "orders"), $2 }
step == "join" {
    if (is_new) name = "unknown"
    if ($2 == "users") name = $3; else print $1, name, $3
}
step == "tabs" { print $1, $2 }
step == "top" { place = is_new ? 1 : place + 1; if (place <= 3) print $1, place, $2 }

{ key = $1 "" }

END { if (step ~ /sum|count/ && NR > 0) print key, total }
