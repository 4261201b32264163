//! The keys of a job file. What they say here is the text of `partita run --help` and of the reference.

/// The keys that one kind of table takes, each with its meaning.
#[derive(PartialEq)]
pub struct Keys {
    /// Where such a table goes.
    pub location: &'static str,
    pub keys: &'static [(&'static str, &'static str)],
}

impl Keys {
    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.keys.iter().map(|(name, _)| *name)
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.names().any(|name| name == key)
    }
}

/// Every kind of table.
pub const ALL_KEYS: [Keys; 6] = [TOP, INPUT, COMPONENT, COMPARATOR, STEP, OUTPUT];

pub(super) const TOP: Keys = Keys {
    location: "at the top of the file, before any [table]",
    keys: &[
        (
            "reducers",
            r#"how many partitions there are: 0 only maps, and "auto" asks the partitioner (default: 1)"#,
        ),
        ("plugins", "folders to look for plugins in"),
        ("input", ""),
        ("mapper", ""),
        ("partitioner", ""),
        ("comparator", ""),
        ("reducer", ""),
        ("step", ""),
        ("output", ""),
    ],
};

pub(super) const STEP: Keys = Keys {
    location: "under [[step]]",
    keys: &[
        (
            "name",
            "what later steps and messages call it. A step also has its own reducers, inputs and components",
        ),
        ("reducers", ""),
        ("input", ""),
        ("mapper", ""),
        ("partitioner", ""),
        ("comparator", ""),
        ("reducer", ""),
    ],
};

pub(super) const INPUT: Keys = Keys {
    location: "under [input]",
    keys: &[
        ("paths", r#"files, folders, globs, s3:// URLs, or "-" for standard input"#),
        ("step", "in a step, the name of an earlier one to read instead"),
        (
            "format",
            r#""csv", "jsonl", "parquet", "arrow" or "lines", which LF, CRLF or CR ends (default: by the mapper and the files)"#,
        ),
        ("quote", r#"the quote of CSV, or "" for none"#),
        ("escape", r"what stands before a quote inside quotes, such as '\'"),
        ("null", r#"more fields that are null, such as ["-999"]"#),
        ("types", r#"types or notations, such as { zip = "string", day = "date(dmy)" }"#),
        ("skip_lines", "how many lines to drop at the top of each file"),
        ("header", "whether each file starts with its columns' names (default: only under std.rows)"),
        (
            "encoding",
            r#"a WHATWG label such as "windows-1252". A byte-order mark wins, unless this is "none""#,
        ),
        ("max_bad_records", "how many records may be rejected (default: 0)"),
        ("split_size", "how much text one mapper instance serves (default: 8MiB)"),
        ("split_compressed", "whether a compressed file has several splits (default: true)"),
        ("max_record_size", "a longer record fails the job (default: 64MiB)"),
        ("version", "the version of a Delta table (default: the latest)"),
        ("mapper", "this input's own mapper"),
    ],
};

pub(super) const OUTPUT: Keys = Keys {
    location: "under [output]",
    keys: &[
        ("path", r#"a folder, an s3:// URL, or "-" for standard output"#),
        (
            "format",
            r#""csv", "jsonl", "parquet", "arrow", "delta" or "text" (default: the input's under std.rows, else text)"#,
        ),
        ("write", r#""both" (default), "key" or "value""#),
        ("separator", "in text, what stands between key and value (default: a tab); in CSV, the delimiter"),
        (
            "header",
            "true for the columns' names, or a line of your own (default: only in CSV). Over whole lines from a plugin, true repeats the input's",
        ),
        ("by_key", "whether each key gets a folder"),
        ("partition_by", "the columns whose values name folders"),
        ("keep_partition_columns", "whether the files have those columns too"),
        ("bucket_by", "the columns to hash into Spark's buckets"),
        ("buckets", "the number of those"),
        ("cluster_by", "2 to 4 columns to cluster each folder's rows by"),
        ("bloom", "the columns of Parquet that get bloom filters"),
        ("row_group_size", "the rows in a row group (default: by their bytes)"),
        ("max_rows", "the most rows in a file"),
        ("max_size", "the most bytes of a file"),
        ("shards", "how many files of equal rows there are, instead"),
        ("skip_empty", "whether part files with no records are left out"),
        ("short_names", "whether files are named part-00000, as in Hadoop Streaming"),
        (
            "compress",
            r#""zstd", "gzip" (not in Arrow), "snappy" (only in Parquet) or "none" (default: zstd in Parquet, else none)"#,
        ),
        ("sync", "whether the result is forced to disk before the commit (default: true)"),
    ],
};

pub(super) const COMPARATOR: Keys = Keys {
    location: "under [comparator]",
    keys: &[
        ("keys", r#"the fields to sort keys by, as in "-k2,2nr"; see `partita streaming --help`"#),
        ("separator", "what stands between a key's fields (default: a tab)"),
    ],
};

pub(super) const COMPONENT: Keys = Keys {
    location: "under [mapper], [partitioner] or [reducer]",
    keys: &[
        ("use", r#"the component, as "PLUGIN.COMPONENT""#),
        ("with", "a table of its options"),
        ("version", r#"what the plugin's version must be; "0.1" takes any 0.1.x"#),
        ("sha256", "what the hash of its file must be, as a run's summary shows it"),
    ],
};
