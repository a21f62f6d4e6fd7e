/* Key generation, encapsulation and decapsulation.
 *
 * Each operation keeps its secrets in one workspace on the stack. Afterwards the workspace is
 * wiped, and so is the stack below it, where registers were spilled. */
#include "decode.h"
#include "hash.h"

#define SK_H0 (2 * HALF_KEY_POSITION_BYTES)
#define SK_H (SK_H0 + 2 * R_BYTES)
#define SK_SIGMA (SK_H + R_BYTES)
#define SK_BYTES (SK_SIGMA + SEED_BYTES)
#define CT_BYTES (R_BYTES + SEED_BYTES)
#define COIN_BYTES (2 * SEED_BYTES)

#define FAILURE (-1)

static NO_INLINE void wipe_stack(void)
{
    uint8_t frames[SPILL_STACK_BYTES];
    wipe(frames, sizeof frames);
}

/* --- The functions H, L and K */

typedef struct {
    union {
        uint8_t sample[SAMPLE_ERROR_SCRATCH_BYTES];
        uint8_t set_bits[SET_ERROR_BITS_SCRATCH_BYTES];
    } kernels;
    sponge sponge;
    uint8_t stream[POSITION_BYTES * BIKE_T], positions[POSITION_BYTES * BIKE_T];
} hash_workspace;

/* e = H(m) */
static void error_of(element e[2], const uint8_t *m, hash_workspace *work)
{
    expand_seed(work->stream, sizeof work->stream, m, &work->sponge);
    KERNEL(sample_error)(work->positions, work->stream, work->kernels.sample);
    KERNEL(set_error_bits)((uint8_t *)e, work->positions, work->kernels.set_bits);
}

/* out = in xor L(e0, e1) */
static void mask_message(uint8_t *out, const uint8_t *in, const element e[2], hash_workspace *work)
{
    hash_pair(out, e[0].bytes, R_BYTES, e[1].bytes, R_BYTES, &work->sponge);
    for (size_t i = 0; i < SEED_BYTES; i++)
        out[i] ^= in[i];
}

/* ss = K(m, ct) */
static void shared_secret(uint8_t *ss, const uint8_t *m, const uint8_t *ct, hash_workspace *work)
{
    hash_pair(ss, m, SEED_BYTES, ct, CT_BYTES, &work->sponge);
}

/* c0 = e0 + e1 * h */
static void encrypt_error(element *c0, const element e[2], const element *h, uint8_t *scratch)
{
    KERNEL(multiply)(c0->bytes, e[1].bytes, h->bytes, scratch);
    element_add(c0, &e[0]);
}

/* --- Key generation */

typedef struct {
    union {
        uint8_t sample[SAMPLE_KEY_SCRATCH_BYTES];
        uint8_t set_bits[SET_KEY_BITS_SCRATCH_BYTES];
        uint8_t invert[INVERT_SCRATCH_BYTES];
        uint8_t multiply[MULTIPLY_SCRATCH_BYTES];
    } kernels;
    element half[2], inverse, h;
    sponge sponge;
    uint8_t stream[2][HALF_KEY_POSITION_BYTES];
} keypair_workspace;

static NO_INLINE void make_keypair(uint8_t *pk, uint8_t *sk, const uint8_t *coins,
                                   keypair_workspace *work)
{
    expand_seed((uint8_t *)work->stream, sizeof work->stream, coins, &work->sponge);
    memcpy(sk + SK_SIGMA, coins + SEED_BYTES, SEED_BYTES);
    for (size_t half = 0; half < 2; half++) {
        uint8_t *positions = sk + half * HALF_KEY_POSITION_BYTES;
        KERNEL(sample_key)(positions, work->stream[half], work->kernels.sample);
        KERNEL(set_key_bits)(work->half[half].bytes, positions, work->kernels.set_bits);
        memcpy(sk + SK_H0 + half * R_BYTES, work->half[half].bytes, R_BYTES);
    }
    KERNEL(invert)(work->inverse.bytes, work->half[0].bytes, work->kernels.invert);
    KERNEL(multiply)(work->h.bytes, work->half[1].bytes, work->inverse.bytes,
                     work->kernels.multiply);
    memcpy(sk + SK_H, work->h.bytes, R_BYTES);
    memcpy(pk, work->h.bytes, R_BYTES);
}

int SYMBOL(keypair_derand)(uint8_t *pk, uint8_t *sk, const uint8_t coins[64])
{
    keypair_workspace work CACHE_ALIGNED;
    make_keypair(pk, sk, coins, &work);
    wipe(&work, sizeof work);
    wipe_stack();
    return 0;
}

