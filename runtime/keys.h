/* The layout of a secret key, and what generating one shares with expanding one. */
#ifndef BIKEGEN_KEYS_H
#define BIKEGEN_KEYS_H

#include "factor.h"
#include "hash.h"

#define SK_H0 (2 * HALF_KEY_POSITION_BYTES)
#define SK_H (SK_H0 + 2 * R_BYTES)
#define SK_SIGMA (SK_H + R_BYTES)

#if KEY_GENERATION

/* A call of the sampler gives the positions of one half, or of both. */
#define KEY_SAMPLES (SK_H0 / SAMPLE_KEY_POSITIONS_BYTES)

typedef struct {
    union {
        uint8_t sample[SAMPLE_KEY_SCRATCH_BYTES];
        uint8_t set_bits[SET_KEY_BITS_SCRATCH_BYTES];
        uint8_t invert[INVERT_SCRATCH_BYTES];
        uint8_t multiply[MULTIPLY_SCRATCH_BYTES];
    } kernels;
    element half[2], inverse, h;
    hash_workspace hash;
    uint8_t stream[STREAM_BYTES(KEY_SAMPLES * SAMPLE_KEY_STREAM_BYTES)];
} keypair_workspace;

/* Write all that follows the positions, given the halves in the workspace. */
static inline void complete_key(uint8_t *sk, const uint8_t *sigma, keypair_workspace *work)
{
    memcpy(sk + SK_SIGMA, sigma, SEED_BYTES);
    for (size_t half = 0; half < 2; half++)
        memcpy(sk + SK_H0 + half * R_BYTES, work->half[half].bytes, R_BYTES);
    KERNEL(invert)(work->inverse.bytes, work->half[0].bytes, work->kernels.invert);
    KERNEL(multiply)(work->h.bytes, work->half[1].bytes, work->inverse.bytes,
                     work->kernels.multiply);
    memcpy(sk + SK_H, work->h.bytes, R_BYTES);
}

#endif
#endif
