/* The declarations of version 1 as it was released. Plugins built from them are in use: never edit. */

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

#ifdef __cplusplus
}
#endif

#endif
