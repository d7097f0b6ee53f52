/* A 4×4 stride-2 convolution, its transpose and the gradient of their weights, for x86 processors.
 *
 * Each links a fine map with a coarse one of half its side. strided.py compiles this file once for each layer, with the
 * sizes SIDE, FINE and COARSE defined. One image at a time is copied into a frame of zeros that stays in the cache, and
 * a ReLU is applied during that copy.
 */
#include <omp.h>

#include "tiles.h"

typedef number Fine[2 * SIDE][2 * SIDE][FINE];
typedef number Coarse[SIDE][SIDE][COARSE];
typedef float Weights[COARSE][4][4 * FINE];

enum { FINE_SIZE = 4 * SIDE * SIDE * FINE, COARSE_SIZE = SIDE * SIDE * COARSE, WEIGHTS_SIZE = COARSE * 16 * FINE };

/* The convolution. With a `gate`, the result is 0 wherever that is not positive, as is a ReLU's gradient. */
void down(int threads, int count, const Fine *fine, int relu, const Weights weights, const vector *bias,
          const Coarse *gate, Coarse *coarse) {
    enum { WIDTH = COARSE / LANES, ROWS = TILE_ROWS(SIDE), VECTORS = TILE_VECTORS(WIDTH, ROWS), RUN = 4 * FINE / PAIR };
    SCRATCH number framed[2 * SIDE][2 * SIDE + 2][FINE];
    ALIGNED word rounded[COARSE][4][RUN];
    ALIGNED word matrix[4][RUN][COARSE];
    narrow_all(rounded, weights, WEIGHTS_SIZE);
    FOR (tap, 4) FOR (step, RUN) FOR (channel, COARSE)
        matrix[tap][step][channel] = rounded[channel][tap][step];

#pragma omp parallel for num_threads(threads)
    for (long image = 0; image < count; image++) {
        FOR (y, 2 * SIDE)
            copy(framed[y][1], fine[image][y][0], 2 * SIDE * FINE, relu);
        EVERY (block, WIDTH, VECTORS) FOR (y, SIDE) EVERY (x, SIDE, ROWS) {
            long pixel = (image * SIDE + y) * SIDE + x;
            if (block == 0) {
                prefetch(fine + 1, pixel * 4 * FINE, ROWS * 4 * FINE);
                prefetch(coarse, (pixel + 4 * SIDE) * COARSE, ROWS * COARSE);
                prefetch(gate, (pixel + 4 * SIDE) * COARSE, ROWS * COARSE);
            }
            vector sums[ROWS][VECTORS];
            load_tile(ROWS, VECTORS, sums, bias + block, 0);
            for (int tap = y == 0; tap < 4 - (y == SIDE - 1); tap++)
                multiply(ROWS, VECTORS, sums, RUN, framed[2 * y + tap - 1][2 * x], RUN / 2, 1,
                         (vector *)matrix[tap] + block, WIDTH);
            write_tile(ROWS, VECTORS, sums, coarse, gate, pixel * COARSE + block * LANES, COARSE);
        }
    }
}

