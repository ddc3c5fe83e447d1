/* The step of one row's dual variables: a projection onto two simplices of equal mass. */
#include "../../native/native.h"

static int descending(const void *a, const void *b) {
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

/* Replace the first `n_first` of n `values` by the nearest z >= 0, and the rest by the nearest
 * u >= 0, such that sum(z) = sum(u) <= most. Neither side is empty; `sorted` is scratch space.
 *
 * Each side becomes max(value - threshold, 0). As the common mass grows, the values come in
 * largest first and both thresholds fall. The best mass is that at which they sum to 0. */
void project(double *values, int64_t n_first, int64_t n, double most, double *sorted) {
    int64_t size[2] = {n_first, n - n_first}, in[2] = {1, 1};
    double *side[2] = {sorted, sorted + n_first}, sum[2], mass;
    memcpy(sorted, values, n * sizeof(double));
    for (int s = 0; s < 2; s++) {
        qsort(side[s], size[s], sizeof(double), descending);
        sum[s] = side[s][0];
    }
    for (;;) {
        mass = fmax(0, fmin(most, (sum[0] * in[1] + sum[1] * in[0]) / (in[0] + in[1])));
        double next[2]; /* The mass at which each side's next value comes in. */
        for (int s = 0; s < 2; s++)
            next[s] = in[s] < size[s] ? sum[s] - in[s] * side[s][in[s]] : INFINITY;
        int s = next[1] < next[0];
        if (!(mass > next[s])) break;
        sum[s] += side[s][in[s]++];
    }
    for (int64_t i = 0; i < n; i++) {
        int s = i >= n_first;
        values[i] = fmax(0, values[i] - (sum[s] - mass) / in[s]);
    }
}
