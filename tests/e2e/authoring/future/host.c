/* A later host: it offers one extension, asks components for another, and sets a flag and a log
 * level that version 1 lacks. It prints what each partitioner of a library does with one key. */

#include <dlfcn.h>
#include <stdio.h>

#include "extensions.h"

static int64_t now(void) { return 7; }

static const void *extension(const partita_host *host, partita_bytes name) {
    static const test_clock clock_extension = {now};
    (void)host;
    return partita_equal(name, partita_text(CLOCK_NAME)) ? &clock_extension : NULL;
}

static void log_line(const partita_host *host, uint32_t level, partita_bytes message) {
    (void)host, (void)level;
    fprintf(stderr, "%.*s\n", (int)message.len, (const char *)message.data);
}

static int try_partitioner(const partita_host *host, const partita_component *component) {
    const partita_option_value options = {.kind = PARTITA_OPTION_TABLE};
    const partita_setup setup = {.host = host, .options = &options, .flags = 1u << 20, .reducers = 9};
    const partita_bytes key = partita_text("a");
    const partita_partitioner_calls *calls = component->partitioner;
    partita_instance instance = {0};
    int64_t answer;
    if (component->create(&setup, &instance) != PARTITA_OK) return 0;
    if (instance.sample_size > 0 && calls->sample(instance.self, &key, 1) != PARTITA_OK) return 0;
    if (calls->partition(instance.self, key, partita_absent(), 9, &answer) != PARTITA_OK) return 0;
    printf("%.*s answers %lld", (int)component->name.len, (const char *)component->name.data, (long long)answer);
    const test_cost *cost = component->extension ? component->extension(partita_text(COST_NAME)) : NULL;
    if (cost) printf(" in %lld ns", (long long)cost->nanoseconds(instance.self));
    printf("\n");
    if (component->destroy) component->destroy(instance.self);
    return 1;
}

int main(int argc, char **argv) {
    static const partita_host host = {.log_level = 9, .extension = extension, .log = log_line};
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library) return 2;
    const partita_plugin *(*entry)(const partita_host *) = dlsym(library, "partita_plugin_v1");
    const partita_plugin *plugin = entry(&host);
    for (size_t i = 0; i < plugin->need_count; i++) {
        if (!extension(&host, plugin->needs[i])) return 3;
    }
    for (size_t i = 0; i < plugin->component_count; i++) {
        if (plugin->components[i].partitioner && !try_partitioner(&host, &plugin->components[i])) return 1;
    }
    return 0;
}
