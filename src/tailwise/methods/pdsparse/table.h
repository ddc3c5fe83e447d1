/* One feature's values by label: a hash table, until a plain array of all labels is no larger. */
#include "../../native/native.h"

/* `key` is the label plus 1, so that zeroed memory is an empty table. */
typedef struct {
    int32_t key;
    float value;
} Slot;

/* At most one of `slots` and `dense` is set. `dense` is indexed by key too. */
typedef struct {
    Slot *slots;
    float *dense;
    int64_t capacity, used;
} Table;

static inline Slot *find_slot(const Table *table, int32_t key) {
    int64_t at = (uint64_t)((uint32_t)key * 0x9E3779B1u) * table->capacity >> 32;
    while (table->slots[at].key && table->slots[at].key != key)
        if (++at == table->capacity) at = 0;
    return table->slots + at;
}

static inline float get(const Table *table, int32_t key) {
    return table->dense ? table->dense[key] : table->slots ? find_slot(table, key)->value : 0;
}

static void empty(Table *table) {
    free(table->slots), free(table->dense);
    *table = (Table){0};
}

/* Move the non-zero values to a table that they half fill. Returns 1 if memory runs out. */
static int rebuild(Table *table, int64_t labels) {
    Table fresh = {0};
    for (int64_t at = 0; at < table->capacity; at++) fresh.used += table->slots[at].value != 0;
    if (2 * fresh.used * sizeof(Slot) < labels * sizeof(float)) {
        fresh.capacity = 2 * fresh.used + 8;
        fresh.slots = calloc(fresh.capacity, sizeof(Slot));
    } else {
        fresh.dense = calloc(labels + 1, sizeof(float));
    }
    if (!fresh.slots && !fresh.dense) return 1;
    for (Slot *slot = table->slots; slot < table->slots + table->capacity; slot++) {
        if (slot->value == 0) continue;
        if (fresh.dense)
            fresh.dense[slot->key] = slot->value;
        else
            *find_slot(&fresh, slot->key) = *slot;
    }
    empty(table);
    *table = fresh;
    return 0;
}

/* Where a key's value is kept, which is 0 if the key is new. NULL if memory runs out. */
static inline float *place(Table *table, int32_t key, int64_t labels) {
    if (!table->dense && 4 * table->used >= 3 * table->capacity && rebuild(table, labels))
        return NULL;
    if (table->dense) return table->dense + key;
    Slot *slot = find_slot(table, key);
    table->used += !slot->key;
    slot->key = key;
    return &slot->value;
}

/* Add `scale` times the table to `sums`, which is indexed by key. Empty slots add 0 to sums[0]. */
INLINE void add_table(const Table *table, float scale, float *restrict sums, int64_t labels) {
    if (table->dense)
        for (int64_t key = 1; key <= labels; key++) sums[key] += scale * table->dense[key];
    for (int64_t at = 0; at < table->capacity; at++)
        sums[table->slots[at].key] += scale * table->slots[at].value;
}
