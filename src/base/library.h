/* Libraries that are loaded when they are first needed, so that other work does not pay for them.
 */
#ifndef BASE_LIBRARY_H
#define BASE_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

/* A function of the library, and where its address goes in a struct of pointers. */
struct library_function {
    const char *name;
    size_t offset;
};

/* Fills the pointers. False if the library or a function is missing. The library stays loaded. */
bool ptap_library_load(void *pointers, const char *file, const struct library_function *functions,
                       size_t count);
/* Says why a library could not be loaded, in words that follow "which". */
const char *ptap_library_absence(void);

#endif
