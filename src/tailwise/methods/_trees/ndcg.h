/* Divide a node's rows into two sides, each served well by one ranking of the labels. */
#include "../../native/native.h"

#define LEAST_GAIN 1e-6

/* Sort stably by the high 32 bits, if the low ones ascend. Returns `items` or `spare`. */
static uint64_t *sort_items(uint64_t *items, uint64_t *spare, int64_t n) {
    if (n < 48) {
        for (int64_t i = 1, at; i < n; i++) {
            uint64_t item = items[i];
            for (at = i; at > 0 && items[at - 1] > item; at--) items[at] = items[at - 1];
            items[at] = item;
        }
        return items;
    }
    uint32_t places[4][256] = {{0}};
    for (int64_t i = 0; i < n; i++)
        for (int digit = 0; digit < 4; digit++) places[digit][items[i] >> (32 + 8 * digit) & 255]++;
    for (int digit = 0; digit < 4; digit++) {
        uint32_t *place = places[digit];
        int shift = 32 + 8 * digit;
        if (place[items[0] >> shift & 255] == n) continue;
        for (uint32_t value = 0, before = 0; before < n; value++) {
            uint32_t count = place[value];
            place[value] = before;
            before += count;
        }
        for (int64_t i = 0; i < n; i++) spare[place[items[i] >> shift & 255]++] = items[i];
        uint64_t *sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}

/* Rank labels by weight x total, ties to the lower id, write each one's discount, and return the
 * summed gain of the side's rows. `room` holds 2 x n_labels items. */
static double rank_side(int64_t n_labels, const double *totals, const float *weights,
                        const float *discounts, uint64_t *room, float *discount_of) {
    int64_t present = 0;
    for (int64_t label = 0; label < n_labels; label++) {
        float gain = (float)(totals[label] * weights[label]);
        uint32_t bits; /* Positive floats are in the order of their bits. */
        memcpy(&bits, &gain, sizeof bits);
        room[present] = (uint64_t)~bits << 32 | (uint64_t)label;
        present += totals[label] > 0;
    }
    const uint64_t *order = sort_items(room, room + n_labels, present);
    for (int64_t label = 0, rank = present; label < n_labels; label++) {
        discount_of[label] = discounts[rank < n_labels ? rank : 0];
        rank += totals[label] == 0;
    }
    double gain = 0;
    for (int64_t rank = 0; rank < present; rank++) {
        uint32_t label = (uint32_t)order[rank];
        discount_of[label] = discounts[rank];
        gain += totals[label] * weights[label] * discounts[rank];
    }
    return gain;
}

/* Rank the labels on each side, move each row to the side that serves it better, and repeat.
 * `starts` and `labels` are the rows' labels in CSR form, and `sides` holds 0 or 1. Sums of
 * `row_weights` must be exact, as rows are added and taken away. Returns -1 if memory runs out. */
int alternate(int64_t n_rows, int64_t n_labels, const int64_t *starts, const int32_t *labels,
              const double *row_weights, const float *label_weights, const float *discounts,
              uint8_t *sides) {
    double *memory = calloc(5 * n_labels + 1, sizeof(double));
    if (!memory) return -1;
    double *totals[2] = {memory, memory + n_labels};
    uint64_t *room = (uint64_t *)(memory + 2 * n_labels);
    float *lead = (float *)(memory + 4 * n_labels), *other = lead + n_labels;

    for (int64_t row = 0; row < n_rows; row++)
        for (int64_t at = starts[row]; at < starts[row + 1]; at++)
            totals[sides[row]][labels[at]] += row_weights[row];
    for (double before = -1;;) {
        double gain = rank_side(n_labels, totals[1], label_weights, discounts, room, lead) +
                      rank_side(n_labels, totals[0], label_weights, discounts, room, other);
        for (int64_t label = 0; label < n_labels; label++)
            lead[label] = (lead[label] - other[label]) * label_weights[label];
        int64_t moved = 0;
        for (int64_t row = 0; row < n_rows; row++) {
            double preference = 0;
            for (int64_t at = starts[row]; at < starts[row + 1]; at++)
                preference += lead[labels[at]];
            uint8_t side = preference > 0;
            if (preference == 0 || side == sides[row]) continue;
            for (int64_t at = starts[row]; at < starts[row + 1]; at++) {
                totals[side][labels[at]] += row_weights[row];
                totals[!side][labels[at]] -= row_weights[row];
            }
            sides[row] = side;
            moved++;
        }
        if (!moved || !(gain / n_rows - before >= LEAST_GAIN)) break;
        before = gain / n_rows;
    }
    free(memory);
    return 0;
}