#if FINE % 16 == 0
/* The transpose. Each pixel of a 2×2 patch has 2×2 taps of its own. */
void up(int threads, int count, const Coarse *coarse, int relu, const Weights weights, const vector *bias,
        const Fine *gate, Fine *fine) {
    enum { WIDTH = FINE / LANES, ROWS = TILE_ROWS(SIDE), VECTORS = TILE_VECTORS(WIDTH, ROWS), RUN = 2 * COARSE / PAIR };
    SCRATCH number framed[SIDE][SIDE + 2][COARSE];
    ALIGNED number rounded[COARSE][4][4][FINE];
    ALIGNED number matrix[2][2][2][2][COARSE][FINE];
    narrow_all(rounded, weights, WEIGHTS_SIZE);
    FOR (lower, 2) FOR (right, 2) FOR (tap, 2) FOR (across, 2) EVERY (channel, COARSE, PAIR)
        interleave(matrix[lower][right][tap][across][channel],
                   rounded[channel][3 - lower - 2 * tap][3 - right - 2 * across], FINE, 16 * FINE, 0);

#pragma omp parallel for num_threads(threads)
    for (long image = 0; image < count; image++) {
        FOR (y, SIDE)
            copy(framed[y][1], coarse[image][y][0], SIDE * COARSE, relu);
        FOR (lower, 2) FOR (y, SIDE) FOR (right, 2) EVERY (block, WIDTH, VECTORS) EVERY (x, SIDE, ROWS) {
            long corner = (((image * SIDE + y) * 2 + lower) * 2 * SIDE + 2 * x + right) * FINE + block * LANES;
            if (block == 0 && right == 0) {
                prefetch(coarse + 1, ((image * SIDE + y) * SIDE + x) * COARSE, lower * ROWS * COARSE);
                prefetch(fine, corner + 8 * SIDE * FINE, ROWS * 2 * FINE);
                prefetch(gate, corner + 8 * SIDE * FINE, ROWS * 2 * FINE);
            }
            vector sums[ROWS][VECTORS];
            load_tile(ROWS, VECTORS, sums, bias + block, 0);
            for (int tap = y + lower == 0; tap < 2 - (y + lower == SIDE); tap++)
                multiply(ROWS, VECTORS, sums, RUN, framed[y + lower + tap - 1][x + right], RUN / 2, 1,
                         (vector *)matrix[lower][right][tap] + block, WIDTH);
            write_tile(ROWS, VECTORS, sums, fine, gate, corner, 2 * FINE);
        }
    }
}
#else
/* The transpose, where a picture's few channels fill no vector. Each coarse pixel gives a 4×4 patch to add up. */
void up(int threads, int count, const Coarse *coarse, int relu, const Weights weights, const float *bias,
        const Fine *gate, Fine *fine) {
    enum { WIDTH = 16 * FINE / LANES, ROWS = TILE_ROWS(SIDE), VECTORS = TILE_VECTORS(WIDTH, ROWS) };
    SCRATCH number line[SIDE][COARSE];
    SCRATCH float patches[SIDE + 2][SIDE + 2][4][4][FINE];
    SCRATCH float picture[2 * SIDE][2 * SIDE][FINE];
    ALIGNED number rounded[COARSE][16 * FINE];
    ALIGNED number matrix[COARSE][16 * FINE];
    narrow_all(rounded, weights, WEIGHTS_SIZE);
    EVERY (channel, COARSE, PAIR)
        interleave(matrix[channel], rounded[channel], 16 * FINE, 16 * FINE, 0);

#pragma omp parallel for num_threads(threads)
    for (long image = 0; image < count; image++) {
        FOR (y, SIDE) {
            copy(line[0], coarse[image][y][0], SIDE * COARSE, relu);
            prefetch(coarse[image][y], 4 * SIDE * COARSE, SIDE * COARSE);
            EVERY (block, WIDTH, VECTORS) EVERY (x, SIDE, ROWS) {
                vector sums[ROWS][VECTORS] = {0};
                multiply(ROWS, VECTORS, sums, COARSE / PAIR, line[x], COARSE / PAIR, 1,
                         (vector *)matrix + block, WIDTH);
                store_tile(ROWS, VECTORS, sums, (vector *)patches[y + 1][x + 1] + block, WIDTH);
            }
        }
        FOR (y, 2 * SIDE) FOR (x, SIDE) UNROLLED (right, 2) FOR (channel, FINE) {
            float sum = bias[channel];
            UNROLLED (tap, 2) UNROLLED (across, 2)
                sum += patches[y / 2 + y % 2 + tap][x + right + across]
                              [3 - y % 2 - 2 * tap][3 - right - 2 * across][channel];
            picture[y][2 * x + right][channel] = sum;
        }
        EVERY (i, FINE_SIZE, LANES)
            write_tile(1, 1, (void *)((float *)picture + i), fine, gate, image * FINE_SIZE + i, 0);
    }
}
#endif

