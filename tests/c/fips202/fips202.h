/* The part of PQClean's and pqm4's interface that options/hash_fips202.c calls. */
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t lanes[25];
    size_t filled;
} sha3_384incctx;

void sha3_384_inc_init(sha3_384incctx *state);
void sha3_384_inc_absorb(sha3_384incctx *state, const uint8_t *input, size_t length);
void sha3_384_inc_finalize(uint8_t *output, sha3_384incctx *state);
void shake256(uint8_t *output, size_t output_length, const uint8_t *input, size_t length);
