/* SplitMix64. Each label has its own streams, so no result depends on the order of the labels. */
#include <stdint.h>

enum { SAMPLING, CLUSTERING };

static inline uint64_t next_random(uint64_t *state) {
    uint64_t z = *state += 0x9E3779B97F4A7C15u;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9u;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBu;
    return z ^ (z >> 31);
}

static inline uint64_t label_stream(uint64_t seed, int64_t label, int purpose) {
    uint64_t state = next_random(&seed) ^ (uint64_t)(2 * label + purpose);
    return next_random(&state);
}

/* A number in [0, 1). */
static inline double uniform(uint64_t *state) { return (next_random(state) >> 11) * 0x1p-53; }
