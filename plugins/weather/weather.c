/* An example plugin in C, with a mapper, a partitioner, a reducer and a fold.
 *
 * A record is three blank-separated fields: a station, an ISO 8601 time, and whole degrees. */

#include <stdio.h>
#include <stdlib.h>

#include "partita.h"

/* The same for every instance, and set before any is made. */
static const partita_host *host;

/* Reads up to four digits after an optional minus, and says whether that was all of the text. */
static int parse_degrees(partita_bytes text, int32_t *degrees) {
    size_t negative = text.len > 0 && text.data[0] == '-';
    if (text.len == negative || text.len > negative + 4) return 0;
    int32_t size = 0;
    for (size_t i = negative; i < text.len; i++) {
        if (text.data[i] < '0' || text.data[i] > '9') return 0;
        size = size * 10 + (text.data[i] - '0');
    }
    *degrees = negative ? -size : size;
    return 1;
}

/* Tells the host, and gives a status that rejects a mapper's record and otherwise fails the job. */
static int32_t not_degrees(partita_bytes text) {
    char message[100];
    snprintf(message, sizeof message, "\"%.*s\" is not a temperature in whole degrees",
             text.len < 40 ? (int)text.len : 40, text.data ? (const char *)text.data : "");
    return partita_reject(host, message);
}

/* ---- The mapper `reading` ---- */

static int32_t create_mapper(const partita_setup *setup, partita_instance *instance) {
    (void)setup, (void)instance;
    return PARTITA_OK;
}

static int is_blank(uint8_t byte) { return byte == ' ' || byte == '\t'; }

/* Takes the next field off the front of rest. It is empty if there is none. */
static partita_bytes next_field(partita_bytes *rest) {
    const uint8_t *start = rest->data, *limit = rest->data + rest->len;
    while (start < limit && is_blank(*start)) start++;
    const uint8_t *end = start;
    while (end < limit && !is_blank(*end)) end++;
    *rest = partita_slice(end, (size_t)(limit - end));
    return partita_slice(start, (size_t)(end - start));
}

static int32_t map(void *self, const partita_record *record, partita_output *output) {
    (void)self;
    partita_bytes rest = record->text;
    partita_bytes station = next_field(&rest), time = next_field(&rest), temperature = next_field(&rest);
    int32_t degrees;
    if (station.len == 0) return output->count(output, partita_text("blank_records"), 1);
    if (temperature.len == 0) return partita_reject(host, "the record has no field 3");
    if (!parse_degrees(temperature, &degrees)) return not_degrees(temperature);
    /* ISO 8601 times sort as bytes, so they serve as order bytes just as they are. */
    return output->emit_ordered(output, station, temperature, time);
}

/* ---- The partitioner `halves` ---- */

typedef struct halves {
    size_t len;
    uint8_t second_from[];
} halves;

static int32_t create_halves(const partita_setup *setup, partita_instance *instance) {
    const partita_option_value *given = partita_option(setup->options, "second_from");
    partita_bytes bound = given ? given->text : partita_text("N");
    if (bound.len == 0) return partita_fail_option(host, "second_from", "no key sorts before the empty text");
    halves *self = malloc(sizeof *self + bound.len);
    if (!self) return partita_fail(host, "out of memory");
    self->len = bound.len;
    memcpy(self->second_from, bound.data, bound.len);
    instance->self = self;
    instance->flags = PARTITA_IGNORES_VALUE;
    instance->partitions = 2;
    return PARTITA_OK;
}

static int32_t partition(void *instance, partita_bytes key, partita_bytes value, uint32_t reducers,
                         int64_t *answer) {
    const halves *self = instance;
    (void)value, (void)reducers;
    size_t shared = key.len < self->len ? key.len : self->len;
    int order = shared > 0 ? memcmp(key.data, self->second_from, shared) : 0;
    *answer = order > 0 || (order == 0 && key.len >= self->len);
    return PARTITA_OK;
}

/* ---- The reducer `changes` ---- */

static int32_t create_changes(const partita_setup *setup, partita_instance *instance) {
    (void)setup;
    instance->flags = PARTITA_STATELESS;
    return PARTITA_OK;
}

