/* A partitioner and a function on typed columns. The rows may come from CSV, JSON Lines or Parquet. */

#include "partita.h"

static const char *text_option(const partita_setup *setup, const char *name, const char *otherwise) {
    const partita_option_value *option = partita_option(setup->options, name);
    return option ? (const char *)option->text.data : otherwise;
}

/* An instance is the text to look for. */
int32_t by_column_create(const partita_setup *setup, partita_instance *instance) {
    partita_bytes column = partita_text(text_option(setup, "column", "country"));
    if (partita_batches(setup)->read_named(setup, column, partita_text("string"))) return PARTITA_FAILED;
    const char *home = text_option(setup, "home", "NO");
    instance->self = malloc(strlen(home) + 1);
    if (!instance->self) return partita_fail(setup->host, "out of memory");
    strcpy(instance->self, home);
    instance->partitions = 2;
    return PARTITA_OK;
}

static int32_t by_column(void *home, const partita_arrow_schema *schema, partita_arrow_array *batch,
                         partita_batch_output *output) {
    size_t rows = (size_t)batch->length;
    int64_t *partitions = malloc(rows * sizeof *partitions);
    (void)schema;
    if (!partitions) return PARTITA_FAILED;
    for (size_t row = 0; row < rows; row++) {
        /* The value is absent where it is null. */
        partita_bytes value = partita_string(batch->children[0], row);
        partitions[row] = value.data && partita_equal(value, partita_text(home)) ? 0 : 1;
    }
    int32_t status = partita_give_values(output, "l", partitions, rows);
    free(partitions);
    return status;
}

/* Answering this name is what makes the host hand over batches. */
const void *by_column_extension(partita_bytes name) {
    static const partita_batch_calls calls = {PARTITA_ROLE_PARTITIONER, by_column};
    return partita_equal(name, partita_text(PARTITA_BATCH)) ? &calls : NULL;
}

int32_t band_create(const partita_setup *setup, partita_instance *instance) {
    const partita_batch_host *host = partita_batches(setup);
    partita_bytes whole = partita_text("int64");
    (void)instance;
    if (host->input(setup)->column_count != 2) {
        setup->host->fail_option(setup->host, partita_absent(), partita_text("it takes a number and a width"));
        return PARTITA_FAILED;
    }
    if (host->read(setup, 0, whole) || host->read(setup, 1, whole)) return PARTITA_FAILED;
    return host->write(setup, partita_absent(), whole);
}

/* A null argument gives a null, and so does a width below 1. */
static int32_t band(void *self, const partita_arrow_schema *schema, partita_arrow_array *batch,
                    partita_batch_output *output) {
    const partita_arrow_array *numbers = batch->children[0], *widths = batch->children[1];
    size_t rows = (size_t)batch->length;
    int64_t *bands = calloc(rows, sizeof *bands + 1);
    (void)self, (void)schema;
    if (!bands) return PARTITA_FAILED;
    uint8_t *valid = (uint8_t *)(bands + rows);
    for (size_t row = 0; row < rows; row++) {
        int64_t number = PARTITA_VALUES(int64_t, numbers)[row], width = PARTITA_VALUES(int64_t, widths)[row];
        if (partita_is_null(numbers, row) || partita_is_null(widths, row) || width < 1) continue;
        int64_t above = number % width < 0 ? number % width + width : number % width;
        if (number < INT64_MIN + above) continue;
        bands[row] = number - above;
        valid[row / 8] |= (uint8_t)(1 << row % 8);
    }
    const void *buffers[] = {valid, bands};
    int32_t status = partita_give_buffers(output, "l", rows, buffers, 2);
    free(bands);
    return status;
}

const void *band_extension(partita_bytes name) {
    static const partita_batch_calls calls = {PARTITA_ROLE_FUNCTION, band};
    return partita_equal(name, partita_text(PARTITA_BATCH)) ? &calls : NULL;
}
