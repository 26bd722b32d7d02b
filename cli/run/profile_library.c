#include "run/profile_library.h"
#include "print/message.h"

#include <dlfcn.h>
#include <perftap/api.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static void *find_function(const char *name)
{
    char file[sizeof "libperftap-profile.so.1000"];
    snprintf(file, sizeof file, "libperftap-profile.so.%d", PTAP_VERSION_MAJOR);
    void *library = dlopen(file, RTLD_LAZY);
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        exit(failure("this command needs libperftap-profile: %s", dlerror()));
    return function;
}

void *profile_function(const char *name, unsigned index)
{
    static void *_Atomic functions[MOST_PROFILE_FUNCTIONS];
    void *function = functions[index];
    if (!function)
        functions[index] = function = find_function(name);
    return function;
}
