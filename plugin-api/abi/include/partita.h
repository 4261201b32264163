/* Version 1 of the binary interface between Partita and its plugins, for C99 and C++11 or later.
 *
 * A plugin is a shared library that defines partita_plugin_v1, and links to nothing of Partita's.
 * Every struct here is frozen: no field is ever added, removed, renamed or moved. The interface
 * grows by named extensions instead. The host never unloads a library. It may change the number of
 * instances, their threads, where it combines, and the bits of partita_setup.flags.
 *
 * Rules for every function:
 * - A pointer passed to a function lives until that function returns, unless it says otherwise.
 * - An instance is created, called and destroyed on one thread, one call at a time. Different
 *   instances run at the same time, on different threads or in different processes. A host
 *   function may call other instances before it returns.
 * - A host function is called on the thread of the callback that was handed its struct.
 * - An int32_t result is a status. When a host function fails, the host knows why: the plugin
 *   returns PARTITA_FAILED at once.
 * - No exception or longjmp crosses the boundary, and each side frees what it allocated. */

#ifndef PARTITA_H
#define PARTITA_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PARTITA_ABI_VERSION 1

/* Statuses. */
#define PARTITA_OK 0
#define PARTITA_FAILED 1   /* The job must fail. A plugin says why with the host's fail first. */
#define PARTITA_REJECTED 2 /* From map, after fail: this record is bad, and whatever was emitted or
                            * counted for it is dropped. From a function whose comment does not
                            * allow it, it means FAILED. */
#define PARTITA_END 3      /* From partita_values.next: the key has no more values. */

/* ---- Data ---- */

/* Borrowed bytes, with no terminator. A null data (with len 0) is absent, which differs from
 * empty. Names and messages are UTF-8; keys, values and records are any bytes. */
typedef struct partita_bytes {
    const uint8_t *data;
    size_t len;
} partita_bytes;

typedef struct partita_record {
    partita_bytes text; /* Without its line end. Never absent. */
    uint64_t offset;    /* Where it starts in its file's decompressed, decoded text. */
} partita_record;

typedef struct partita_value {
    partita_bytes data;  /* As the mapper emitted it. */
    partita_bytes order; /* The order bytes that came with it; empty if none did. */
    uint32_t input;      /* Which [[input]] table it came from, from 0. */
} partita_value;

/* A key's values, by their order bytes and then in input order. There is at least one. */
typedef struct partita_values {
    /* Fills in value and returns OK, or returns END or FAILED. The value's bytes live until the
     * next call of either function here. */
    int32_t (*next)(struct partita_values *values, partita_value *value);
    /* Goes back to before the first value. */
    int32_t (*rewind)(struct partita_values *values);
} partita_values;

/* A fold's state: plain bytes that the host owns, and may move or write to disk between calls.
 * They hold no pointers and have no alignment, so read and write numbers with memcpy. */
typedef struct partita_state {
    uint8_t *data;   /* The plugin may change the bytes in place. Never null. */
    size_t len;      /* How many bytes are in use. The plugin sets it, to at most capacity. */
    size_t capacity; /* How many bytes data has room for. */
    /* Makes capacity at least this large. It keeps the first len bytes, and may move data. */
    int32_t (*reserve)(struct partita_state *state, size_t capacity);
} partita_state;

/* ---- Options ---- */

#define PARTITA_OPTION_ANY 0     /* Only in a partita_option_info: the component checks the kind. */
#define PARTITA_OPTION_BOOLEAN 1 /* The value is in integer, as 0 or 1. */
#define PARTITA_OPTION_INTEGER 2 /* The value is in integer. */
#define PARTITA_OPTION_FLOAT 3   /* The value is in number. Such an option also takes an integer. */
#define PARTITA_OPTION_TEXT 4    /* The value is in text. A TOML date arrives as its text. */
#define PARTITA_OPTION_LIST 5    /* The elements are in items. */
#define PARTITA_OPTION_TABLE 6   /* The entries are in items, each with a name. */
#define PARTITA_OPTION_FILE 7    /* A file that the job names relative to itself. text holds a path
                                  * that opens on whichever machine runs the instance. */

/* One option that a component takes. Before it creates an instance, the host refuses options that
 * are not described, are of another kind, or are required and missing. It does not look inside a
 * list or a table. */
typedef struct partita_option_info {
    partita_bytes name;  /* Its key in `with`. */
    partita_bytes about; /* One line for `partita plugins`, with the default if there is one. */
    uint32_t kind;       /* A PARTITA_OPTION_ kind. */
    uint32_t required;   /* 1 if a job must give it, else 0. */
} partita_option_info;

/* A node in the tree of a job's `with` table. Fields that its kind does not use are zero. */
typedef struct partita_option_value {
    partita_bytes name; /* Its key, if its parent is a table; else absent. */
    uint32_t kind;
    int64_t integer;
    double number;
    partita_bytes text; /* A zero byte follows it, which len does not count. */
    const struct partita_option_value *items;
    size_t item_count;
} partita_option_value;

