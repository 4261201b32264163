/* The least that a plugin in C can be. */
#include "partita.h"

static int32_t create(const partita_setup *setup, partita_instance *instance) {
    (void)setup;
    instance->flags = PARTITA_IGNORES_VALUE;
    return PARTITA_OK;
}

static int32_t partition(void *self, partita_bytes key, partita_bytes value, uint32_t reducers,
                         int64_t *answer) {
    (void)self, (void)value;
    *answer = (int64_t)(key.len % reducers);
    return PARTITA_OK;
}

static const partita_partitioner_calls calls = {.partition = partition};

static const partita_component components[] = {{
    .name = PARTITA_LITERAL("by-length"),
    .about = PARTITA_LITERAL("The key's length, modulo the reducer count"),
    .create = create,
    .partitioner = &calls,
}};

const partita_plugin *partita_plugin_v1(const partita_host *host) {
    static const partita_plugin plugin = {
        .abi_version = PARTITA_ABI_VERSION,
        .version = PARTITA_LITERAL("0.1.0"),
        .about = PARTITA_LITERAL("Splits keys by their length"),
        .components = components,
        .component_count = PARTITA_COUNT(components),
    };
    (void)host;
    return &plugin;
}
