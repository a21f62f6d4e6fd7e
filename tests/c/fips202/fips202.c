/* A user's own FIPS 202: slow and short, for a little-endian machine. */
#include "fips202.h"

#include <string.h>

static uint64_t rotate(uint64_t x, unsigned count) { return x << count % 64 | x >> -count % 64; }

static void permute(uint64_t a[25])
{
    unsigned lfsr = 1;
    for (int round = 0; round < 24; round++) {
        uint64_t parity[5] = {0}, b[25];
        for (int i = 0; i < 25; i++)
            parity[i % 5] ^= a[i];
        for (int i = 0; i < 25; i++)
            a[i] ^= parity[(i + 4) % 5] ^ rotate(parity[(i + 1) % 5], 1);
        b[0] = a[0];
        for (unsigned t = 0, x = 1, y = 0; t < 24; t++) {
            const unsigned next_y = (2 * x + 3 * y) % 5;
            b[y + 5 * next_y] = rotate(a[x + 5 * y], (t + 1) * (t + 2) / 2);
            x = y, y = next_y;
        }
        for (int i = 0; i < 25; i++)
            a[i] = b[i] ^ (~b[i / 5 * 5 + (i + 1) % 5] & b[i / 5 * 5 + (i + 2) % 5]);
        for (int j = 0; j < 7; j++, lfsr = lfsr << 1 ^ (lfsr >> 7) * 0x171)
            a[0] ^= (uint64_t)(lfsr & 1) << ((1 << j) - 1);
    }
}

static void absorb(sha3_384incctx *state, size_t rate, const uint8_t *input, size_t length)
{
    while (length--) {
        ((uint8_t *)state->lanes)[state->filled++] ^= *input++;
        if (state->filled == rate)
            permute(state->lanes), state->filled = 0;
    }
}

static void squeeze(sha3_384incctx *state, size_t rate, uint8_t suffix, uint8_t *out, size_t length)
{
    uint8_t *bytes = (uint8_t *)state->lanes;
    bytes[state->filled] ^= suffix;
    bytes[rate - 1] ^= 0x80;
    for (size_t i = 0; i < length; i++) {
        if (i % rate == 0)
            permute(state->lanes);
        out[i] = bytes[i % rate];
    }
}

void sha3_384_inc_init(sha3_384incctx *state) { memset(state, 0, sizeof *state); }

void sha3_384_inc_absorb(sha3_384incctx *state, const uint8_t *input, size_t length)
{
    absorb(state, 104, input, length);
}

void sha3_384_inc_finalize(uint8_t *output, sha3_384incctx *state)
{
    squeeze(state, 104, 0x06, output, 48);
}

void shake256(uint8_t *output, size_t output_length, const uint8_t *input, size_t length)
{
    sha3_384incctx state = {{0}, 0};
    absorb(&state, 136, input, length);
    squeeze(&state, 136, 0x1f, output, output_length);
}