/* ---- What the host does for a plugin ---- */

#define PARTITA_LOG_ERROR 1
#define PARTITA_LOG_WARN 2
#define PARTITA_LOG_INFO 3  /* Shown by default. */
#define PARTITA_LOG_DEBUG 4 /* Shown with -v. */
#define PARTITA_LOG_TRACE 5 /* Shown with -vv. */

/* The host, as one plugin sees it. It lives as long as the process. */
typedef struct partita_host {
    uint32_t log_level; /* The most detailed level that anyone will see. */
    /* Returns the struct of the named extension, which lives as long as the process, or null if
     * the host lacks it. It may be called on any thread at any time. */
    const void *(*extension)(const struct partita_host *host, partita_bytes name);
    /* Logs a line under the plugin's name. It may be called on any thread at any time. */
    void (*log)(const struct partita_host *host, uint32_t level, partita_bytes message);
    /* Says why the running callback is about to return FAILED or REJECTED. Call it on that
     * callback's thread. */
    void (*fail)(const struct partita_host *host, partita_bytes message);
    /* Like fail, but for create when the job file is at fault. The error points at the option with
     * this name, or at the component if the name is absent. */
    void (*fail_option)(const struct partita_host *host, partita_bytes name, partita_bytes message);
} partita_host;

/* Where a mapper's or a reducer's results go. Every function copies what it is given. */
typedef struct partita_output {
    /* Emits a record. Either part may be absent. The absent key is a key of its own, which sorts
     * before the empty one. */
    int32_t (*emit)(struct partita_output *output, partita_bytes key, partita_bytes value);
    /* Like emit, with bytes that sort the key's values. They matter only if the record is shuffled. */
    int32_t (*emit_ordered)(struct partita_output *output, partita_bytes key, partita_bytes value,
                            partita_bytes order);
    /* Writes a record straight to the file NAME-m-NNNNN or NAME-r-NNNNN. */
    int32_t (*emit_named)(struct partita_output *output, partita_bytes name, partita_bytes key,
                          partita_bytes value);
    /* Adds to one of the plugin's counters. */
    int32_t (*count)(struct partita_output *output, partita_bytes name, int64_t amount);
} partita_output;

/* ---- What a plugin does for the host ---- */

/* The instance only checks the options and declares what it is, before any input is read. It has
 * no file or header, and is destroyed without another call. */
#define PARTITA_SETUP_TRIAL 1
#define PARTITA_SETUP_HAS_HEADER 2 /* The mapper's input has header = true. */
#define PARTITA_SETUP_CSV 4        /* The mapper's input has format = "csv". */

/* The options of a new instance, and its place in the job. Apart from host, it lives until create
 * returns: copy what you keep. */
typedef struct partita_setup {
    const partita_host *host;            /* The same host that the entry function got. */
    const partita_option_value *options; /* The job's `with` table; empty if it has none. */
    partita_bytes job_folder;            /* The folder of the job file, as an absolute path. */
    partita_bytes file;   /* For a mapper, its split's file, as the job names it; else absent. */
    partita_bytes header; /* For a mapper, that file's header record, if it has one; else absent. */
    uint32_t flags;       /* PARTITA_SETUP_ bits. Unknown ones are to be ignored. */
    uint32_t input;       /* For a mapper, which [[input]] table it reads, from 0. */
    uint32_t input_count; /* How many [[input]] tables the job has. */
    uint32_t partition;   /* For a reducer that will write output, its partition. */
    uint32_t reducers;    /* 0 for a map-only job, and in a trial before "auto" is resolved. */
} partita_setup;

/* The partitioner never reads the value, so the host may combine first and pass none. */
#define PARTITA_IGNORES_VALUE 1
/* The reducer carries nothing from key to key, so several instances may share a partition. Its
 * finish is not called. */
#define PARTITA_STATELESS 2
/* The reducer is a fold: start, merge and output are called instead of reduce. */
#define PARTITA_FOLD 4

/* What create gives back. Every field but self must depend only on the options and the reducer count. */
typedef struct partita_instance {
    void *self;           /* The plugin's own pointer, handed to every call of this instance. */
    uint32_t flags;       /* PARTITA_IGNORES_VALUE, PARTITA_STATELESS and PARTITA_FOLD bits. */
    uint32_t partitions;  /* How many partitions a partitioner fills, or 0 for as many as there are. */
    uint32_t sample_size; /* How many keys a partitioner wants as a sample, or 0. It may get fewer. */
} partita_instance;

/* A mapper's functions. An instance serves one split. The host may make further instances to draw
 * a sample, and discards their output. */
typedef struct partita_mapper_calls {
    /* Called for each record, in order. May return REJECTED. */
    int32_t (*map)(void *self, const partita_record *record, partita_output *output);
    /* Called once, after the last record. May be null. */
    int32_t (*finish)(void *self, partita_output *output);
} partita_mapper_calls;

