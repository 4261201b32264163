/* A plugin as one was written for version 1. It uses every function and field that the host gives,
 * and shows what it got in its output. Never edit it to make a test pass. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "partita.h"

#define LITERAL(text) {(const uint8_t *)text, sizeof text - 1}
#define TEXT(text) ((partita_bytes)LITERAL(text))
#define SHOWN(bytes) (int)(bytes).len, (bytes).data ? (const char *)(bytes).data : ""

static const partita_host *host;
static const partita_bytes absent;

typedef struct notes {
    char text[512];
    size_t len;
} notes;

static partita_bytes note(notes *to, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(to->text + to->len, sizeof to->text - to->len, format, arguments);
    va_end(arguments);
    to->len = strlen(to->text);
    return (partita_bytes){(const uint8_t *)to->text, to->len};
}

static void note_option(notes *to, const partita_option_value *option) {
    note(to, "(%.*s %u %lld %g %.*s", SHOWN(option->name), option->kind, (long long)option->integer,
         option->number, SHOWN(option->text));
    for (size_t i = 0; i < option->item_count; i++) note_option(to, &option->items[i]);
    note(to, ")");
}

static notes *new_notes(partita_instance *instance) { return instance->self = calloc(1, sizeof(notes)); }

static int32_t create_mapper(const partita_setup *setup, partita_instance *instance) {
    if (setup->options->item_count == 0) {
        setup->host->fail_option(setup->host, absent, TEXT("give it something to show"));
        return PARTITA_FAILED;
    }
    notes *self = new_notes(instance);
    note(self, "%.*s [%.*s] flags %u, input %u of %u, folder %.1s ", SHOWN(setup->file), SHOWN(setup->header),
         setup->flags, setup->input, setup->input_count, (const char *)setup->job_folder.data);
    note_option(self, &setup->options->items[0]);
    return PARTITA_OK;
}

/* The key is the first byte, the value is the offset, and the order is the rest. */
static int32_t map(void *self, const partita_record *record, partita_output *output) {
    (void)self;
    if (output->count(output, TEXT("mapped"), 1) != PARTITA_OK) return PARTITA_FAILED;
    if (record->text.len == 0) {
        host->fail(host, TEXT("it is empty"));
        return PARTITA_REJECTED;
    }
    notes value = {0};
    partita_bytes key = {record->text.data, 1}, order = {record->text.data + 1, record->text.len - 1};
    return output->emit_ordered(output, key, note(&value, "%llu", (unsigned long long)record->offset), order);
}

static int32_t finish(void *self, partita_output *output) {
    return output->emit_named(output, TEXT("setup"), absent, note(self, "."));
}

static int32_t create_partitioner(const partita_setup *setup, partita_instance *instance) {
    (void)setup;
    new_notes(instance);
    instance->flags = PARTITA_IGNORES_VALUE;
    instance->partitions = 2;
    instance->sample_size = 100;
    return PARTITA_OK;
}

static int32_t sample(void *self, const partita_bytes *keys, size_t count) {
    if (count > 0) note(self, "%.*s", SHOWN(keys[count - 1]));
    return PARTITA_OK;
}

/* The greatest key has the last partition to itself. */
static int32_t partition(void *self, partita_bytes key, partita_bytes value, uint32_t reducers,
                         int64_t *answer) {
    (void)value;
    *answer = key.len > 0 && key.data[0] == ((notes *)self)->text[0] ? reducers - 1 : 0;
    return PARTITA_OK;
}

static int32_t create_reducer(const partita_setup *setup, partita_instance *instance) {
    note(new_notes(instance), "partition %u of %u", setup->partition, setup->reducers);
    return PARTITA_OK;
}

/* Shows the first value, and then all of them. */
static int32_t reduce(void *self, partita_bytes key, partita_values *values, partita_output *output) {
    (void)self;
    notes line = {0};
    partita_value value;
    if (values->next(values, &value) != PARTITA_OK) return PARTITA_FAILED;
    note(&line, "%.*s:", SHOWN(value.data));
    int32_t status = values->rewind(values);
    while (status == PARTITA_OK && (status = values->next(values, &value)) == PARTITA_OK) {
        note(&line, " %.*s/%.*s/%u", SHOWN(value.data), SHOWN(value.order), value.input);
    }
    return status == PARTITA_END ? output->emit(output, key, note(&line, ".")) : PARTITA_FAILED;
}

static int32_t create_fold(const partita_setup *setup, partita_instance *instance) {
    (void)setup;
    instance->flags = PARTITA_FOLD | PARTITA_STATELESS;
    return PARTITA_OK;
}

/* The state grows by a thousand bytes for each value. */
static int32_t grow(partita_state *state, size_t more) {
    if (state->len + more > state->capacity && state->reserve(state, state->len + more) != PARTITA_OK) {
        return PARTITA_FAILED;
    }
    memset(state->data + state->len, 0, more);
    state->len += more;
    return PARTITA_OK;
}

static int32_t add(void *self, partita_state *state, partita_bytes value) {
    (void)self, (void)value;
    return grow(state, 1000);
}

static int32_t merge(void *self, partita_state *earlier, partita_bytes later) {
    (void)self;
    return grow(earlier, later.len);
}

static int32_t write_size(void *self, partita_bytes key, partita_bytes state, partita_output *output) {
    (void)self;
    notes size = {0};
    return output->emit(output, key, note(&size, "%zu", state.len));
}

/* By position, so that a field which moved would be noticed. */
static const partita_option_info options[] = {{LITERAL("show"), LITERAL("anything"), PARTITA_OPTION_ANY, 0}};
static const partita_mapper_calls mapper = {map, finish};
static const partita_partitioner_calls partitioner = {partition, sample};
static const partita_reducer_calls reducer = {reduce, finish, NULL, NULL, NULL, NULL};
static const partita_reducer_calls fold = {NULL, NULL, add, add, merge, write_size};
static const partita_component components[] = {
    {LITERAL("initial"), LITERAL("a mapper"), options, 1, create_mapper, free, NULL, &mapper, NULL, NULL},
    {LITERAL("top"), LITERAL("a partitioner"), NULL, 0, create_partitioner, free, NULL, NULL, &partitioner, NULL},
    {LITERAL("list"), LITERAL("a reducer"), NULL, 0, create_reducer, free, NULL, NULL, NULL, &reducer},
    {LITERAL("size"), LITERAL("a fold"), NULL, 0, create_fold, NULL, NULL, NULL, NULL, &fold},
};
static const partita_plugin plugin = {1, LITERAL("1.0"), LITERAL("built for version 1"), components, 4, NULL, 0};

const partita_plugin *partita_plugin_v1(const partita_host *given) {
    host = given;
    if (host->log_level >= PARTITA_LOG_INFO) host->log(host, PARTITA_LOG_INFO, TEXT("loaded"));
    return &plugin;
}
