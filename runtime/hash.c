#include "hash.h"

#include "words.h"

#define SHA3_384_RATE 104
#define SHA3_SUFFIX 0x06
#define SHAKE256_RATE 136
#define SHAKE_SUFFIX 0x1f

/* Takes and returns the number of bytes in the block so far. */
static size_t absorb(sponge *work, size_t rate, size_t filled, const uint8_t *data, size_t length)
{
    while (length > 0) {
        uint8_t *block = work->state + filled;
        const size_t taken = length < rate - filled ? length : rate - filled;
        size_t i = 0;
        for (; i + 8 <= taken; i += 8)
            store64(block + i, load64(block + i) ^ load64(data + i));
        for (; i < taken; i++)
            block[i] ^= data[i];
        data += taken;
        length -= taken;
        filled += taken;
        if (filled == rate) {
            KERNEL(keccak)(work->state, work->scratch);
            filled = 0;
        }
    }
    return filled;
}

static void squeeze(sponge *work, size_t rate, size_t filled, uint8_t suffix, uint8_t *out,
                    size_t length)
{
    work->state[filled] ^= suffix;
    work->state[rate - 1] ^= 0x80;
    for (size_t done = 0; done < length; done += rate) {
        KERNEL(keccak)(work->state, work->scratch);
        memcpy(out + done, work->state, length - done < rate ? length - done : rate);
    }
}

void hash_pair(uint8_t *digest, const uint8_t *first, size_t first_length, const uint8_t *second,
               size_t second_length, sponge *work)
{
    memset(work->state, 0, sizeof work->state);
    size_t filled = absorb(work, SHA3_384_RATE, 0, first, first_length);
    filled = absorb(work, SHA3_384_RATE, filled, second, second_length);
    squeeze(work, SHA3_384_RATE, filled, SHA3_SUFFIX, digest, SEED_BYTES);
}

void expand_seed(uint8_t *stream, size_t length, const uint8_t *seed, sponge *work)
{
    memset(work->state, 0, sizeof work->state);
    const size_t filled = absorb(work, SHAKE256_RATE, 0, seed, SEED_BYTES);
    squeeze(work, SHAKE256_RATE, filled, SHAKE_SUFFIX, stream, length);
}
