/* The bit-flipping decoder. It always takes the same steps, whatever the ciphertext. */
#ifndef BIKEGEN_DECODE_H
#define BIKEGEN_DECODE_H

#include "factor.h"

/* Products and counters take turns with the memory, which is what lets a large set fit a small
 * board. */
typedef struct {
    union {
        struct {
            element factor;
            uint8_t scratch[KEY_PRODUCT_SCRATCH_BYTES];
        } update;
        struct {
            uint8_t counters[COUNT_COUNTERS_BYTES];
            union {
                uint8_t count[COUNT_SCRATCH_BYTES];
                struct {
                    element flips;
                    uint8_t scratch[COMPARE_SCRATCH_BYTES];
                } compare;
            } then;
        } counting;
    } phase;
    element syndrome, gray[2];
#if KEEPS_BLACK_SET
    element black[2];
#endif
    key_factor h[2];
    uint8_t steps[2][SCHEDULE_STEPS_BYTES];
    uint8_t number[4], first_weight[4];
} decoder_workspace;

/* Estimate the error e with c0 = e[0] + e[1] * h1 / h0. Failure is not detected here. */
#define decode SYMBOL(decode)
INTERNAL void decode(element e[2], const uint8_t *c0, const uint8_t *sk, decoder_workspace *work);

#endif
