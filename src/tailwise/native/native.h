/* What all kernels share. They are plain C11 with the vector extensions of GCC and Clang. */
#pragma once
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

/* A CSR matrix; `Matrix` in library.py. */
typedef struct {
    int64_t rows, width;
    const int32_t *starts, *columns;
    const float *values;
} Matrix;

/* Eight floats anywhere in an array: one register with AVX2, two without. */
typedef float Eight __attribute__((vector_size(32), aligned(4), may_alias));

/* Begin a function that is compiled twice, and runs as AVX2 where the CPU has it:
 *
 *     FOR_EACH_CPU(void, scale, (float *values, int n), (values, n)) { ... }
 *
 * Neither copy fuses or reorders arithmetic, so both give the same bits. Unlike `target_clones`,
 * this needs nothing of the linker and exports the function's own name under every compiler. */
#ifdef __x86_64__
#define CPU_HAS(feature) __builtin_cpu_supports(feature)
#define FOR_CPU(feature) __attribute__((target(feature)))
#else
#define CPU_HAS(feature) 0
#define FOR_CPU(feature)
#endif
#define FOR_EACH_CPU(type, name, parameters, arguments)                                   \
    INLINE type name##_body parameters;                                                   \
    FOR_CPU("avx2") static type name##_avx2 parameters { return name##_body arguments; }  \
    type name parameters {                                                                \
        return CPU_HAS("avx2") ? name##_avx2 arguments : name##_body arguments;           \
    }                                                                                     \
    INLINE type name##_body parameters

/* SplitMix64. */
static inline uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits ^ bits >> 31;
}
