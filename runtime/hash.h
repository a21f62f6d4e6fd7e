/* SHA3-384 and SHAKE256 (FIPS 202), as far as BIKE uses them. */
#ifndef BIKEGEN_HASH_H
#define BIKEGEN_HASH_H

#include "kernels.h"

#define SEED_BYTES 32

typedef struct {
    uint8_t state[KECCAK_STATE_BYTES];  /* in the kernels' own form */
    uint8_t block[SQUEEZE_BLOCK_BYTES]; /* an incomplete block, on its way in or out */
} sponge;

/* The first SEED_BYTES of SHA3-384(first || second). */
#define hash_pair SYMBOL(hash_pair)
INTERNAL void hash_pair(uint8_t *digest, const uint8_t *first, size_t first_length,
                        const uint8_t *second, size_t second_length, sponge *work);

/* The first `length` bytes of SHAKE256(seed). */
#define expand_seed SYMBOL(expand_seed)
INTERNAL void expand_seed(uint8_t *stream, size_t length, const uint8_t *seed, sponge *work);

#endif