/* Add the products of PAIR images' maps to a thread's own gradient of the weights. */
INLINE void add_products(vector products[4][4 * FINE][COARSE / LANES], const Fine *fine, int fine_relu,
                         const Coarse *coarse, int coarse_relu) {
    enum { WIDTH = COARSE / LANES, ROWS = TILE_ROWS(4 * FINE), VECTORS = TILE_VECTORS(WIDTH, ROWS) };
    enum { BAND = DIVISOR(SIDE, 4), TILES = SIDE / BAND * 16 * FINE / ROWS * WIDTH / VECTORS };
    SCRATCH word framed[2 * SIDE][2 * SIDE + 2][FINE];
    SCRATCH word paired[SIDE][SIDE][COARSE];
    FOR (y, 2 * SIDE)
        interleave(framed[y][1], fine[0][y], 2 * SIDE * FINE, FINE_SIZE, fine_relu);
    interleave(paired, coarse, COARSE_SIZE, COARSE_SIZE, coarse_relu);

    int tile = 0;
    EVERY (top, SIDE, BAND) FOR (tap, 4) EVERY (row, 4 * FINE, ROWS) EVERY (block, WIDTH, VECTORS) {
        prefetch(fine + PAIR, tile * (PAIR * FINE_SIZE / TILES), PAIR * FINE_SIZE / TILES);
        prefetch(coarse + PAIR, tile * (PAIR * COARSE_SIZE / TILES), PAIR * COARSE_SIZE / TILES);
        tile++;
        vector sums[ROWS][VECTORS];
        load_tile(ROWS, VECTORS, sums, products[tap][row] + block, WIDTH);
        for (int y = top + (top + tap == 0); y < top + BAND - (top + BAND == SIDE && tap == 3); y++)
            multiply(ROWS, VECTORS, sums, SIDE, (word *)framed[2 * y + tap - 1] + row, 1, 2 * FINE,
                     (vector *)paired[y] + block, WIDTH);
        store_tile(ROWS, VECTORS, sums, products[tap][row] + block, WIDTH);
    }
}

/* Add to the gradients of the weights and the bias. The layer's input is the coarse map if it is `transposed`. */
void gradients(int threads, int count, const Fine *fine, const Coarse *coarse, int transposed, int relu,
               Weights of_weights, float *of_bias) {
    enum { FINE_WIDTH = FINE % 16 ? FINE : FINE / LANES, COARSE_WIDTH = COARSE / LANES };
#pragma omp parallel num_threads(threads)
    {
        ALIGNED float products[4][4 * FINE][COARSE] = {0};
        ALIGNED float totals[(FINE_WIDTH + COARSE_WIDTH) * LANES] = {0};
#pragma omp for
        for (long image = 0; image < count; image += PAIR) {
            add_products((void *)products, fine + image, relu && !transposed, coarse + image, relu && transposed);
            if (transposed)
                add_up(FINE_WIDTH, (vector *)totals, fine + image, PAIR * FINE_SIZE);
            else
                add_up(COARSE_WIDTH, (vector *)totals, coarse + image, PAIR * COARSE_SIZE);
        }
#pragma omp for ordered schedule(static, 1)
        FOR (thread, omp_get_num_threads())
#pragma omp ordered
        { /* in the threads' order, so that a run repeats to the last bit */
            FOR (tap, 4) EVERY (first, 4 * FINE, 4) FOR (channel, COARSE) UNROLLED (i, 4)
                of_weights[channel][tap][first + i] += products[tap][first + i][channel];
            FOR (i, (transposed ? FINE_WIDTH : COARSE_WIDTH) * LANES)
                of_bias[i % (transposed ? FINE : COARSE)] += totals[i];
        }
    }
}
