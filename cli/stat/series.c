#include "stat/series.h"

#include <math.h>

/* Welford's method, which stays exact where large counts barely differ. */
void series_add(struct series *series, double value)
{
    const double distance = value - series->mean;
    series->least = series->count > 0 ? fmin(series->least, value) : value;
    series->most = series->count > 0 ? fmax(series->most, value) : value;
    series->mean += distance / ++series->count;
    series->squares += distance * (value - series->mean);
}

static double variance_of_mean(const struct series *series)
{
    return series->count < 2 ? NAN : series->squares / (series->count - 1) / series->count;
}

double series_spread(const struct series *series)
{
    const double error = sqrt(variance_of_mean(series));
    return series->mean != 0 || isnan(error) ? error / fabs(series->mean) : 0;
}

/* The chance that Student's t is within sqrt(degrees) * tan(angle) of 0, as a finite sum. */
static double chance_within(double angle, int degrees)
{
    const bool is_odd = degrees % 2;
    const double cosine = cos(angle);
    double sum = 0, term = is_odd ? cosine : 1;
    for (int power = is_odd; power < degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

/* How many standard errors 95% confidence takes. Rounding `degrees` down errs on the safe side. */
static double errors_for_confidence(double degrees)
{
    enum { MOST_DEGREES = 1000, HALVINGS = 40 };
    const int whole = (int)fmin(fmax(degrees + 1e-9, 1), MOST_DEGREES);
    double low = 0, high = M_PI_2;
    for (int i = 0; i < HALVINGS; i++) {
        const double middle = (low + high) / 2;
        *(chance_within(middle, whole) < 0.95 ? &low : &high) = middle;
    }
    return sqrt(whole) * tan(high);
}

struct interval series_interval(const struct series *series)
{
    const double reach = errors_for_confidence(series->count - 1) * sqrt(variance_of_mean(series));
    return (struct interval){series->mean - reach, series->mean + reach};
}

/* Welch's test, and Fieller's bounds for a ratio, which leave out 1 just when that test is clear.
 */
struct change series_change(const struct series *before, const struct series *after)
{
    const double a = before->mean, b = after->mean;
    const double of_a = variance_of_mean(before), of_b = variance_of_mean(after);
    struct change change = {a != 0 && after->count > 0 ? (b - a) / fabs(a) : NAN, {NAN, NAN}};
    if (isnan(of_a + of_b))
        return change;
    const double t = errors_for_confidence(
        (of_a + of_b) * (of_a + of_b) /
        (of_a * of_a / (before->count - 1) + of_b * of_b / (after->count - 1)));
    change.is_clear = fabs(b - a) > t * sqrt(of_a + of_b);
    const double base = a * a - t * t * of_a;
    if (base <= 0)
        return change;
    const double reach = t * sqrt(base * of_b + b * b * of_a) / base;
    const double middle = copysign(1, a) * (a * b / base - 1);
    change.bounds = (struct interval){middle - reach, middle + reach};
    return change;
}
