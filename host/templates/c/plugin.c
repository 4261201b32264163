#include <stdlib.h>

#include "partita.h"

/* An instance, in one allocation: the suffixes' bytes follow the array. */
typedef struct by_suffix {
    size_t count;
    partita_bytes suffixes[];
} by_suffix;

static int32_t create(const partita_setup *setup, partita_instance *instance) {
    const partita_option_value *list = partita_option(setup->options, "suffixes");
    size_t count = list ? list->item_count : 0, text_len = 0;
    for (size_t i = 0; i < count; i++) {
        if (list->items[i].kind != PARTITA_OPTION_TEXT) {
            return partita_fail_option(setup->host, "suffixes", "each suffix must be a string");
        }
        text_len += list->items[i].text.len;
    }

    /* The options live only until this returns, so the instance keeps a copy. */
    by_suffix *self = malloc(sizeof *self + count * sizeof(partita_bytes) + text_len);
    if (!self) return partita_fail(setup->host, "out of memory");
    uint8_t *space = (uint8_t *)(self->suffixes + count);
    self->count = count;
    for (size_t i = 0; i < count; i++) {
        partita_bytes suffix = list->items[i].text;
        self->suffixes[i] = partita_slice(memcpy(space, suffix.data, suffix.len), suffix.len);
        space += suffix.len;
    }

    instance->self = self;
    instance->flags = PARTITA_IGNORES_VALUE;
    return PARTITA_OK;
}

static int ends_with(partita_bytes key, partita_bytes suffix) {
    if (suffix.len == 0) return 1;
    return key.len >= suffix.len && memcmp(key.data + key.len - suffix.len, suffix.data, suffix.len) == 0;
}

static int32_t partition(void *instance, partita_bytes key, partita_bytes value, uint32_t reducers,
                         int64_t *answer) {
    const by_suffix *self = instance;
    (void)value;
    *answer = reducers - 1;
    for (size_t i = 0; i < self->count && i < reducers; i++) {
        if (ends_with(key, self->suffixes[i])) {
            *answer = (int64_t)i;
            break;
        }
    }
    return PARTITA_OK;
}

static const partita_option_info options[] = {{
    .name = PARTITA_LITERAL("suffixes"),
    .about = PARTITA_LITERAL("the endings to look for; default none"),
    .kind = PARTITA_OPTION_LIST,
}};

static const partita_partitioner_calls calls = {.partition = partition};

/* These are in by_column.c. */
int32_t by_column_create(const partita_setup *, partita_instance *);
const void *by_column_extension(partita_bytes);
int32_t band_create(const partita_setup *, partita_instance *);
const void *band_extension(partita_bytes);

static const partita_option_info column_options[] = {{
    .name = PARTITA_LITERAL("column"),
    .about = PARTITA_LITERAL("the column's name; default `country`"),
    .kind = PARTITA_OPTION_TEXT,
}, {
    .name = PARTITA_LITERAL("home"),
    .about = PARTITA_LITERAL("the text to look for; default `NO`"),
    .kind = PARTITA_OPTION_TEXT,
}};

static const partita_component components[] = {{
    .name = PARTITA_LITERAL("by-suffix"),
    .about = PARTITA_LITERAL("A partition for each suffix; other keys go to the last"),
    .options = options,
    .option_count = PARTITA_COUNT(options),
    .create = create,
    .destroy = free,
    .partitioner = &calls,
}, {
    .name = PARTITA_LITERAL("by-column"),
    .about = PARTITA_LITERAL("Rows that have a given text in a column to partition 0, the rest to 1"),
    .options = column_options,
    .option_count = PARTITA_COUNT(column_options),
    .create = by_column_create,
    .destroy = free,
    .extension = by_column_extension,
}, {
    .name = PARTITA_LITERAL("band"),
    .about = PARTITA_LITERAL("The lowest number of the band of this width that a number is in"),
    .create = band_create,
    .extension = band_extension,
}};

static const partita_bytes needs[] = {PARTITA_LITERAL(PARTITA_BATCH)};

const partita_plugin *partita_plugin_v1(const partita_host *host) {
    static const partita_plugin plugin = {
        .abi_version = PARTITA_ABI_VERSION,
        .version = PARTITA_LITERAL("0.1.0"),
        .about = PARTITA_LITERAL("Splits keys by their suffix"),
        .components = components,
        .component_count = PARTITA_COUNT(components),
        .needs = needs,
        .need_count = PARTITA_COUNT(needs),
    };
    (void)host;
    return &plugin;
}
