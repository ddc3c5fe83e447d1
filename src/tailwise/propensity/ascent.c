/* One sweep of block coordinate ascent: each row in turn gives up its labels, and takes the k of
 * its candidates that add most to the objective, given what all other rows predict. */
#include <math.h>
#include <stdint.h>

enum objective { MACRO_F, COVERAGE };

/* A label's totals over the rows that predict it.
 * Macro-F: `first` is its expected true positives, `second` the denominator of its F-measure.
 * Coverage: `first` is the logarithm of the chance that it stays uncovered, `second` the chance. */
typedef struct {
    double first, second;
} totals;

static inline void count(totals *label, double chance, int sign, enum objective objective) {
    if (objective == MACRO_F) {
        label->first += sign * chance;
        label->second += sign;
    } else {
        label->first += sign * log1p(-chance);
        label->second = exp(label->first);
    }
}

static inline double gain(totals label, double chance, enum objective objective) {
    if (objective == COVERAGE) return label.second * chance;
    double without = label.second > 1e-9 ? label.first / label.second : 0;
    return (label.first + chance) / (label.second + 1) - without;
}

/* `chosen` (rows x k) holds columns of `labels` and `chances` (rows x depth). Only a row's first
 * `scored` columns are candidates. `gains` is room for k values. */
void sweep(const int32_t *labels, const double *chances, const int64_t *scored, int64_t depth,
           const int64_t *order, int64_t n_rows, int64_t *chosen, int64_t k, totals *all,
           double *gains, int objective) {
    for (int64_t i = 0; i < n_rows; i++) {
        int64_t row = order[i], *best = chosen + row * k;
        if (scored[row] <= k) continue;
        const int32_t *ids = labels + row * depth;
        const double *chance = chances + row * depth;
        for (int64_t at = 0; at < k; at++) {
            count(&all[ids[best[at]]], chance[best[at]], -1, objective);
            gains[at] = -INFINITY;
        }
        for (int64_t column = 0; column < scored[row]; column++) {
            double value = gain(all[ids[column]], chance[column], objective);
            if (value <= gains[k - 1]) continue;
            int64_t at = k - 1;
            for (; at > 0 && value > gains[at - 1]; at--)
                gains[at] = gains[at - 1], best[at] = best[at - 1];
            gains[at] = value, best[at] = column;
        }
        for (int64_t at = 0; at < k; at++)
            count(&all[ids[best[at]]], chance[best[at]], 1, objective);
    }
}