int SYMBOL(keypair)(uint8_t *pk, uint8_t *sk)
{
    uint8_t coins[COIN_BYTES];
    int status = FAILURE;
    if (SYMBOL(randombytes)(coins, sizeof coins) == 0) {
        status = SYMBOL(keypair_derand)(pk, sk, coins);
    } else {
        memset(pk, 0, R_BYTES);
        memset(sk, 0, SK_BYTES);
    }
    wipe(coins, sizeof coins);
    return status;
}

/* --- Encapsulation */

typedef struct {
    element e[2];
    union {
        hash_workspace hash;
        struct {
            uint8_t multiply[MULTIPLY_SCRATCH_BYTES];
            element h, c0;
        } ring;
    } phase;
} enc_workspace;

static NO_INLINE void encapsulate(uint8_t *ct, uint8_t *ss, const uint8_t *pk, const uint8_t *m,
                                  enc_workspace *work)
{
    error_of(work->e, m, &work->phase.hash);
    element_load(&work->phase.ring.h, pk);
    encrypt_error(&work->phase.ring.c0, work->e, &work->phase.ring.h, work->phase.ring.multiply);
    memcpy(ct, work->phase.ring.c0.bytes, R_BYTES);
    mask_message(ct + R_BYTES, m, work->e, &work->phase.hash);
    shared_secret(ss, m, ct, &work->phase.hash);
}

static int refuse_encapsulation(uint8_t *ct, uint8_t *ss)
{
    memset(ct, 0, CT_BYTES);
    memset(ss, 0, SEED_BYTES);
    return FAILURE;
}

int SYMBOL(enc_derand)(uint8_t *ct, uint8_t *ss, const uint8_t *pk, const uint8_t coins[32])
{
    enc_workspace work CACHE_ALIGNED;
    if (element_padding(pk) != 0)
        return refuse_encapsulation(ct, ss);
    encapsulate(ct, ss, pk, coins, &work);
    wipe(&work, sizeof work);
    wipe_stack();
    return 0;
}

/* Half of the coins go unused, but the known answers draw them. */
int SYMBOL(enc)(uint8_t *ct, uint8_t *ss, const uint8_t *pk)
{
    uint8_t coins[COIN_BYTES];
    const int status = SYMBOL(randombytes)(coins, sizeof coins) == 0
                           ? SYMBOL(enc_derand)(ct, ss, pk, coins)
                           : refuse_encapsulation(ct, ss);
    wipe(coins, sizeof coins);
    return status;
}

/* --- Decapsulation */

typedef struct {
    element c0, e[2], expected[2];
    union {
        decoder_workspace decoder;
        hash_workspace hash;
        uint8_t multiply[MULTIPLY_SCRATCH_BYTES];
    } phase;
    uint8_t m[SEED_BYTES];
} dec_workspace;

static NO_INLINE void decapsulate(uint8_t *ss, const uint8_t *ct, const uint8_t *sk,
                                  dec_workspace *work)
{
    element *expected = work->expected;
    word flaws = element_padding(ct);

    element_load(&work->c0, ct);
    decode(work->e, &work->c0, sk, &work->phase.decoder);

    /* The final syndrome is zero exactly if e encrypts to c0, which takes one product, not two. */
    element_load(&expected[1], sk + SK_H);
    encrypt_error(&expected[0], work->e, &expected[1], work->phase.multiply);
    flaws |= element_difference(&expected[0], &work->c0);

    mask_message(work->m, ct + R_BYTES, work->e, &work->phase.hash);
    error_of(expected, work->m, &work->phase.hash);
    flaws |= element_difference(&expected[0], &work->e[0]);
    flaws |= element_difference(&expected[1], &work->e[1]);

    /* Implicit rejection: sigma stands in for the message. */
    const word accept = zero_mask(flaws);
    for (size_t i = 0; i < SEED_BYTES; i += 8)
        store64(work->m + i, choose(accept, load64(work->m + i), load64(sk + SK_SIGMA + i)));
    shared_secret(ss, work->m, ct, &work->phase.hash);
}

int SYMBOL(dec)(uint8_t *ss, const uint8_t *ct, const uint8_t *sk)
{
    dec_workspace work CACHE_ALIGNED;
    decapsulate(ss, ct, sk, &work);
    wipe(&work, sizeof work);
    wipe_stack();
    return 0;
}