/* A partitioner's functions. Its answer must depend only on the arguments, options and sample,
 * because the host may skip or repeat calls. */
typedef struct partita_partitioner_calls {
    /* Stores the record's partition in answer. An answer outside 0 to reducers - 1 fails the job. */
    int32_t (*partition)(void *self, partita_bytes key, partita_bytes value, uint32_t reducers,
                         int64_t *answer);
    /* Called once, before any partition, if sample_size is not 0. The keys are sorted, may repeat,
     * and may be cut short if very long. May be null otherwise. */
    int32_t (*sample)(void *self, const partita_bytes *keys, size_t count);
} partita_partitioner_calls;

/* A reducer's functions. An instance serves one partition, and sees its keys in unsigned byte order.
 *
 * A fold's start, add and merge are also called on other instances, wherever the host combines, so
 * their results must depend only on their arguments and the options. */
typedef struct partita_reducer_calls {
    /* Called for each key. It need not read every value. May be null for a fold. */
    int32_t (*reduce)(void *self, partita_bytes key, partita_values *values, partita_output *output);
    /* Called once, after the partition's last key, even if it had none. May be null. */
    int32_t (*finish)(void *self, partita_output *output);
    /* Writes the state of one value into state, which arrives empty. */
    int32_t (*start)(void *self, partita_state *state, partita_bytes value);
    /* Adds one value to earlier, as start and then merge would, but faster. May be null. */
    int32_t (*add)(void *self, partita_state *earlier, partita_bytes value);
    /* Merges later into earlier, whose earliest record comes first. Their other records may
     * interleave in any way, and the result must not depend on how they were grouped. */
    int32_t (*merge)(void *self, partita_state *earlier, partita_bytes later);
    /* Called for each key, with the state of all its values. */
    int32_t (*output)(void *self, partita_bytes key, partita_bytes state, partita_output *output);
} partita_reducer_calls;

/* A mapper, a partitioner or a reducer: exactly one of the last three pointers is set. */
typedef struct partita_component {
    partita_bytes name;  /* What follows the dot in use = "PLUGIN.COMPONENT". */
    partita_bytes about; /* One line on what it does. */
    const partita_option_info *options;
    size_t option_count;
    /* Makes an instance, and fills in instance, which arrives zeroed. The host may call it on any
     * thread, at the same time as other calls. */
    int32_t (*create)(const partita_setup *setup, partita_instance *instance);
    /* Frees an instance, and is its last call. The host does not call it if create failed, and may
     * skip it once the job has failed. May be null. */
    void (*destroy)(void *self);
    /* Returns the struct of the named extension, which lives as long as the process, or null if
     * the component lacks it. The host may call it on any thread at any time. May be null. */
    const void *(*extension)(partita_bytes name);
    const partita_mapper_calls *mapper;
    const partita_partitioner_calls *partitioner;
    const partita_reducer_calls *reducer;
} partita_component;

/* A library's table of contents. It and all that it points at live as long as the process, and
 * never change. */
typedef struct partita_plugin {
    uint32_t abi_version;  /* PARTITA_ABI_VERSION. */
    partita_bytes version; /* The plugin's own version, which is only shown to users. */
    partita_bytes about;   /* One line on what it is for. */
    const partita_component *components;
    size_t component_count;
    const partita_bytes *needs; /* Host extensions that it cannot do without, by name. */
    size_t need_count;
} partita_plugin;

/* The one function that a plugin exports. Called on any thread, before every other function, once
 * for each time the library is loaded. The host and the result live as long as the process. To
 * refuse to load, call the host's fail and return null. */
#ifdef __GNUC__
__attribute__((visibility("default")))
#endif
const partita_plugin *partita_plugin_v1(const partita_host *host);

/* ---- The extension partita.schema/1: keys and values as rows of named columns ----
 *
 * A component takes part by answering PARTITA_SCHEMA with its partita_schema_calls. The host answers
 * it with its partita_schema_host. A component that does not take part gets the text form, below.
 * Unknown flags are to be ignored.
 *
 * The host first makes trials whose schemas are provisional, for the flags that follow from their
 * options. It then has mappers survey their files, and makes new trials: mappers with their notes,
 * and the others with the mappers' columns. Those declare what they emit. */

#define PARTITA_SCHEMA "partita.schema/1"

/* What a column holds. A field is always text, and its type says what the text spells. An unknown
 * type is to be taken as text. */
#define PARTITA_TYPE_TEXT 0    /* Text, or no known type. */
#define PARTITA_TYPE_NUMBER 1  /* A decimal number, such as -12.50 or 1e-3. */
#define PARTITA_TYPE_BOOLEAN 2 /* true or false. */
#define PARTITA_TYPE_DATE 3    /* A day in ISO 8601. */
#define PARTITA_TYPE_TIME 4    /* A time in ISO 8601, with or without its day. */
#define PARTITA_TYPE_JSON 5    /* JSON text, or a string if the row marks the field as one. */

