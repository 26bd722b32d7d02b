#include "events/kinds/pfm.h"
#include "base/array.h"
#include "base/library.h"

#include <pthread.h>

#define FUNCTION(name) \
    { \
        "pfm_" #name, offsetof(struct libpfm, name) \
    }

static const struct library_function functions[] = {
    FUNCTION(initialize),          FUNCTION(strerror),
    FUNCTION(find_event),          FUNCTION(get_event_next),
    FUNCTION(get_pmu_info),        FUNCTION(get_event_info),
    FUNCTION(get_event_attr_info), FUNCTION(get_os_event_encoding),
};

static struct libpfm library;
static bool is_loaded;

/* It stays loaded, since the program may use libpfm4 too and shares its state. */
static void load(void)
{
    is_loaded = ptap_library_load(&library, "libpfm.so.4", functions, COUNT_OF(functions)) &&
                library.initialize() == 0;
}

const struct libpfm *ptap_libpfm(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return is_loaded ? &library : NULL;
}
