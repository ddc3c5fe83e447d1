/* Random row orders. Each depends only on its `salt`, so that all lanes and all runs agree. */

#define RUN 8
#define PILES 256

/* All rows, as runs of RUN neighbours in random order. The rows were shuffled once before, so this
 * converges almost like a full shuffle, and memory is read mostly in sequence. */
static void shuffle_runs(int64_t rows, uint64_t salt, int32_t *runs, int32_t *order) {
    int64_t count = (rows + RUN - 1) / RUN, turn = 0;
    uint64_t random = salt * 0x9E3779B97F4A7C15u;
    for (int64_t run = 0; run < count; run++) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        int64_t other = (random >> 32) * (run + 1) >> 32;
        runs[run] = runs[other];
        runs[other] = run;
    }
    for (int64_t run = 0; run < count; run++)
        for (int64_t row = (int64_t)runs[run] * RUN, left = RUN; left && row < rows; left--)
            order[turn++] = row++;
}

static uint32_t pile_of(uint32_t row, uint32_t salt) {
    uint32_t hash = (row + salt * 0x9E3779B9u) * 0x85EBCA6Bu;
    return (hash ^ hash >> 15) * 0xC2B2AE35u >> 24;
}

/* Deal ascending `rows` onto random piles, and join the piles. Unlike in a shuffle, the order of
 * two rows does not depend on which others are there, which other lanes decide. */
static void deal(const int32_t *rows, int64_t count, uint32_t salt, int32_t *order) {
    int32_t next[PILES + 1] = {0};
    for (int64_t i = 0; i < count; i++) next[pile_of(rows[i], salt) + 1]++;
    for (int pile = 0; pile < PILES; pile++) next[pile + 1] += next[pile];
    for (int64_t i = 0; i < count; i++) order[next[pile_of(rows[i], salt)]++] = rows[i];
}
