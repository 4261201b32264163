/* A partitioner that reads a column by its name. The row may come from CSV, JSON Lines or Parquet. */

#include <stdlib.h>

#include "partita.h"

/* An instance, in one allocation: the text to look for is at its end. */
typedef struct by_column {
    const partita_host *host;
    uint32_t form;
    size_t column_count, index;
    char home[];
} by_column;

static const char *text_option(const partita_setup *setup, const char *name, const char *otherwise) {
    const partita_option_value *option = partita_option(setup->options, name);
    return option ? (const char *)option->text.data : otherwise;
}

int32_t by_column_create(const partita_setup *setup, partita_instance *instance) {
    const partita_schema_setup *schemas = partita_schemas(setup);
    if (!schemas) return partita_fail(setup->host, "this Partita has no rows");
    const partita_schema *row = &schemas->values[0];
    size_t index = partita_column_index(row, text_option(setup, "column", "country"));
    /* The first instance is made before the columns are known. */
    if (index == row->column_count && !(row->flags & PARTITA_SCHEMA_PROVISIONAL)) {
        return partita_fail_option(setup->host, "column", "the rows have no such column");
    }

    const char *home = text_option(setup, "home", "NO");
    by_column *self = malloc(sizeof *self + strlen(home) + 1);
    if (!self) return partita_fail(setup->host, "out of memory");
    self->host = setup->host;
    self->form = row->form;
    self->column_count = row->column_count;
    self->index = index;
    strcpy(self->home, home);
    instance->self = self;
    instance->partitions = 2;
    return PARTITA_OK;
}

int32_t by_column_partition(void *instance, partita_bytes key, partita_bytes row, uint32_t reducers,
                            int64_t *answer) {
    const by_column *self = instance;
    uint8_t *buffer = malloc(row.len + 1);
    (void)key, (void)reducers;
    if (!buffer) return partita_fail(self->host, "out of memory");
    /* The field is absent where it is null. */
    partita_bytes field = partita_field(row, self->form, self->column_count, self->index, buffer);
    *answer = field.data && partita_equal(field, partita_text(self->home)) ? 0 : 1;
    free(buffer);
    return PARTITA_OK;
}

static int32_t declare(void *instance, partita_declaration *declaration) {
    (void)instance;
    declaration->flags = PARTITA_READS_COLUMNS;
    return PARTITA_OK;
}

/* Answering this name is what makes the host hand over rows. */
const void *by_column_extension(partita_bytes name) {
    static const partita_schema_calls calls = {.declare = declare};
    return partita_equal(name, partita_text(PARTITA_SCHEMA)) ? &calls : NULL;
}
