/* What the tests of the C++ header include. */
#ifndef CXX_CXX_HPP
#define CXX_CXX_HPP

#include <perftap/perftap.hpp>

#include <thread>

extern "C" {
#include "support/test.h"
#include "support/work.h"
}

/* Returns what `work` throws. */
template <class Work> perftap::error error_of(Work work)
{
    try {
        work();
    } catch (const perftap::error &thrown) {
        return thrown;
    }
    fail_test("nothing was thrown");
}

#endif
