/* Pooled's inner loops. A pair is a row of a block and a label. */
#include "../../native/native.h"

INLINE float larger(float a, float b) { return a > b ? a : b; }

/* Fill `ids` and `best` (rows x groups x depth) with each group's highest positive scores. `best`
 * starts at 0. Ties go to the lower column. */
void top_by_group(const float *scores, const uint8_t *groups, int64_t n_rows, int64_t width,
                  int64_t n_groups, int64_t depth, int32_t *all_ids, float *all_best) {
    for (int64_t row = 0; row < n_rows; row++, scores += width, groups += width)
        for (int64_t column = 0; column < width; column++) {
            int64_t first = (row * n_groups + groups[column]) * depth, at = depth - 1;
            float score = scores[column], *best = all_best + first;
            int32_t *ids = all_ids + first;
            if (!(score > best[at])) continue;
            for (; at > 0 && best[at - 1] < score; at--)
                best[at] = best[at - 1], ids[at] = ids[at - 1];
            best[at] = score, ids[at] = column;
        }
}

/* Where `lower_gram` keeps one feature's values. `end` is 0 for a feature that it has not met. */
typedef struct {
    int32_t first, end;
} Bucket;

typedef struct {
    int32_t row;
    float value;
} Entry;

/* Add the products of the n rows `ids` of X below the diagonal of `out`, which is n x n. Entries
 * are bucketed by feature, so only the features that two rows share cost anything. A feature that
 * many share gets a dense column instead, which vectors add faster. `buckets` has zeros for each
 * feature, on entry and on return. Returns 1 if memory runs out. */
FOR_EACH_CPU(int, lower_gram,
             (const Matrix *rows, const int32_t *ids, int64_t n, Bucket *buckets,
              float *restrict out),
             (rows, ids, n, buckets, out)) {
    enum { DENSE = -1 };
    const Matrix X = *rows;
    int64_t total = 0, n_used = 0, n_entries = 0, n_columns = 0;
    for (int64_t i = 0; i < n; i++) total += X.starts[ids[i] + 1] - X.starts[ids[i]];
    int32_t *used = malloc((total + 1) * sizeof *used);
    if (!used) return 1;
    for (int64_t i = 0; i < n; i++)
        for (int64_t at = X.starts[ids[i]], end = X.starts[ids[i] + 1]; at < end; at++)
            n_used += buckets[used[n_used] = X.columns[at]].end++ == 0;
    for (int64_t i = 0; i < n_used; i++) {
        int64_t size = buckets[used[i]].end, dense = size > 2 + n / 16;
        buckets[used[i]] = dense ? (Bucket){n_columns, DENSE} : (Bucket){n_entries, n_entries};
        n_columns += dense, n_entries += dense ? 0 : size;
    }
    Entry *entries = malloc((n_entries + 1) * sizeof *entries);
    float *columns = calloc(n_columns * n + 1, sizeof *columns);
    int failed = !entries || !columns;

    for (int64_t i = 0; i < n && !failed; i++, out += n)
        for (int64_t at = X.starts[ids[i]], end = X.starts[ids[i] + 1]; at < end; at++) {
            Bucket *bucket = buckets + X.columns[at];
            float value = X.values[at];
            if (bucket->end == DENSE) {
                /* From row i on the column is still zero, so whole vectors may run past it. */
                float *column = columns + bucket->first * n;
                int64_t j = 0;
                for (; j < i && j + 8 <= n; j += 8)
                    *(Eight *)(out + j) += value * *(Eight *)(column + j);
                for (; j < i; j++) out[j] += value * column[j];
                column[i] = value;
            } else {
                Entry *entry = entries + bucket->first, *last = entries + bucket->end++;
                for (; entry < last; entry++) out[entry->row] += value * entry->value;
                *last = (Entry){i, value};
            }
        }
    for (int64_t i = 0; i < n_used; i++) buckets[used[i]].end = 0;
    free(used), free(entries), free(columns);
    return failed;
}

/* Add to `total` the terms of a dot product from *at on, as long as `lanes` are left at a time.
 * Each lane has a sum of its own, so that no addition waits for the last. */