#define PARTITA_COLUMN_BY_VALUE 1   /* This key column groups and sorts by its type, with nulls last.
                                     * The host rewrites each number in one plain spelling. */
#define PARTITA_COLUMN_DESCENDING 2 /* This key column sorts in descending order. */
#define PARTITA_COLUMN_IN_KEY 4     /* This column of a whole record is also in the key, unchanged. */
#define PARTITA_COLUMN_NO_MARKERS 8 /* Its source has real nulls, so markers such as NA are values. */

typedef struct partita_column {
    partita_bytes name;  /* As its source spells it, which need not be UTF-8. */
    partita_bytes exact; /* The type in full, such as int32 or decimal(12,2); absent if unknown. */
    uint32_t kind;       /* A PARTITA_TYPE_. */
    uint32_t flags;      /* PARTITA_COLUMN_ bits. */
} partita_column;

/* How a key or a value holds its fields. Columns past its end are null. */
#define PARTITA_FORM_TEXT 0  /* The text form: fields between tabs, as they are. An empty one is
                              * null, and the last column takes all the rest. */
#define PARTITA_FORM_ROW 1   /* Fields between tabs, in which \\, \t, \n and \r stand for a backslash,
                              * tab, LF and CR. An empty one is null. A zero byte at a field's start
                              * marks it as a string, and is no part of it: the empty string needs
                              * one, and so does a field that starts with a zero byte. */
#define PARTITA_FORM_BOTH 2  /* Only for a mapper's value: a row, an LF and then the text form. */
#define PARTITA_FORM_FIELD 3 /* Only for a partitioner's key, whenever it has one declared column:
                              * that field's own bytes. It is absent if it is null. */

#define PARTITA_SCHEMA_WHOLE_RECORD 1 /* The value has all the columns of its input. */
#define PARTITA_SCHEMA_VERBATIM 2     /* A row's escapes are decoded in its text form, and not kept. */
#define PARTITA_SCHEMA_UNDECLARED 4   /* No schema was declared: there is one column, key or value. */
#define PARTITA_SCHEMA_PROVISIONAL 8  /* In a trial before the input is seen: the columns are not
                                       * known yet, so a missing one is no error. */

/* The columns of a job's keys, or of its values. */
typedef struct partita_schema {
    const partita_column *columns;
    size_t column_count;
    partita_bytes text_header; /* The text form's header. If absent, it is the names joined by tabs. */
    uint32_t form;             /* A PARTITA_FORM_. */
    uint32_t flags;            /* PARTITA_SCHEMA_ bits. */
} partita_schema;

#define PARTITA_FILE_ASSUMED_DELIMITER 1  /* Neither the job nor a header shows the delimiter. */
#define PARTITA_FILE_TRAILING_DELIMITER 2 /* Most of its first rows end in an extra delimiter. */
#define PARTITA_FILE_CERTAIN_QUOTES 4     /* The job or the first rows show that quotes enclose fields. */

/* An input file. Its last four fields are 0 unless it is read as CSV. */
typedef struct partita_file {
    partita_bytes name;     /* As the job names it. */
    partita_bytes header;   /* Its header record; absent if it has none. */
    uint64_t skipped_lines; /* How many lines were skipped above the header. */
    uint32_t flags;         /* PARTITA_FILE_ bits. */
    uint8_t delimiter;
    uint8_t quote;  /* 0 for none. */
    uint8_t escape; /* 0 for none. */
} partita_file;

/* What the rest of the job does with a mapper's values. With no bit set, it never looks at them. */
#define PARTITA_WANTS_TEXT 1    /* It reads or writes their text form. */
#define PARTITA_WANTS_COLUMNS 2 /* A component reads their columns. */
#define PARTITA_WANTS_TABLE 4   /* The output writes their columns, so no row may have more fields. */
#define PARTITA_WANTS_TYPES 8   /* The output keeps the types of keys and values. */

/* What the extension adds to a partita_setup. It lives as long as that setup. */
typedef struct partita_schema_setup {
    const partita_schema *key;    /* For a partitioner or a reducer, the schema of its keys. */
    const partita_schema *values; /* The schema of its values; with PARTITA_INPUTS_APART, one per input. */
    size_t value_count;
    const partita_file *file;     /* For a mapper, its split's file; null in a trial. */
    const partita_bytes *nulls;   /* For a mapper, the entries of input.null. */
    size_t null_count;
    partita_bytes notes; /* For a mapper, what its survey noted; absent until there has been one. */
    partita_bytes temp;  /* A mapper's or a reducer's folder for temporary files, or absent. */
    uint32_t wants;      /* PARTITA_WANTS_ bits. */
} partita_schema_setup;

/* The host's functions. Call them only during create, with the same pointer that it was given. */
typedef struct partita_schema_host {
    const partita_schema_setup *(*setup)(const partita_setup *setup);
    /* For a partitioner: stores the sort key of a key that is written as for `partita which`. It
     * lives until the next call. FAILED means that the text is no such key. */
    int32_t (*sort_key)(const partita_setup *setup, partita_bytes text, partita_bytes *key);
} partita_schema_host;

