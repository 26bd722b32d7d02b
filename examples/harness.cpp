/* A benchmark harness: the time, faults and instructions per cycle of a sort, by the element. */
#include <algorithm>
#include <perftap/perftap.hpp>

int main()
{
    perftap::regions regions("task-clock,page-faults", "ipc");
    for (unsigned run = 0, seed = 1; run < 10; run++) {
        std::vector<unsigned> v(100000);
        std::generate(v.begin(), v.end(), [&] { return seed *= 69069; });
        regions.measure("sort", v.size(), [&] { std::sort(v.begin(), v.end()); });
    }
    regions.write();
}
