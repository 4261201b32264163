/* Components that use partita.task/1 and partita.sample/1, and two that make mistakes. It is C and C++. */

#include <stdio.h>

#include "partita.h"

#ifdef __cplusplus
#include <stdexcept>
#endif

#ifndef VERSION
#define VERSION "1.2.3"
#endif

static const partita_host *the_host;

static int32_t load(void *context, const void **data) {
    fprintf(stderr, "loading the table\n");
    *data = context;
    return PARTITA_OK;
}

static int32_t create_shared(const partita_setup *setup, partita_instance *instance) {
    static char table[] = "shared";
    const void *data = NULL;
    int32_t status = partita_side_data(setup, "table", load, table, &data);
    instance->self = (void *)data;
    return status;
}

static int32_t map(void *self, const partita_record *record, partita_output *output) {
    return output->emit(output, record->text, partita_text((const char *)self));
}

static void fail_to_flush(void *self) {
    (void)self;
    partita_fail(the_host, "cannot flush");
}

static int32_t create_sampler(const partita_setup *setup, partita_instance *instance) {
    (void)setup;
    instance->sample_size = 10;
    return PARTITA_OK;
}

static int32_t sample(void *self, const partita_weighted_key *keys, size_t count) {
    (void)self;
    fprintf(stderr, "%d keys, the first of %d records\n", (int)count, count ? (int)keys[0].records : 0);
    return PARTITA_OK;
}

static const void *sampler_extension(partita_bytes name) {
    static const partita_sample_calls calls = {sample};
    return partita_equal(name, partita_text(PARTITA_SAMPLE)) ? &calls : NULL;
}

static void go_wrong(void) {
#ifdef __cplusplus
    throw std::out_of_range("no region has this key");
#else
    *(volatile int *)16 = 1; /* The test looks for this line. */
#endif
}

static int32_t partition(void *self, partita_bytes key, partita_bytes value, uint32_t reducers, int64_t *answer) {
    (void)self, (void)value, (void)reducers;
    if (partita_equal(key, partita_text("bad"))) go_wrong();
    *answer = 0;
    return PARTITA_OK;
}

static int32_t create_stateless(const partita_setup *setup, partita_instance *instance) {
    (void)setup;
    instance->flags = PARTITA_STATELESS;
    return PARTITA_OK;
}

static int32_t reduce(void *self, partita_bytes key, partita_values *values, partita_output *output) {
    (void)self, (void)values;
    return output->emit(output, key, partita_absent());
}

static int32_t finish(void *self, partita_output *output) {
    (void)self;
    return output->emit(output, partita_text("end"), partita_absent());
}

static const partita_mapper_calls mapper = {map, NULL};
static const partita_partitioner_calls partitioner = {partition, NULL};
static const partita_reducer_calls reducer = {reduce, finish, NULL, NULL, NULL, NULL};

#define NAMED(name) PARTITA_LITERAL(name), PARTITA_LITERAL(""), NULL, 0

static const partita_component components[] = {
    {NAMED("shared"), create_shared, NULL, NULL, &mapper, NULL, NULL},
    {NAMED("unflushed"), create_shared, fail_to_flush, NULL, &mapper, NULL, NULL},
    {NAMED("sampler"), create_sampler, NULL, sampler_extension, NULL, &partitioner, NULL},
    {NAMED("trailer"), create_stateless, NULL, NULL, NULL, NULL, &reducer},
};

const partita_plugin *partita_plugin_v1(const partita_host *host) {
    static const partita_plugin plugin = {
        PARTITA_ABI_VERSION, PARTITA_LITERAL(VERSION), PARTITA_LITERAL(""), components, PARTITA_COUNT(components), NULL, 0};
    the_host = host;
    return &plugin;
}
