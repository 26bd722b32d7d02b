#include <perftap/api.h>

const char *ptap_version(void)
{
    return PERFTAP_VERSION;
}
