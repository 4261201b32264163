/* Calls the partitioner as the host would. */

#include <stdio.h>

#include "partita.h"

static void fail(const partita_host *host, partita_bytes message) {
    (void)host;
    fprintf(stderr, "%.*s\n", (int)message.len, (const char *)message.data);
}

static void fail_option(const partita_host *host, partita_bytes name, partita_bytes message) {
    (void)name;
    fail(host, message);
}

int main(void) {
    static const partita_host host = {.fail = fail, .fail_option = fail_option};
    const partita_option_value suffixes[] = {
        {.kind = PARTITA_OPTION_TEXT, .text = PARTITA_LITERAL(".com")},
        {.kind = PARTITA_OPTION_TEXT, .text = PARTITA_LITERAL(".org")},
    };
    const partita_option_value list = {
        .name = PARTITA_LITERAL("suffixes"), .kind = PARTITA_OPTION_LIST, .items = suffixes, .item_count = 2};
    const partita_option_value options = {.kind = PARTITA_OPTION_TABLE, .items = &list, .item_count = 1};
    const partita_setup setup = {.host = &host, .options = &options, .reducers = 3};

    const partita_component *component = &partita_plugin_v1(&host)->components[0];
    partita_instance instance = {0};
    if (component->create(&setup, &instance) != PARTITA_OK) return 1;

    const struct {
        const char *key;
        int64_t partition;
    } cases[] = {{"example.com", 0}, {"example.org", 1}, {"example.net", 2}};
    int failures = 0;
    for (size_t i = 0; i < PARTITA_COUNT(cases); i++) {
        int64_t answer = -1;
        int32_t status = component->partitioner->partition(instance.self, partita_text(cases[i].key),
                                                           partita_absent(), setup.reducers, &answer);
        int passed = status == PARTITA_OK && answer == cases[i].partition;
        printf("%s: %s goes to %lld\n", passed ? "ok" : "FAILED", cases[i].key, (long long)answer);
        failures += !passed;
    }
    component->destroy(instance.self);
    return failures != 0;
}
