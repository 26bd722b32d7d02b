#include "base/library.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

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

const char *ptap_library_absence(void)
{
    const bool has_dynamic_loader = getauxval(AT_BASE) != 0;
    return has_dynamic_loader ? "is not installed" : "a static build leaves out";
}
