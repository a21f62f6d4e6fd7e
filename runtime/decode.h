/* The bit-flipping decoder. It always takes the same steps, whatever the ciphertext. */
#ifndef BIKEGEN_DECODE_H
#define BIKEGEN_DECODE_H

#include "factor.h"

/* The kernels come first, to have the alignment of the whole. */
typedef struct {
    union {
        uint8_t multiply[KEY_PRODUCT_SCRATCH_BYTES];
        struct {
            uint8_t counters[COUNT_COUNTERS_BYTES];
            union {
                uint8_t count[COUNT_SCRATCH_BYTES];
                uint8_t compare[COMPARE_SCRATCH_BYTES];
            } scratch;
        } counting;
    } kernels;
    element black[2], gray[2];
    element syndrome, flips;
    key_factor h[2];
    uint8_t steps[2][SCHEDULE_STEPS_BYTES];
    uint8_t number[4];
} decoder_workspace;

/* Estimate the error e with c0 = e[0] + e[1] * h1 / h0. Failure is not detected here. */
#define decode SYMBOL(decode)
INTERNAL void decode(element e[2], const element *c0, const uint8_t *sk, decoder_workspace *work);

#endif
