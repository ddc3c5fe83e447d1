/* What the two kernels of this folder share. */
#include <stdint.h>

/* The loader picks the AVX2 copy where it can. Neither copy fuses or reorders arithmetic. */
#if defined(__x86_64__) && defined(__GLIBC__)
#define KERNEL __attribute__((target_clones("avx2", "default")))
#else
#define KERNEL
#endif
#define INLINE static inline __attribute__((always_inline))

typedef float Eight __attribute__((vector_size(32), aligned(4), may_alias));
