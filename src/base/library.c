#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

bool ptap_library_load(void *pointers, const char *file, const struct library_function *functions,
                       size_t count)
{
    void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; i < count; i++) {
        void *address = handle ? dlsym(handle, functions[i].name) : NULL;
        if (!address)
            return false;
        memcpy((char *)pointers + functions[i].offset, &address, sizeof address);
    }
    return true;
}
