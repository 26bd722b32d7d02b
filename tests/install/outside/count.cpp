#include "work.h"

#include <iostream>
#include <memory>
#include <perftap/perftap.h>

int main()
{
    ptap_counters *opened;
    ptap_error error;
    if (ptap_counters_open(&opened, "page-faults:u", nullptr, &error) < 0)
        errx(1, "%s (%s)", error.message, ptap_reason_name(error.reason));
    const std::unique_ptr<ptap_counters, void (*)(ptap_counters *)> counters(opened,
                                                                             ptap_counters_close);
    ptap_counters_start(counters.get());
    work();
    ptap_counters_stop(counters.get());

    ptap_count count;
    if (ptap_counters_read(counters.get(), &count, 1, &error) < 0)
        errx(1, "%s", error.message);
    std::cout << count.value << " page faults\n";
}