#define PARTITA_READS_COLUMNS 1  /* A partitioner or a reducer reads the value's columns. A reducer
                                  * with neither this bit nor the next passes values on as they are. */
#define PARTITA_DROPS_VALUES 2   /* A reducer neither reads values nor writes them. */
#define PARTITA_INPUTS_APART 4   /* A reducer takes each input's values in that input's own schema. */
#define PARTITA_CHECKS_VALUES 8  /* The host is to call the reducer's accept. */
#define PARTITA_SORT_KEYS 16     /* A partitioner gets sort keys, in its sample too: opaque bytes
                                  * that compare as the job's keys sort. */
#define PARTITA_READS_CSV 32     /* A mapper reads CSV, so that is its input's default format. */
#define PARTITA_SURVEYS 64       /* The host is to call the mapper's survey. */
/* With one of the next three, the host may drop a key's other values, or hand them over all the same.
 * With several, it drops none. */
#define PARTITA_NEEDS_DIFFERENT 128 /* A reducer needs only the first of a key's equal values. */
#define PARTITA_NEEDS_FIRST 256     /* A reducer needs only the first `needed` values of a key. */
#define PARTITA_NEEDS_LAST 512      /* A reducer needs only the last `needed` values of a key. */

/* What an instance emits and needs. All that it points at lives until the instance's next call. */
typedef struct partita_declaration {
    /* The schemas of what a mapper or a reducer emits. Null declares none, except that a reducer's
     * keys are then like those that it gets. */
    const partita_schema *key;
    const partita_schema *value;
    /* The columns that a mapper seeks by name. They help the host to find a CSV file's delimiter. */
    const partita_bytes *names;
    size_t name_count;
    partita_bytes notes;         /* What the survey learned, for the mapper's later instances. */
    uint64_t needed;             /* The count for NEEDS_FIRST or NEEDS_LAST. */
    uint32_t flags;              /* The ten bits above. They must depend only on the options. */
    uint8_t delimiter;           /* A mapper's CSV delimiter, or 0 for the host to find it. */
} partita_declaration;

/* A component's functions. A trial gets declare and survey, although it gets no call of its role. */
typedef struct partita_schema_calls {
    /* Fills in declaration, which arrives zeroed. It must depend only on the setup and the survey. */
    int32_t (*declare)(void *self, partita_declaration *declaration);
    /* Shows one mapper instance each file of its input in turn, before any is mapped, until it returns
     * END. It may read as many records as it needs, and cannot rewind them. May be null. */
    int32_t (*survey)(void *self, const partita_file *file, partita_values *records);
    /* Shows a reducer each value as a mapper emits it, on instances that write no output. REJECTED
     * rejects the mapper's record. It adds the nulls that it will skip to nulls. packed arrives absent:
     * the reducer may point it at a form of the value that is quicker to read again, and that lives until
     * the instance's next call. It may later get either form. May be null. */
    int32_t (*accept)(void *self, partita_bytes value, uint32_t input, uint64_t *nulls, partita_bytes *packed);
} partita_schema_calls;

/* ---- The extension partita.task/1: an instance's task, shared data, and lists of files ----
 *
 * The host answers PARTITA_TASK with its partita_task_host. Under such a host, a call of fail during
 * destroy fails the job. */

#define PARTITA_TASK "partita.task/1"

/* Another bit of partita_instance.flags: what a mapper or a reducer emits during a call may stem from
 * earlier ones. No failure is then blamed on the record or the key at hand. */
#define PARTITA_DEFERS_OUTPUT 8

/* Another kind of option: a list of files, or a table of names and files. It arrives as a table whose
 * entries are of the kind PARTITA_OPTION_FILE. A file of a list has its own name there. */
#define PARTITA_OPTION_FILES 8

#define PARTITA_KEYS_ARE_TEXT 1   /* Emitted keys are written or read as text, so none may be binary. */
#define PARTITA_VALUES_ARE_TEXT 2 /* The same holds for emitted values. */

/* What an instance works on. It lives as long as the setup. */
typedef struct partita_task {
    partita_bytes path; /* For a mapper, the absolute path or the URL of its split's file; else absent. */
    uint32_t split;     /* For a mapper, its split's number. They rise in input order, with gaps. */
    uint32_t flags;     /* The two bits above. Unknown ones are to be ignored. */
} partita_task;

/* Loads data that instances share. */
typedef struct partita_loader {
    void *context; /* The plugin's own pointer, handed to load. */
    /* Stores a pointer to the data, which must live as long as the process and be safe to read on any
     * thread. */
    int32_t (*load)(void *context, const void **data);
} partita_loader;

