/* Grow a FastXML tree node by node, and send rows down a grown tree. tree.py describes a tree. */
#include "logistic.h"
#include "ndcg.h"

#define TOLERANCE 0.01
#define MOST_STEPS 10

/* These two are mirrored in tree.py. */
typedef struct {
    Matrix X, Y;
    const double *row_weights;
    const float *label_weights, *discounts;
    double C, bias;
    int64_t leaf_rows;
} Training;

typedef struct {
    uint64_t random;
    /* The nodes that exist, those already split or left as leaves, and the room for weights. */
    int64_t n_nodes, n_done, capacity;
    /* A node's rows are `sizes[node]` entries of `rows`, from `firsts[node]` on. */
    int32_t *rows, *firsts, *sizes, *children;
    int64_t *starts;
    int32_t *features;
    float *weights;
} Tree;

/* What a node's rows hold of one feature. All zero between nodes. */
typedef struct {
    int64_t count;
    /* The steepest slope that the loss can have in the feature's weight, in each direction. */
    double steepest[2];
} Tally;

/* Room for the node being split, whose rows, labels and features are numbered afresh. */
typedef struct {
    uint8_t *sides;
    int32_t *label_number, *ids, *entries, *spare_rows;
    int64_t *starts;
    uint64_t *items;
    float *values, *label_weights;
    double *by_row, *weights;
    Tally *tallies;
} Room;

static int choose_sides(const Training *data, const int32_t *rows, int64_t n, uint64_t *random,
                        Room *room) {
    const Matrix *Y = &data->Y;
    int64_t n_labels = 0;
    room->starts[0] = 0;
    for (int64_t i = 0, end = 0; i < n; i++) {
        for (int64_t at = Y->starts[rows[i]]; at < Y->starts[rows[i] + 1]; at++) {
            int32_t label = room->entries[end++] = Y->columns[at];
            room->items[n_labels] = (uint64_t)label << 32;
            n_labels += !room->label_number[label];
            room->label_number[label] = 1;
        }
        room->starts[i + 1] = end;
        room->by_row[i] = data->row_weights[rows[i]];
        room->sides[i] = next_random(random) >> 63;
    }
    const uint64_t *labels = sort_items(room->items, room->items + n_labels, n_labels);
    for (int64_t number = 0; number < n_labels; number++) {
        room->label_number[labels[number] >> 32] = (int32_t)number;
        room->label_weights[number] = data->label_weights[labels[number] >> 32];
    }
    for (int64_t at = 0; at < room->starts[n]; at++)
        room->entries[at] = room->label_number[room->entries[at]];
    for (int64_t number = 0; number < n_labels; number++)
        room->label_number[labels[number] >> 32] = 0;
    return alternate(n, n_labels, room->starts, room->entries, room->by_row, room->label_weights,
                     data->discounts, room->sides);
}

/* Lay the node's features out for `fit_logistic`, the constant last, and return their number.
 * A feature whose slope can never outweigh the L1 term has weight zero, and is left out. */
static int64_t gather_columns(const Training *data, const int32_t *rows, int64_t n, Room *room) {
    const Matrix *X = &data->X;
    int64_t n_seen = 0, n_kept = 0, end = 0;
    for (int64_t i = 0; i < n; i++)
        for (int64_t at = X->starts[rows[i]]; at < X->starts[rows[i] + 1]; at++) {
            Tally *tally = room->tallies + X->columns[at];
            room->ids[n_seen] = X->columns[at];
            n_seen += tally->count++ == 0;
            int direction = (X->values[at] > 0) == room->sides[i];
            tally->steepest[direction] += room->by_row[i] * fabsf(X->values[at]);
        }
    for (int64_t seen = 0; seen < n_seen; seen++) {
        Tally *tally = room->tallies + room->ids[seen];
        int kept = tally->steepest[0] > 1 || tally->steepest[1] > 1;
        room->ids[n_kept] = room->ids[seen];
        room->starts[n_kept] = end;
        n_kept += kept;
        end += kept * tally->count;
        *tally = (Tally){.count = kept * end}; /* Now where the column ends, or 0. */
    }
    for (int64_t i = n - 1; i >= 0; i--) {
        float sign = room->sides[i] ? 1 : -1;
        for (int64_t at = X->starts[rows[i]]; at < X->starts[rows[i] + 1]; at++) {
            Tally *tally = room->tallies + X->columns[at];
            if (!tally->count) continue;
            room->entries[--tally->count] = (int32_t)i;
            room->values[tally->count] = sign * X->values[at];
        }
        room->entries[end + i] = (int32_t)i;
        room->values[end + i] = sign * (float)data->bias;
    }
    for (int64_t kept = 0; kept < n_kept; kept++) room->tallies[room->ids[kept]].count = 0;
    room->ids[n_kept] = (int32_t)X->width;
    room->starts[n_kept] = end;
    room->starts[n_kept + 1] = end + n;
    return n_kept + 1;
}

