#include "hash.h"

#define SHA3_384_RATE ABSORB_SHA3_BLOCK_BYTES
#define SHA3_SUFFIX 0x06
#define SHAKE256_RATE ABSORB_SHAKE_BLOCK_BYTES
#define SHAKE_SUFFIX 0x1f

/* Complete a block of which `filled` bytes are the end of the message. */
static void pad(uint8_t *block, size_t rate, size_t filled, uint8_t suffix)
{
    memset(block + filled, 0, rate - filled);
    block[filled] = suffix;
    block[rate - 1] |= 0x80;
}

/* Takes and returns the number of bytes that wait in the sponge's block. */
static size_t absorb(sponge *work, size_t filled, const uint8_t *data, size_t length)
{
    while (length > 0) {
        const size_t taken = length < SHA3_384_RATE - filled ? length : SHA3_384_RATE - filled;
        const int is_whole = taken == SHA3_384_RATE;
        if (!is_whole)
            memcpy(work->block + filled, data, taken);
        filled += taken;
        if (filled == SHA3_384_RATE) {
            KERNEL(absorb_sha3)(work->state, is_whole ? data : work->block);
            KERNEL(keccak)(work->state);
            filled = 0;
        }
        data += taken;
        length -= taken;
    }
    return filled;
}

static void squeeze(sponge *work, uint8_t *out, size_t length)
{
    for (size_t done = 0; done < length; done += SHAKE256_RATE) {
        const int is_whole = length - done >= SHAKE256_RATE;
        KERNEL(keccak)(work->state);
        KERNEL(squeeze)(is_whole ? out + done : work->block, work->state);
        if (!is_whole)
            memcpy(out + done, work->block, length - done);
    }
}

void hash_pair(uint8_t *digest, const uint8_t *first, size_t first_length, const uint8_t *second,
               size_t second_length, sponge *work)
{
    memset(work->state, 0, sizeof work->state);
    size_t filled = absorb(work, 0, first, first_length);
    filled = absorb(work, filled, second, second_length);
    pad(work->block, SHA3_384_RATE, filled, SHA3_SUFFIX);
    KERNEL(absorb_sha3)(work->state, work->block);
    squeeze(work, digest, SEED_BYTES); /* less than a block, whatever the rate */
}

void expand_seed(uint8_t *stream, size_t length, const uint8_t *seed, sponge *work)
{
    memset(work->state, 0, sizeof work->state);
    memcpy(work->block, seed, SEED_BYTES);
    pad(work->block, SHAKE256_RATE, SEED_BYTES, SHAKE_SUFFIX);
    KERNEL(absorb_shake)(work->state, work->block);
    squeeze(work, stream, length);
}