/* The host's functions. Call them only during create, with the same pointer that it was given. */
typedef struct partita_task_host {
    const partita_task *(*task)(const partita_setup *setup);
    /* Stores the data that this process has under name for this component and these options. If there
     * is none yet, it calls the loader on this thread while other instances wait, and returns the
     * loader's status. */
    int32_t (*share)(const partita_setup *setup, partita_bytes name, const partita_loader *loader,
                     const void **data);
} partita_task_host;

/* ---- The extension partita.sample/1: a partitioner's sample, with the weight of each key ----
 *
 * A partitioner takes part by answering PARTITA_SAMPLE with its partita_sample_calls. */

#define PARTITA_SAMPLE "partita.sample/1"

typedef struct partita_weighted_key {
    partita_bytes key; /* The whole key. An absent one is empty here. */
    uint64_t records;  /* How many of the sample's records have it. */
    uint64_t bytes;    /* The size of those records' keys and values. */
} partita_weighted_key;

typedef struct partita_sample_calls {
    /* Called in place of partita_partitioner_calls.sample, which may then be null. The keys are sorted,
     * and differ from each other. */
    int32_t (*sample)(void *self, const partita_weighted_key *keys, size_t count);
} partita_sample_calls;

/* ---- The extension partita.split/1: where a mapper's split ends, and how many splits the job has ----
 *
 * The host answers PARTITA_SPLIT with its partita_split_host. */

#define PARTITA_SPLIT "partita.split/1"

/* The splits, as an instance sees them. It lives as long as the setup. */
typedef struct partita_splits {
    /* For a mapper, the offset at which its split ends. For a compressed file that is one split, it is
     * the file's size as stored. It is 0 where it is unknown, as in a pipe. */
    uint64_t end;
    /* For a mapper or a reducer that is no trial, how many splits the job has. A file whose text has no
     * known length counts as one. */
    uint64_t count;
} partita_splits;

/* The host's function. Call it only during create, with the same pointer that it was given. */
typedef struct partita_split_host {
    const partita_splits *(*splits)(const partita_setup *setup);
} partita_split_host;

/* ---- The extension partita.batch/1: typed columns, many rows at a time ----
 *
 * A batch component is a partitioner, a function or a mapper. It leaves the three tables of its
 * partita_component null, and answers PARTITA_BATCH with its partita_batch_calls. Its plugin lists the
 * name in needs. During create it tells the partita_batch_host which columns it reads and writes.
 * Their values then cross as Arrow's C Data Interface has them. The host checks the length, the type
 * and the buffers of each column that it is given, but must trust its pointers.
 *
 * A type is named as in input.types. Its arrays have Arrow's usual format for it: "u" for a string,
 * "z" for binary, "+l" for a list, and 128 bits for a decimal of up to 38 digits. The host also takes
 * the large and the view formats. */

#define PARTITA_BATCH "partita.batch/1"

/* It gives one column of whole numbers, which it need not declare: each row's partition. */
#define PARTITA_ROLE_PARTITIONER 1
/* It is called in expressions, takes its arguments as columns, and writes one column. */
#define PARTITA_ROLE_FUNCTION 2
#define PARTITA_ROLE_MAPPER 3 /* It writes any columns, and may drop or repeat rows. */

/* More bits of partita_instance.flags, for a mapper. With the first, each of its rows also has the
 * columns of its source row, apart from those whose names it writes. */
#define PARTITA_KEEPS_COLUMNS 16
#define PARTITA_REPEATS_ROWS 32 /* It may make several rows of one. */

/* This trial comes before the input is seen. Only a key's columns are listed, and any name or type is
 * accepted. */
#define PARTITA_INPUT_PROVISIONAL 1
/* The job's result stores the columns' types, as Parquet does and CSV does not. */
#define PARTITA_INPUT_STORES_TYPES 2

/* The structs, flags and guard that Arrow specifies, so that its own header may come first. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *schema);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *array);
    void *private_data;
};

#endif

typedef struct ArrowSchema partita_arrow_schema;
typedef struct ArrowArray partita_arrow_array;

/* A column that an instance may read. */
typedef struct partita_batch_column {
    partita_bytes name;      /* A function's argument is named as it was written. */
    partita_bytes type_name; /* Its own type. That of text is the one that all its rows fit. */
} partita_batch_column;

/* What an instance may read. It lives as long as the setup. */
typedef struct partita_batch_input {
    /* A mapper's input, a function's arguments, or for a partitioner the key's columns and then the
     * value's. */
    const partita_batch_column *columns;
    size_t column_count;
    size_t key_count; /* How many of them are the key's. */
    uint32_t flags;   /* PARTITA_INPUT bits. Unknown ones are to be ignored. */
} partita_batch_input;