static int32_t reduce(void *self, partita_bytes key, partita_values *values, partita_output *output) {
    (void)self;
    partita_value value;
    int32_t status, degrees, before = INT32_MIN;
    while ((status = values->next(values, &value)) == PARTITA_OK) {
        if (!parse_degrees(value.data, &degrees)) return not_degrees(value.data);
        if (degrees != before && output->emit(output, key, value.data) != PARTITA_OK) return PARTITA_FAILED;
        before = degrees;
    }
    return status == PARTITA_END ? PARTITA_OK : PARTITA_FAILED;
}

/* ---- The fold `extremes` ---- */

typedef struct extremes {
    int32_t lowest, highest;
} extremes;

/* A state has no alignment, so it is copied out and not cast. */
static extremes read_extremes(const uint8_t *state) {
    extremes found;
    memcpy(&found, state, sizeof found);
    return found;
}

static int32_t create_extremes(const partita_setup *setup, partita_instance *instance) {
    (void)setup;
    instance->flags = PARTITA_FOLD | PARTITA_STATELESS;
    return PARTITA_OK;
}

static int32_t start(void *self, partita_state *state, partita_bytes value) {
    (void)self;
    int32_t degrees;
    if (!parse_degrees(value, &degrees)) return not_degrees(value);
    extremes only = {degrees, degrees};
    return partita_state_set(state, &only, sizeof only);
}

static int32_t merge(void *self, partita_state *earlier, partita_bytes later) {
    (void)self;
    extremes both = read_extremes(earlier->data), other = read_extremes(later.data);
    if (other.lowest < both.lowest) both.lowest = other.lowest;
    if (other.highest > both.highest) both.highest = other.highest;
    return partita_state_set(earlier, &both, sizeof both);
}

static int32_t write_extremes(void *self, partita_bytes key, partita_bytes state, partita_output *output) {
    (void)self;
    extremes all = read_extremes(state.data);
    char value[32];
    snprintf(value, sizeof value, "%d\t%d", (int)all.lowest, (int)all.highest);
    return output->emit(output, key, partita_text(value));
}

/* ---- The table of contents ---- */

static const partita_mapper_calls reading_calls = {.map = map};
static const partita_partitioner_calls halves_calls = {.partition = partition};
static const partita_reducer_calls changes_calls = {.reduce = reduce};
static const partita_reducer_calls extremes_calls = {.start = start, .merge = merge, .output = write_extremes};

static const partita_option_info halves_options[] = {{
    .name = PARTITA_LITERAL("second_from"),
    .about = PARTITA_LITERAL("the least key of partition 1; default \"N\""),
    .kind = PARTITA_OPTION_TEXT,
}};

static const partita_component components[] = {
    {
        .name = PARTITA_LITERAL("reading"),
        .about = PARTITA_LITERAL("Key: the station; value: the temperature; in order of time"),
        .create = create_mapper,
        .mapper = &reading_calls,
    },
    {
        .name = PARTITA_LITERAL("halves"),
        .about = PARTITA_LITERAL("0 for keys that sort before a bound, 1 for the rest"),
        .options = halves_options,
        .option_count = PARTITA_COUNT(halves_options),
        .create = create_halves,
        .destroy = free,
        .partitioner = &halves_calls,
    },
    {
        .name = PARTITA_LITERAL("changes"),
        .about = PARTITA_LITERAL("Each temperature that differs from the key's previous one"),
        .create = create_changes,
        .reducer = &changes_calls,
    },
    {
        .name = PARTITA_LITERAL("extremes"),
        .about = PARTITA_LITERAL("The key, then its lowest and highest temperature"),
        .create = create_extremes,
        .reducer = &extremes_calls,
    },
};

const partita_plugin *partita_plugin_v1(const partita_host *given) {
    static const partita_plugin plugin = {
        .abi_version = PARTITA_ABI_VERSION,
        .version = PARTITA_LITERAL("0.1.0"),
        .about = PARTITA_LITERAL("Example Partita plugin in C: temperatures by station"),
        .components = components,
        .component_count = PARTITA_COUNT(components),
    };
    host = given;
    return &plugin;
}
