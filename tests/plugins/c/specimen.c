/* A plugin for the tests of loading. Its mappers show what reached them, its other components
 * make mistakes that the Rust SDK rules out, and these macros break the library as a whole:
 *
 *   TAG        the text that the mapper `tag` emits
 *   VERSION    the ABI version that it claims
 *   ON_LOAD    a statement that runs as the library is opened
 *   SPOIL      a statement that runs before the tables are handed over
 *   UNDEFINED  calls a function that nothing defines
 *   NEEDS      needs an extension that no host has
 *   DECLINES   refuses to start */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "partita.h"

#ifndef TAG
#define TAG "specimen"
#endif
#ifndef VERSION
#define VERSION PARTITA_ABI_VERSION
#endif

#ifdef ON_LOAD
__attribute__((constructor)) static void on_load(void) { ON_LOAD; }
#endif

/* Exported, so that one copy of this plugin could be bound to another's. */
const char *specimen_tag(void) { return TAG; }

int nowhere_defined(void);

static int32_t create_plain(const partita_setup *setup, partita_instance *instance) { return PARTITA_OK; }

static int32_t map_tag(void *self, const partita_record *record, partita_output *output) {
#ifdef UNDEFINED
    nowhere_defined();
#endif
    return output->emit(output, record->text, partita_text(specimen_tag()));
}

static void describe(FILE *to, const partita_option_value *value) {
    int is_list = value->kind == PARTITA_OPTION_LIST;
    if (value->name.data) fprintf(to, "%.*s=", (int)value->name.len, (const char *)value->name.data);
    switch (value->kind) {
    case PARTITA_OPTION_BOOLEAN: fputs(value->integer ? "yes" : "no", to); return;
    case PARTITA_OPTION_INTEGER: fprintf(to, "%lld", (long long)value->integer); return;
    case PARTITA_OPTION_FLOAT: fprintf(to, "%.2f", value->number); return;
    case PARTITA_OPTION_TEXT: fprintf(to, "'%s'", (const char *)value->text.data); return;
    case PARTITA_OPTION_FILE: fprintf(to, "<%s>", (const char *)value->text.data); return;
    }
    fputc(is_list ? '[' : '{', to);
    for (size_t i = 0; i < value->item_count; i++) {
        describe(to, &value->items[i]);
        fputc(' ', to);
    }
    fputc(is_list ? ']' : '}', to);
}

static int32_t create_options(const partita_setup *setup, partita_instance *instance) {
    char *text;
    size_t len;
    FILE *to = open_memstream(&text, &len);
    if (!to) return partita_fail(setup->host, "out of memory");
    describe(to, setup->options);
    fclose(to);
    instance->self = text;
    return PARTITA_OK;
}

static int32_t map_options(void *self, const partita_record *record, partita_output *output) {
    return output->emit(output, record->text, partita_text(self));
}

static int32_t by_first_byte(void *self, partita_bytes key, partita_bytes value, uint32_t n, int64_t *answer) {
    *answer = key.data ? key.data[0] % n : 0;
    return PARTITA_OK;
}

static int32_t fail_mutely(void *self, partita_bytes key, partita_bytes value, uint32_t n, int64_t *answer) {
    *answer = 0;
    return key.len ? PARTITA_OK : PARTITA_FAILED;
}

static int32_t create_fold(const partita_setup *setup, partita_instance *instance) {
    instance->flags = PARTITA_FOLD;
    return PARTITA_OK;
}

static int32_t start_copy(void *self, partita_state *state, partita_bytes value) {
    return partita_state_set(state, value.data, value.len);
}

static int32_t start_unreserved(void *self, partita_state *state, partita_bytes value) {
    state->len = value.len;
    return PARTITA_OK;
}

static int32_t keep_first(void *self, partita_state *earlier, partita_bytes later) { return PARTITA_OK; }

static int32_t keep_longest_unreserved(void *self, partita_state *earlier, partita_bytes later) {
    if (later.len > earlier->len) memcpy(earlier->data, later.data, earlier->len = later.len);
    return PARTITA_OK;
}

static int32_t output_key(void *self, partita_bytes key, partita_bytes state, partita_output *output) {
    return output->emit(output, key, partita_absent());
}

static partita_mapper_calls mapper = {.map = map_options};
static partita_option_info options[] = {
    {.name = PARTITA_LITERAL("any"), .kind = PARTITA_OPTION_ANY},
    {.name = PARTITA_LITERAL("file"), .kind = PARTITA_OPTION_FILE},
    {.name = PARTITA_LITERAL("real"), .kind = PARTITA_OPTION_FLOAT},
};

#define PARTITIONER(title, call) \
    {.name = PARTITA_LITERAL(title), .create = create_plain, .partitioner = &(partita_partitioner_calls){call}}
#define FOLD(title, first, next) \
    {.name = PARTITA_LITERAL(title), .create = create_fold, \
     .reducer = &(partita_reducer_calls){.start = first, .merge = next, .output = output_key}}

static partita_component components[] = {
    {.name = PARTITA_LITERAL("options"), .options = options, .option_count = PARTITA_COUNT(options),
     .create = create_options, .destroy = free, .mapper = &mapper},
    PARTITIONER("overreads", by_first_byte),
    PARTITIONER("mute", fail_mutely),
    FOLD("half-fold", start_copy, NULL),
    FOLD("overflows", start_unreserved, keep_first),
    FOLD("overwrites", start_copy, keep_longest_unreserved),
    {.name = PARTITA_LITERAL("tag"), .create = create_plain, .mapper = &(partita_mapper_calls){map_tag}},
};

static partita_plugin plugin = {
    .abi_version = VERSION,
    .components = components,
    .component_count = PARTITA_COUNT(components),
#ifdef NEEDS
    .needs = &(partita_bytes)PARTITA_LITERAL("example.teleport"),
    .need_count = 1,
#endif
};

const partita_plugin *partita_plugin_v1(const partita_host *host) {
#ifdef SPOIL
    SPOIL;
#endif
#ifdef DECLINES
    partita_fail(host, "no licence for \x1b[2J");
    return NULL;
#endif
    return &plugin;
}
