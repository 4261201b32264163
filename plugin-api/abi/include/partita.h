/* Version 1 of the binary interface between Partita and its plugins, for C99 and C++11 or later.
 *
 * A plugin is a shared library that defines partita_plugin_v1, and links to nothing of Partita's.
 * Every struct here is frozen: no field is ever added, removed, renamed or moved. The interface
 * grows by named extensions instead.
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
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PARTITA_ABI_VERSION 1

/* Statuses. */
#define PARTITA_OK 0
#define PARTITA_FAILED 1   /* The job must fail. A plugin says why with the host's fail first. */
#define PARTITA_REJECTED 2 /* From map alone, after fail: this record is bad, and whatever was
                            * emitted or counted for it is dropped. Elsewhere it means FAILED. */
#define PARTITA_END 3      /* From partita_values.next alone: the key has no more values. */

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
    size_t len;      /* How many are in use. The plugin sets it, to at most capacity. */
    size_t capacity; /* How many data has room for. */
    /* Makes capacity at least this large. It keeps the first len bytes, and may move data. */
    int32_t (*reserve)(struct partita_state *state, size_t capacity);
} partita_state;

/* ---- Options ---- */

#define PARTITA_OPTION_ANY 0     /* In a description alone: the component checks the kind itself. */
#define PARTITA_OPTION_BOOLEAN 1 /* integer is 0 or 1. */
#define PARTITA_OPTION_INTEGER 2 /* integer holds it. */
#define PARTITA_OPTION_FLOAT 3   /* number holds it. Described so, it also takes an integer. */
#define PARTITA_OPTION_TEXT 4    /* text holds it. A TOML date arrives as its text. */
#define PARTITA_OPTION_LIST 5    /* items holds its elements. */
#define PARTITA_OPTION_TABLE 6   /* items holds its entries, each with a name. */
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
    partita_bytes text; /* A zero byte follows it, outside len. */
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
    /* The struct of the extension with this name, which lives as long as the process, or null if
     * the host lacks it. Any thread, any time. */
    const void *(*extension)(const struct partita_host *host, partita_bytes name);
    /* Shows a line under the plugin's name. Any thread, any time. */
    void (*log)(const struct partita_host *host, uint32_t level, partita_bytes message);
    /* Says why the running callback is about to return FAILED or REJECTED. On its thread. */
    void (*fail)(const struct partita_host *host, partita_bytes message);
    /* As fail, from create, when the job file is at fault. The error points at the option with
     * this name, or at the component if the name is absent. */
    void (*fail_option)(const struct partita_host *host, partita_bytes name, partita_bytes message);
} partita_host;

/* Where a mapper's or a reducer's results go. Every function copies what it is given. */
typedef struct partita_output {
    /* Emits a record. Either part may be absent. The absent key is a key of its own, which sorts
     * before the empty one. */
    int32_t (*emit)(struct partita_output *output, partita_bytes key, partita_bytes value);
    /* As emit, with bytes that sort the key's values. Only a shuffle heeds them. */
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

/* What an instance is made for. Apart from host, it lives until create returns: copy what you keep. */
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
    uint32_t reducers;    /* 0 for a map-only job, and in a trial while "auto" is open. */
} partita_setup;

/* The partitioner never reads the value, so the host may combine first and pass none. */
#define PARTITA_IGNORES_VALUE 1
/* The reducer carries nothing from key to key, so several instances may share a partition. Its
 * finish is not called. */
#define PARTITA_STATELESS 2
/* The reducer is a fold: start, merge and output are called instead of reduce. */
#define PARTITA_FOLD 4

/* What create gives back. All but self must follow from the options and the reducer count. */
typedef struct partita_instance {
    void *self;           /* The plugin's own pointer, handed to every call of this instance. */
    uint32_t flags;       /* The three bits above. */
    uint32_t partitions;  /* How many a partitioner fills, or 0 for as many as there are. */
    uint32_t sample_size; /* How many keys a partitioner wants as a sample, or 0. It may get fewer. */
} partita_instance;

/* A mapper. An instance serves one split. Others map records for a sample, and leave no trace. */
typedef struct partita_mapper_calls {
    /* Called for each record, in order. May return REJECTED. */
    int32_t (*map)(void *self, const partita_record *record, partita_output *output);
    /* Called once, after the last record. May be null. */
    int32_t (*finish)(void *self, partita_output *output);
} partita_mapper_calls;

/* A partitioner. Its answer follows from the arguments, options and sample alone, so the host may
 * skip or repeat calls. */
typedef struct partita_partitioner_calls {
    /* Stores the record's partition in answer. Outside 0 to reducers - 1 the job fails. */
    int32_t (*partition)(void *self, partita_bytes key, partita_bytes value, uint32_t reducers,
                         int64_t *answer);
    /* Called once, before any partition, if sample_size is not 0. The keys are sorted, may repeat,
     * and may be cut short if very long. May be null otherwise. */
    int32_t (*sample)(void *self, const partita_bytes *keys, size_t count);
} partita_partitioner_calls;

/* A reducer. An instance serves one partition, and sees its keys in unsigned byte order.
 *
 * A fold's start, add and merge are also called on other instances, wherever the host combines, so
 * their results must follow from their arguments and the options alone. */
typedef struct partita_reducer_calls {
    /* Called for each key. It need not read every value. May be null for a fold. */
    int32_t (*reduce)(void *self, partita_bytes key, partita_values *values, partita_output *output);
    /* Called once, after the partition's last key, even if it had none. May be null. */
    int32_t (*finish)(void *self, partita_output *output);
    /* Writes the state of one value into state, which arrives empty. */
    int32_t (*start)(void *self, partita_state *state, partita_bytes value);
    /* Does what merge would do with the start of value, but faster. May be null. */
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
    /* Makes an instance, and fills in instance, which arrives zeroed. Any thread, at the same time
     * as other calls. */
    int32_t (*create)(const partita_setup *setup, partita_instance *instance);
    /* Frees an instance: its last call. It is not made if create failed, and may not be once the
     * job has. May be null. */
    void (*destroy)(void *self);
    /* The struct of the extension with this name, which lives as long as the process, or null if
     * the component lacks it. Any thread, any time. May be null. */
    const void *(*extension)(partita_bytes name);
    const partita_mapper_calls *mapper;
    const partita_partitioner_calls *partitioner;
    const partita_reducer_calls *reducer;
} partita_component;

/* A library's table of contents. It and all that it points at live as long as the process, and
 * never change. */
typedef struct partita_plugin {
    uint32_t abi_version;  /* PARTITA_ABI_VERSION. */
    partita_bytes version; /* The plugin's own version, for people. */
    partita_bytes about;   /* One line on what it is for. */
    const partita_component *components;
    size_t component_count;
    const partita_bytes *needs; /* Host extensions that it cannot do without, by name. */
    size_t need_count;
} partita_plugin;

/* The one function that a plugin exports. Called on any thread, before every other function, once
 * for each time the library is loaded. The host and the result live as long as the process. Null,
 * after the host's fail, refuses. */
#ifdef __GNUC__
__attribute__((visibility("default")))
#endif
const partita_plugin *partita_plugin_v1(const partita_host *host);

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

/* These three tell the host why, and give the status to return. */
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

#ifdef __cplusplus
}
#endif

#endif