/* The host's functions. Call them only during create, with the same pointer that it was given. */
typedef struct partita_batch_host {
    const partita_batch_input *(*input)(const partita_setup *setup);
    /* Makes the column with this index the next one of the instance's batches. It gets this type, or
     * its own if that is absent. A row whose value the type does not hold is a bad record. */
    int32_t (*read)(const partita_setup *setup, size_t index, partita_bytes type_name);
    /* The same for the column with this name, whatever its letter case. */
    int32_t (*read_named)(const partita_setup *setup, partita_bytes name, partita_bytes type_name);
    /* Makes every column one of its batches, in its own type. A key's column that the value has too
     * comes once. */
    int32_t (*read_all)(const partita_setup *setup);
    /* Declares the next column that it writes. A function's needs no name. */
    int32_t (*write)(const partita_setup *setup, partita_bytes name, partita_bytes type_name);
} partita_batch_host;

/* Where the results of one batch go. Every function copies what it is given, and releases nothing. */
typedef struct partita_batch_output {
    int64_t failed_row; /* The index of the row that a failure is about. It arrives as -1, for none. */
    /* Gives the next column. It has a value for each row of the batch, rejected ones too, or else for
     * each of the sources. A mapper that makes no row need give none. */
    int32_t (*column)(struct partita_batch_output *output, const partita_arrow_schema *schema,
                      const partita_arrow_array *array);
    /* For a mapper whose rows are not those of the batch: the index of the row that each was made of.
     * They rise, and are equal only with PARTITA_REPEATS_ROWS. */
    int32_t (*sources)(struct partita_batch_output *output, const uint32_t *rows, size_t count);
    /* Makes a row of the batch a bad record. What was made of it is dropped. */
    int32_t (*reject)(struct partita_batch_output *output, size_t row, partita_bytes reason);
} partita_batch_output;

typedef struct partita_batch_calls {
    uint32_t role; /* A PARTITA_ROLE. */
    /* Works on at least one row. batch is a struct array with the columns that it reads, and no offset.
     * The plugin may move it. A row's result must depend only on that row and the options, because the
     * host may batch, skip or repeat rows in any way. */
    int32_t (*process)(void *self, const partita_arrow_schema *schema, partita_arrow_array *batch,
                       partita_batch_output *output);
} partita_batch_calls;

/* ---- Conveniences, which are compiled into the plugin and are no part of the interface ---- */

/* Initialises a partita_bytes in a table with a string literal. */
#define PARTITA_LITERAL(text) {(const uint8_t *)("" text), sizeof(text) - 1}

/* How many elements an array has. */
#define PARTITA_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline partita_bytes partita_slice(const void *data, size_t len) {
    partita_bytes bytes = {(const uint8_t *)data, len};
    return bytes;
}

static inline partita_bytes partita_absent(void) { return partita_slice(NULL, 0); }

static inline partita_bytes partita_text(const char *text) { return partita_slice(text, strlen(text)); }

static inline int partita_starts_with(partita_bytes bytes, partita_bytes prefix) {
    return bytes.len >= prefix.len && (prefix.len == 0 || memcmp(bytes.data, prefix.data, prefix.len) == 0);
}

/* Whether they hold the same bytes. Absent counts as empty. */
static inline int partita_equal(partita_bytes one, partita_bytes other) {
    return one.len == other.len && partita_starts_with(one, other);
}

/* A table's entry with this name, or null. */
static inline const partita_option_value *partita_option(const partita_option_value *table,
                                                         const char *name) {
    for (size_t i = 0; i < table->item_count; i++) {
        if (partita_equal(table->items[i].name, partita_text(name))) return &table->items[i];
    }
    return NULL;
}

/* These three report an error to the host, and give the status to return. */
static inline int32_t partita_fail(const partita_host *host, const char *message) {
    host->fail(host, partita_text(message));
    return PARTITA_FAILED;
}

static inline int32_t partita_reject(const partita_host *host, const char *reason) {
    host->fail(host, partita_text(reason));
    return PARTITA_REJECTED;
}

static inline int32_t partita_fail_option(const partita_host *host, const char *name, const char *message) {
    host->fail_option(host, partita_text(name), partita_text(message));
    return PARTITA_FAILED;
}

/* Replaces a state with a copy of len bytes, which lie outside it. */
static inline int32_t partita_state_set(partita_state *state, const void *data, size_t len) {
    if (len > state->capacity && state->reserve(state, len) != PARTITA_OK) return PARTITA_FAILED;
    if (len > 0) memcpy(state->data, data, len);
    state->len = len;
    return PARTITA_OK;
}

/* Returns the schemas, or null if the host lacks the extension. Call it during create. */
static inline const partita_schema_setup *partita_schemas(const partita_setup *setup) {
    const void *found = setup->host->extension(setup->host, partita_text(PARTITA_SCHEMA));
    return found ? ((const partita_schema_host *)found)->setup(setup) : NULL;
}

/* Gets data that all instances share, and has load make it if this is the first. Under a host that lacks
 * partita.task/1, every instance loads its own. Call it during create. */
static inline int32_t partita_side_data(const partita_setup *setup, const char *name,
                                        int32_t (*load)(void *context, const void **data), void *context,
                                        const void **data) {
    const void *found = setup->host->extension(setup->host, partita_text(PARTITA_TASK));
    partita_loader loader = {context, load};
    if (!found) return load(context, data);
    return ((const partita_task_host *)found)->share(setup, partita_text(name), &loader, data);
}

