/* One figure over several runs: its mean, how sure that is, and how it differs from another. */
#ifndef CLI_STAT_SERIES_H
#define CLI_STAT_SERIES_H

#include <stdbool.h>

/* It starts zeroed. */
struct series {
    double count, mean, squares, least, most;
};

/* The bounds of a 95% confidence interval. Both are NAN if the runs do not bound it. */
struct interval {
    double low, high;
};

/* How far a mean is above another, as a share of that. */
struct change {
    double share; /* NAN if the other is 0. */
    struct interval bounds;
    bool is_clear; /* Chance alone would give so large a difference in under 5% of comparisons. */
};

void series_add(struct series *series, double value);
/* The standard error of the mean, as a share of it. NAN for one run. */
double series_spread(const struct series *series);
struct interval series_interval(const struct series *series);
struct change series_change(const struct series *before, const struct series *after);

#endif
