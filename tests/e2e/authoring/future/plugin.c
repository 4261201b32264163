/* A plugin that knows both extensions. Built with NEEDS_CLOCK, it cannot do without the host's. */

#include "extensions.h"

static const test_clock *clock_extension;

static int32_t create(const partita_setup *setup, partita_instance *instance) {
    (void)setup, (void)instance;
    return PARTITA_OK;
}

static int32_t partition(void *self, partita_bytes key, partita_bytes value, uint32_t reducers,
                         int64_t *answer) {
    (void)self, (void)key, (void)value, (void)reducers;
    *answer = clock_extension ? clock_extension->now() : 1;
    return PARTITA_OK;
}

static int64_t nanoseconds(void *self) {
    (void)self;
    return 42;
}

static const void *extension(partita_bytes name) {
    static const test_cost cost = {nanoseconds};
    return partita_equal(name, partita_text(COST_NAME)) ? &cost : NULL;
}

const partita_plugin *partita_plugin_v1(const partita_host *host) {
    static const partita_partitioner_calls calls = {.partition = partition};
    static const partita_component component = {
        .name = PARTITA_LITERAL("timed"), .create = create, .extension = extension, .partitioner = &calls};
    static const partita_bytes needs[] = {PARTITA_LITERAL(CLOCK_NAME)};
    static const partita_plugin plugin = {
        .abi_version = PARTITA_ABI_VERSION,
        .components = &component,
        .component_count = 1,
        .needs = needs,
#ifdef NEEDS_CLOCK
        .need_count = 1,
#endif
    };
    clock_extension = host->extension(host, partita_text(CLOCK_NAME));
    return &plugin;
}
