/* Two extensions as a later version might define them. No real host or plugin has either. */

#include "partita.h"

#define CLOCK_NAME "test.clock/1"
#define COST_NAME "test.cost/1"

/* What a host offers to plugins. */
typedef struct test_clock {
    int64_t (*now)(void);
} test_clock;

/* What a component offers to hosts. */
typedef struct test_cost {
    int64_t (*nanoseconds)(void *self);
} test_cost;