/* The index of the column with exactly this name, or column_count if there is none. */
static inline size_t partita_column_index(const partita_schema *schema, const char *name) {
    size_t index = 0;
    while (index < schema->column_count && !partita_equal(schema->columns[index].name, partita_text(name))) {
        index++;
    }
    return index;
}

/* One field of a key or a value, which is absent if it is null. form and column_count are those of
 * its schema. buffer has room for data.len bytes, and the result may lie in it. */
static inline partita_bytes partita_field(partita_bytes data, uint32_t form, size_t column_count,
                                          size_t index, uint8_t *buffer) {
    if (form == PARTITA_FORM_FIELD) return index == 0 ? data : partita_absent();
    size_t start = 0, len = 0;
    for (size_t passed = 0; passed < index; start++) {
        if (start == data.len) return partita_absent();
        passed += data.data[start] == '\t';
    }
    int takes_rest = form == PARTITA_FORM_TEXT && index + 1 == column_count;
    size_t end = start;
    while (end < data.len && (takes_rest || data.data[end] != '\t')) end++;
    if (end == start) return partita_absent();
    if (form == PARTITA_FORM_TEXT) return partita_slice(data.data + start, end - start);
    for (size_t at = start + (data.data[start] == 0); at < end; at++) {
        uint8_t byte = data.data[at];
        if (byte == '\\' && at + 1 < end) {
            byte = data.data[++at];
            byte = (uint8_t)(byte == 't' ? '\t' : byte == 'n' ? '\n' : byte == 'r' ? '\r' : byte);
        }
        buffer[len++] = byte;
    }
    return partita_slice(buffer, len);
}

/* Returns the functions with which a batch component declares its columns. Call it during create. */
static inline const partita_batch_host *partita_batches(const partita_setup *setup) {
    return (const partita_batch_host *)setup->host->extension(setup->host, partita_text(PARTITA_BATCH));
}

static inline int partita_is_null(const partita_arrow_array *column, size_t row) {
    const uint8_t *valid = column->n_buffers > 0 ? (const uint8_t *)column->buffers[0] : NULL;
    size_t at = (size_t)column->offset + row;
    return column->n_buffers == 0 || (valid && !(valid[at / 8] >> at % 8 & 1));
}

/* The values of a column of fixed width, as in PARTITA_VALUES(double, column)[row]. */
#define PARTITA_VALUES(type, column) ((const type *)(column)->buffers[1] + (column)->offset)

/* One value of a column of strings or of binary. It is absent if it is null. */
static inline partita_bytes partita_string(const partita_arrow_array *column, size_t row) {
    if (partita_is_null(column, row)) return partita_absent();
    const int32_t *ends = PARTITA_VALUES(int32_t, column) + row;
    if (ends[0] == ends[1]) return partita_text("");
    return partita_slice((const uint8_t *)column->buffers[2] + ends[0], (size_t)(ends[1] - ends[0]));
}

/* Gives the host a column that is not nested, from Arrow's buffers for it. The first may be null. */
static inline int32_t partita_give_buffers(partita_batch_output *output, const char *format, size_t rows,
                                           const void **buffers, int count) {
    partita_arrow_schema schema = {format, "", NULL, ARROW_FLAG_NULLABLE, 0, NULL, NULL, NULL, NULL};
    partita_arrow_array array = {(int64_t)rows, -1, 0, count, 0, buffers, NULL, NULL, NULL, NULL};
    return output->column(output, &schema, &array);
}

/* Gives it a column of fixed width with no nulls. The format is "l" for int64_t, and "g" for double. */
static inline int32_t partita_give_values(partita_batch_output *output, const char *format,
                                          const void *values, size_t rows) {
    const void *buffers[] = {NULL, values};
    return partita_give_buffers(output, format, rows, buffers, 2);
}

/* Gives it a column of strings, in which an absent one is null. */
static inline int32_t partita_give_strings(partita_batch_output *output, const partita_bytes *strings,
                                           size_t rows) {
    size_t len = 0;
    for (size_t row = 0; row < rows; row++) len += strings[row].len;
    int64_t *ends = (int64_t *)calloc((rows + 1) * (sizeof *ends + 1) + len, 1);
    if (!ends) return PARTITA_FAILED;
    uint8_t *valid = (uint8_t *)(ends + rows + 1), *text = valid + rows + 1;
    for (size_t row = 0; row < rows; row++) {
        if (strings[row].data) valid[row / 8] |= (uint8_t)(1 << row % 8);
        if (strings[row].len) memcpy(text + ends[row], strings[row].data, strings[row].len);
        ends[row + 1] = ends[row] + (int64_t)strings[row].len;
    }
    const void *buffers[] = {valid, ends, text};
    int32_t status = partita_give_buffers(output, "U", rows, buffers, 3);
    free(ends);
    return status;
}

#ifdef __cplusplus
}
#endif

#endif