INLINE float add_in_lanes(float total, const Matrix *M, const float *vector, int64_t *at,
                          int64_t end, const int lanes) {
    if (end - *at < lanes) return total;
    float sums[64];
    for (int lane = 0; lane < lanes; lane++) sums[lane] = lane ? 0 : total;
    for (; end - *at >= lanes; *at += lanes)
        for (int lane = 0; lane < lanes; lane++)
            sums[lane] += M->values[*at + lane] * vector[M->columns[*at + lane]];
    for (int lane = 16; lane < lanes; lane++) sums[lane % 16] += sums[lane];
    for (int half = lanes < 16 ? lanes / 2 : 8; half; half /= 2)
        for (int lane = 0; lane < half; lane++) sums[lane] += sums[half + lane];
    return sums[0];
}

/* For each pair, the product of its row of `dense` and its label's row of M. */
FOR_EACH_CPU(void, pair_products,
             (const float *dense, const Matrix *M, int64_t n_pairs, const int64_t *rows,
              const int64_t *labels, float *out),
             (dense, M, n_pairs, rows, labels, out)) {
    for (int64_t pair = 0; pair < n_pairs; pair++) {
        const float *vector = dense + rows[pair] * M->width;
        int64_t at = M->starts[labels[pair]], end = M->starts[labels[pair] + 1];
        float total = add_in_lanes(0, M, vector, &at, end, 64);
        total = add_in_lanes(total, M, vector, &at, end, 8);
        for (; at < end; at++) total += M->values[at] * vector[M->columns[at]];
        out[pair] = total;
    }
}

/* The mean, highest and second similarity of each pair's row to its label's positives, as the three
 * rows of `out`. Reads at most `limit` positives, and never the training row `own[row]`. */
void over_positives(const float *similarity, const Matrix *positives, const int64_t *own,
                    int64_t n_pairs, const int64_t *rows, const int64_t *labels, int64_t limit,
                    float *out, int64_t *nearest) {
    for (int64_t pair = 0; pair < n_pairs; pair++) {
        const float *vector = similarity + rows[pair] * positives->width;
        const int32_t *span = positives->starts + labels[pair];
        float total = 0, first = -1, second = -1;
        int64_t seen = 0, closest = 0, skipped = own[rows[pair]];
        for (int64_t at = span[0], end = span[1]; at < end && seen < limit; at++) {
            int64_t member = positives->columns[at];
            if (member == skipped) continue;
            float value = vector[member];
            total += value, seen++;
            second = larger(second, first < value ? first : value);
            /* A branch here would often be mispredicted. */
            closest ^= (closest ^ member) & -(int64_t)(value > first);
            first = larger(first, value);
        }
        out[pair] = total / seen, out[n_pairs + pair] = first;
        out[2 * n_pairs + pair] = seen > 1 ? second : 0;
        nearest[pair] = closest;
    }
}

/* How strongly single features of a row point to a label.
 *
 * `together` counts the training rows with a feature and a label, and `frequency` those with the
 * feature. `pair_at` maps a row and a label to their pair, or to -1. `own` is 1 for a pair that
 * `together` counts itself. `out` gets the best precision, the best and the summed precision x
 * recall, and the recall weighted by the row's squared values. */
void keywords(const Matrix *X, const Matrix *together, const float *frequency,
              const int32_t *pair_at, const float *counts, const float *own,
              float (*restrict out)[4]) {
    for (int64_t row = 0; row < X->rows; row++, pair_at += together->width)
        for (int64_t at = X->starts[row]; at < X->starts[row + 1]; at++) {
            const int32_t *span = together->starts + X->columns[at];
            float weight = X->values[at] * X->values[at];
            float rarity = 1 / (frequency[X->columns[at]] + 1);
            for (int64_t entry = span[0], end = span[1]; entry < end; entry++) {
                int64_t pair = pair_at[together->columns[entry]];
                if (pair < 0) continue;
                float shared = together->values[entry] - own[pair];
                float precision = shared * rarity, recall = shared / counts[pair];
                out[pair][0] = larger(precision, out[pair][0]);
                out[pair][1] = larger(precision * recall, out[pair][1]);
                out[pair][2] += precision * recall;
                out[pair][3] += weight * recall;
            }
        }
}
