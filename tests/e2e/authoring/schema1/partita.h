/* Version 1 and partita.schema/1 as they were released, without comments. Never edit this file. */
#ifndef PARTITA_H
#define PARTITA_H
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#ifdef __cplusplus
extern "C" {
#endif
#define PARTITA_ABI_VERSION 1
#define PARTITA_OK 0
#define PARTITA_FAILED 1
#define PARTITA_REJECTED 2
#define PARTITA_END 3
typedef struct partita_bytes {
    const uint8_t *data;
    size_t len;
} partita_bytes;
typedef struct partita_record {
    partita_bytes text;
    uint64_t offset;
} partita_record;
typedef struct partita_value {
    partita_bytes data;
    partita_bytes order;
    uint32_t input;
} partita_value;
typedef struct partita_values {
    int32_t (*next)(struct partita_values *values, partita_value *value);
    int32_t (*rewind)(struct partita_values *values);
} partita_values;
typedef struct partita_state {
    uint8_t *data;
    size_t len;
    size_t capacity;
    int32_t (*reserve)(struct partita_state *state, size_t capacity);
} partita_state;
#define PARTITA_OPTION_ANY 0
#define PARTITA_OPTION_BOOLEAN 1
#define PARTITA_OPTION_INTEGER 2
#define PARTITA_OPTION_FLOAT 3
#define PARTITA_OPTION_TEXT 4
#define PARTITA_OPTION_LIST 5
#define PARTITA_OPTION_TABLE 6
#define PARTITA_OPTION_FILE 7
typedef struct partita_option_info {
    partita_bytes name;
    partita_bytes about;
    uint32_t kind;
    uint32_t required;
} partita_option_info;
typedef struct partita_option_value {
    partita_bytes name;
    uint32_t kind;
    int64_t integer;
    double number;
    partita_bytes text;
    const struct partita_option_value *items;
    size_t item_count;
} partita_option_value;
#define PARTITA_LOG_ERROR 1
#define PARTITA_LOG_WARN 2
#define PARTITA_LOG_INFO 3
#define PARTITA_LOG_DEBUG 4
#define PARTITA_LOG_TRACE 5
typedef struct partita_host {
    uint32_t log_level;
    const void *(*extension)(const struct partita_host *host, partita_bytes name);
    void (*log)(const struct partita_host *host, uint32_t level, partita_bytes message);
    void (*fail)(const struct partita_host *host, partita_bytes message);
    void (*fail_option)(const struct partita_host *host, partita_bytes name, partita_bytes message);
} partita_host;
typedef struct partita_output {
    int32_t (*emit)(struct partita_output *output, partita_bytes key, partita_bytes value);
    int32_t (*emit_ordered)(struct partita_output *output, partita_bytes key, partita_bytes value,
                            partita_bytes order);
    int32_t (*emit_named)(struct partita_output *output, partita_bytes name, partita_bytes key,
                          partita_bytes value);
    int32_t (*count)(struct partita_output *output, partita_bytes name, int64_t amount);
} partita_output;
#define PARTITA_SETUP_TRIAL 1
#define PARTITA_SETUP_HAS_HEADER 2
#define PARTITA_SETUP_CSV 4
typedef struct partita_setup {
    const partita_host *host;
    const partita_option_value *options;
    partita_bytes job_folder;
    partita_bytes file;
    partita_bytes header;
    uint32_t flags;
    uint32_t input;
    uint32_t input_count;
    uint32_t partition;
    uint32_t reducers;
} partita_setup;
#define PARTITA_IGNORES_VALUE 1
#define PARTITA_STATELESS 2
#define PARTITA_FOLD 4
typedef struct partita_instance {
    void *self;
    uint32_t flags;
    uint32_t partitions;
    uint32_t sample_size;
} partita_instance;
typedef struct partita_mapper_calls {
    int32_t (*map)(void *self, const partita_record *record, partita_output *output);
    int32_t (*finish)(void *self, partita_output *output);
} partita_mapper_calls;
typedef struct partita_partitioner_calls {
    int32_t (*partition)(void *self, partita_bytes key, partita_bytes value, uint32_t reducers,
                         int64_t *answer);
    int32_t (*sample)(void *self, const partita_bytes *keys, size_t count);
} partita_partitioner_calls;
typedef struct partita_reducer_calls {
    int32_t (*reduce)(void *self, partita_bytes key, partita_values *values, partita_output *output);
    int32_t (*finish)(void *self, partita_output *output);
    int32_t (*start)(void *self, partita_state *state, partita_bytes value);
    int32_t (*add)(void *self, partita_state *earlier, partita_bytes value);
    int32_t (*merge)(void *self, partita_state *earlier, partita_bytes later);
    int32_t (*output)(void *self, partita_bytes key, partita_bytes state, partita_output *output);
} partita_reducer_calls;
typedef struct partita_component {
    partita_bytes name;
    partita_bytes about;
    const partita_option_info *options;
    size_t option_count;
    int32_t (*create)(const partita_setup *setup, partita_instance *instance);
    void (*destroy)(void *self);
    const void *(*extension)(partita_bytes name);
    const partita_mapper_calls *mapper;
    const partita_partitioner_calls *partitioner;
    const partita_reducer_calls *reducer;
} partita_component;
typedef struct partita_plugin {
    uint32_t abi_version;
    partita_bytes version;
    partita_bytes about;
    const partita_component *components;
    size_t component_count;
    const partita_bytes *needs;
    size_t need_count;
} partita_plugin;
#ifdef __GNUC__
__attribute__((visibility("default")))
#endif
const partita_plugin *partita_plugin_v1(const partita_host *host);
#define PARTITA_SCHEMA "partita.schema/1"
#define PARTITA_TYPE_TEXT 0
#define PARTITA_TYPE_NUMBER 1
#define PARTITA_TYPE_BOOLEAN 2
#define PARTITA_TYPE_DATE 3
#define PARTITA_TYPE_TIME 4
#define PARTITA_TYPE_JSON 5
#define PARTITA_COLUMN_BY_VALUE 1
#define PARTITA_COLUMN_DESCENDING 2
#define PARTITA_COLUMN_IN_KEY 4
#define PARTITA_COLUMN_NO_MARKERS 8
typedef struct partita_column {
    partita_bytes name;
    partita_bytes exact;
    uint32_t kind;
    uint32_t flags;
} partita_column;
#define PARTITA_FORM_TEXT 0
#define PARTITA_FORM_ROW 1
#define PARTITA_FORM_BOTH 2
#define PARTITA_FORM_FIELD 3
#define PARTITA_SCHEMA_WHOLE_RECORD 1
#define PARTITA_SCHEMA_VERBATIM 2
#define PARTITA_SCHEMA_UNDECLARED 4
#define PARTITA_SCHEMA_PROVISIONAL 8
typedef struct partita_schema {
    const partita_column *columns;
    size_t column_count;
    partita_bytes text_header;
    uint32_t form;
    uint32_t flags;
} partita_schema;
#define PARTITA_FILE_ASSUMED_DELIMITER 1
#define PARTITA_FILE_TRAILING_DELIMITER 2
#define PARTITA_FILE_CERTAIN_QUOTES 4
typedef struct partita_file {
    partita_bytes name;
    partita_bytes header;
    uint64_t skipped_lines;
    uint32_t flags;
    uint8_t delimiter;
    uint8_t quote;
    uint8_t escape;
} partita_file;
#define PARTITA_WANTS_TEXT 1
#define PARTITA_WANTS_COLUMNS 2
#define PARTITA_WANTS_TABLE 4
#define PARTITA_WANTS_TYPES 8
typedef struct partita_schema_setup {
    const partita_schema *key;
    const partita_schema *values;
    size_t value_count;
    const partita_file *file;
    const partita_bytes *nulls;
    size_t null_count;
    partita_bytes notes;
    partita_bytes temp;
    uint32_t wants;
} partita_schema_setup;
typedef struct partita_schema_host {
    const partita_schema_setup *(*setup)(const partita_setup *setup);
    int32_t (*sort_key)(const partita_setup *setup, partita_bytes text, partita_bytes *key);
} partita_schema_host;
#define PARTITA_READS_COLUMNS 1
#define PARTITA_DROPS_VALUES 2
#define PARTITA_INPUTS_APART 4
#define PARTITA_CHECKS_VALUES 8
#define PARTITA_SORT_KEYS 16
#define PARTITA_READS_CSV 32
#define PARTITA_SURVEYS 64
#define PARTITA_NEEDS_DIFFERENT 128
#define PARTITA_NEEDS_FIRST 256
#define PARTITA_NEEDS_LAST 512
typedef struct partita_declaration {
    const partita_schema *key;
    const partita_schema *value;
    const partita_bytes *names;
    size_t name_count;
    partita_bytes notes;
    uint64_t needed;
    uint32_t flags;
    uint8_t delimiter;
} partita_declaration;
typedef struct partita_schema_calls {
    int32_t (*declare)(void *self, partita_declaration *declaration);
    int32_t (*survey)(void *self, const partita_file *file, partita_values *records);
    int32_t (*accept)(void *self, partita_bytes value, uint32_t input, uint64_t *nulls, partita_bytes *packed);
} partita_schema_calls;
#define PARTITA_LITERAL(text) {(const uint8_t *)("" text), sizeof(text) - 1}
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
static inline int partita_equal(partita_bytes one, partita_bytes other) {
    return one.len == other.len && partita_starts_with(one, other);
}
static inline const partita_option_value *partita_option(const partita_option_value *table,
                                                         const char *name) {
    for (size_t i = 0; i < table->item_count; i++) {
        if (partita_equal(table->items[i].name, partita_text(name))) return &table->items[i];
    }
    return NULL;
}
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
static inline int32_t partita_state_set(partita_state *state, const void *data, size_t len) {
    if (len > state->capacity && state->reserve(state, len) != PARTITA_OK) return PARTITA_FAILED;
    if (len > 0) memcpy(state->data, data, len);
    state->len = len;
    return PARTITA_OK;
}
static inline const partita_schema_setup *partita_schemas(const partita_setup *setup) {
    const void *found = setup->host->extension(setup->host, partita_text(PARTITA_SCHEMA));
    return found ? ((const partita_schema_host *)found)->setup(setup) : NULL;
}
static inline size_t partita_column_index(const partita_schema *schema, const char *name) {
    size_t index = 0;
    while (index < schema->column_count && !partita_equal(schema->columns[index].name, partita_text(name))) {
        index++;
    }
    return index;
}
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
#ifdef __cplusplus
}
#endif
#endif
