/* A partitioner that reads a column by name: the length of `city`, or the last partition for a null. */
#include <stdlib.h>

#include "partita.h"

typedef struct {
    uint32_t form;
    size_t column_count, index;
} city;

static int32_t create(const partita_setup *setup, partita_instance *instance) {
    const partita_schema *value = partita_schemas(setup)->values;
    city found = {value->form, value->column_count, partita_column_index(value, "city")};
    if (found.index == found.column_count && !(value->flags & PARTITA_SCHEMA_PROVISIONAL)) {
        return partita_fail(setup->host, "the value has no city");
    }
    instance->self = memcpy(malloc(sizeof found), &found, sizeof found);
    return PARTITA_OK;
}

static int32_t declare(void *self, partita_declaration *declaration) {
    (void)self;
    declaration->flags = PARTITA_READS_COLUMNS;
    return PARTITA_OK;
}

static const void *extension(partita_bytes name) {
    static const partita_schema_calls calls = {.declare = declare};
    return partita_equal(name, partita_text(PARTITA_SCHEMA)) ? &calls : NULL;
}

static int32_t partition(void *self, partita_bytes key, partita_bytes value, uint32_t reducers,
                         int64_t *answer) {
    const city *found = self;
    uint8_t *buffer = malloc(value.len + 1);
    partita_bytes field = partita_field(value, found->form, found->column_count, found->index, buffer);
    (void)key;
    *answer = field.data ? (int64_t)field.len : reducers - 1;
    free(buffer);
    return PARTITA_OK;
}

static const partita_partitioner_calls calls = {.partition = partition};

static const partita_component components[] = {{
    .name = PARTITA_LITERAL("by-city"),
    .about = PARTITA_LITERAL("The length of the value's city"),
    .create = create,
    .destroy = free,
    .extension = extension,
    .partitioner = &calls,
}};

const partita_plugin *partita_plugin_v1(const partita_host *host) {
    static const partita_bytes needs[] = {PARTITA_LITERAL(PARTITA_SCHEMA)};
    static const partita_plugin plugin = {
        .abi_version = PARTITA_ABI_VERSION,
        .version = PARTITA_LITERAL("0.1.0"),
        .about = PARTITA_LITERAL("Reads a column by name"),
        .components = components,
        .component_count = PARTITA_COUNT(components),
        .needs = needs,
        .need_count = PARTITA_COUNT(needs),
    };
    (void)host;
    return &plugin;
}