/* Store the node's hyperplane, put the rows behind it first, and return how many those are. */
static int64_t divide(Tree *tree, int32_t *rows, int64_t n, int64_t n_columns, Room *room) {
    int64_t *end = tree->starts + tree->n_done + 1, behind = 0, ahead = 0;
    double *margins = memset(room->by_row, 0, n * sizeof(double));
    for (int64_t column = 0; column < n_columns; column++) {
        float weight = (float)room->weights[column]; /* As `route` will see it. */
        if (weight == 0) continue;
        tree->features[*end] = room->ids[column];
        tree->weights[(*end)++] = weight;
        for (int64_t at = room->starts[column]; at < room->starts[column + 1]; at++)
            margins[room->entries[at]] += (double)weight * room->values[at];
    }
    for (int64_t i = 0; i < n; i++) {
        if ((room->sides[i] ? margins[i] : -margins[i]) >= 0) room->spare_rows[ahead++] = rows[i];
        else rows[behind++] = rows[i];
    }
    memcpy(rows + behind, room->spare_rows, ahead * sizeof(int32_t));
    return behind;
}

/* Split the next node or leave it a leaf. */
static int split(const Training *data, Tree *tree, Room *room) {
    int64_t node = tree->n_done, n = tree->sizes[node], positives = 0;
    int32_t first = tree->firsts[node], *rows = tree->rows + first;
    tree->starts[node + 1] = tree->starts[node];
    if (n <= data->leaf_rows) return 0;

    if (choose_sides(data, rows, n, &tree->random, room)) return -1;
    for (int64_t i = 0; i < n; i++) positives += room->sides[i];
    if (positives == 0 || positives == n) return 0;

    for (int64_t i = 0; i < n; i++)
        room->by_row[i] = data->C * n / (room->sides[i] ? positives : n - positives);
    int64_t n_columns = gather_columns(data, rows, n, room);
    if (fit_logistic(n, n_columns, room->starts, room->entries, room->values, room->by_row,
                     TOLERANCE, MOST_STEPS, next_random(&tree->random), room->weights))
        return -1;

    int64_t behind = divide(tree, rows, n, n_columns, room), child = tree->n_nodes;
    if (behind == 0 || behind == n) {
        tree->starts[node + 1] = tree->starts[node];
        return 0;
    }
    tree->children[node] = (int32_t)child;
    tree->firsts[child] = first;
    tree->sizes[child] = (int32_t)behind;
    tree->firsts[child + 1] = first + (int32_t)behind;
    tree->sizes[child + 1] = (int32_t)(n - behind);
    tree->n_nodes += 2;
    return 0;
}

/* Zeroed memory with a little to spare, which is noted in `owned` for freeing. */
static void *reserve(void ***owned, int64_t count, size_t size) {
    return *(*owned)++ = calloc(count + 2, size);
}

/* Split nodes until all are done or the next one's weights might not fit; the caller then makes
 * room and calls again. Returns -1 if memory runs out. */
int grow(const Training *data, Tree *tree) {
    int64_t n = data->X.rows, features = data->X.width, labels = data->Y.width;
    int64_t values = data->X.starts[n] + n;
    void *blocks[sizeof(Room) / sizeof(void *)], **owned = blocks;
    Room room;
    room.sides = reserve(&owned, n, sizeof *room.sides);
    room.label_number = reserve(&owned, labels, sizeof *room.label_number);
    room.ids = reserve(&owned, features, sizeof *room.ids);
    room.entries = reserve(&owned, values + data->Y.starts[n], sizeof *room.entries);
    room.spare_rows = reserve(&owned, n, sizeof *room.spare_rows);
    room.starts = reserve(&owned, n + features, sizeof *room.starts);
    room.items = reserve(&owned, 2 * labels, sizeof *room.items);
    room.values = reserve(&owned, values, sizeof *room.values);
    room.label_weights = reserve(&owned, labels, sizeof *room.label_weights);
    room.by_row = reserve(&owned, n, sizeof *room.by_row);
    room.weights = reserve(&owned, features, sizeof *room.weights);
    room.tallies = reserve(&owned, features, sizeof *room.tallies);

    int failed = 0;
    for (void **block = blocks; block < owned; block++) failed |= !*block;
    while (!failed && tree->n_done < tree->n_nodes &&
           tree->starts[tree->n_done] + features < tree->capacity) {
        failed = split(data, tree, &room);
        tree->n_done++;
    }
    while (owned > blocks) free(*--owned);
    return failed ? -1 : 0;
}

/* Find the leaf of each row of X. `dense` is a row of zeros followed by the constant feature. */
void route(const Matrix *X, const Matrix *planes, const int32_t *children, float *dense,
           int32_t *leaves) {
    for (int64_t row = 0; row < X->rows; row++) {
        int64_t first = X->starts[row], end = X->starts[row + 1];
        for (int64_t at = first; at < end; at++) dense[X->columns[at]] = X->values[at];
        int32_t node = 0;
        while (children[node]) {
            double margin = 0;
            for (int64_t at = planes->starts[node]; at < planes->starts[node + 1]; at++)
                margin += (double)planes->values[at] * dense[planes->columns[at]];
            node = children[node] + (margin >= 0);
        }
        leaves[row] = node;
        for (int64_t at = first; at < end; at++) dense[X->columns[at]] = 0;
    }
}
