/* Small matrix products whose sums stay in registers: in bfloat16 if BFLOAT16 is 1, and else in float32. */
#include <immintrin.h>
#include <stdint.h>

#ifdef __AVX512F__
#define LANES 16
#else
#define LANES 8
#endif

#define INLINE static inline __attribute__((always_inline))
#define ALIGNED __attribute__((aligned(64)))
#define SCRATCH static __thread ALIGNED /* starts as zeros */
#define EVERY(i, count, step) for (int i = 0; i < (count); i += (step))
#define FOR(i, count) EVERY (i, count, 1)
#define UNROLLED(i, count) _Pragma("GCC unroll 16") FOR (i, count)

/* The largest power of two, up to `most`, that divides `count`. */
#define DIVISOR(count, most) (((count) | (most)) & -((count) | (most)))
/* A tile has up to LANES vectors, which is half of the registers. */
#define TILE_ROWS(count) DIVISOR(count, LANES / 2)
#define TILE_VECTORS(width, rows) DIVISOR(width, LANES / (rows))

typedef float vector __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int32_t words __attribute__((vector_size(4 * LANES)));
typedef int32_t word; /* PAIR numbers, whose products the processor adds up at once */

#if BFLOAT16
#define PAIR 2
typedef int16_t number; /* its bits */
#define NEGATIVE_INFINITY ((number)0xff80)

INLINE vector multiply_add(vector sum, word left, vector right) {
    return _mm512_dpbf16_ps(sum, (__m512bh)_mm512_set1_epi32(left), (__m512bh)right);
}

INLINE void narrow(number *to, vector values) {
    _mm256_storeu_si256((__m256i *)to, (__m256i)_mm512_cvtneps_pbh(values));
}

INLINE vector widen(const number *from) {
    return (vector)_mm512_slli_epi32(_mm512_cvtepi16_epi32(_mm256_loadu_si256((const __m256i *)from)), 16);
}
#else
#define PAIR 1
typedef int32_t number;
#define NEGATIVE_INFINITY ((number)0xff800000)

INLINE vector multiply_add(vector sum, word left, vector right) {
    return sum + (vector)((words){0} + left) * right;
}

INLINE void narrow(number *to, vector values) {
    *(vector *)to = values;
}

INLINE vector widen(const number *from) {
    return *(const vector *)from;
}
#endif

INLINE void narrow_all(void *numbers, const void *floats, int count) {
    EVERY (i, count, LANES)
        narrow((number *)numbers + i, ((const vector *)floats)[i / LANES]);
}

/* As integers, the bits of negative numbers lie below those of all others. A NaN is kept, so that divergence shows. */
INLINE number rectified(number value, int relu) {
    return relu && value <= NEGATIVE_INFINITY ? 0 : value;
}

INLINE void copy(number *restrict to, const number *restrict from, int count, int relu) {
    FOR (i, count)
        to[i] = rectified(from[i], relu);
}

/* Make words of each number and the one that lies `apart` from it. */
INLINE void interleave(void *restrict to, const void *restrict from, int count, int apart, int relu) {
    FOR (i, count) UNROLLED (each, PAIR)
        ((number *)to)[i * PAIR + each] = rectified(((const number *)from)[i + each * apart], relu);
}

/* Ask for numbers that will be needed soon, so that they arrive while others are multiplied. */
INLINE void prefetch(const void *numbers, long first, int count) {
    if (numbers)
        EVERY (i, count, 64 / sizeof(number))
            __builtin_prefetch((const number *)numbers + first + i, 0, 2);
}

INLINE void load_tile(int rows, int vectors, vector sums[rows][vectors], const vector *from, int stride) {
    UNROLLED (row, rows) UNROLLED (column, vectors)
        sums[row][column] = from[row * stride + column];
}

INLINE void store_tile(int rows, int vectors, vector sums[rows][vectors], vector *to, int stride) {
    UNROLLED (row, rows) UNROLLED (column, vectors)
        to[row * stride + column] = sums[row][column];
}

/* Store a tile as numbers, from `to[first]` on. They are 0 wherever a `gate` is not positive. */
INLINE void write_tile(int rows, int vectors, vector sums[rows][vectors], void *to, const void *gate, long first,
                       int stride) {
    UNROLLED (row, rows) UNROLLED (column, vectors) {
        long at = first + row * stride + column * LANES;
        vector values = sums[row][column];
        if (gate)
            values = (vector)((words)values & (widen((const number *)gate + at) > 0));
        narrow((number *)to + at, values);
    }
}

/* Add a matrix product to a tile. The strides count words for `left`, and vectors for `right`. */
INLINE void multiply(int rows, int vectors, vector sums[rows][vectors], int depth, const void *left, int row_stride,
                     int left_stride, const vector *right, int right_stride) {
    _Pragma("GCC unroll 2") FOR (step, depth) UNROLLED (row, rows) UNROLLED (column, vectors) {
        word factor = ((const word *)left)[row * row_stride + step * left_stride];
        sums[row][column] = multiply_add(sums[row][column], factor, right[step * right_stride + column]);
    }
}

/* Add `count` numbers, in rows of `width` vectors, to `totals`. */
INLINE void add_up(int width, vector *totals, const void *numbers, int count) {
    vector sums[1][width];
    load_tile(1, width, sums, totals, 0);
    EVERY (first, count, width * LANES) UNROLLED (column, width)
        sums[0][column] += widen((const number *)numbers + first + column * LANES);
    store_tile(1, width, sums, totals, 0);
}
