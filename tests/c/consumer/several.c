/* C and C++ at once: three KEMs and a ring in one program. It writes all results, from fixed coins. */
#include <stdio.h>
#include <string.h>

#include <plain.h>
#include <quick/api.h>
#include <ring.h>
#include <tiny.h>

#define EXCHANGE(name, NAME) \
    do { \
        uint8_t pk[NAME##_PUBLIC_KEY_BYTES], sk[NAME##_SECRET_KEY_BYTES]; \
        uint8_t ct[NAME##_CIPHERTEXT_BYTES], sent[32], received[32]; \
        if (name##_keypair_derand(pk, sk, coins) || name##_enc_derand(ct, sent, pk, coins) || \
            name##_dec(received, ct, sk)) \
            return 1; \
        fwrite(ct, 1, sizeof ct, stdout); \
        fwrite(received, 1, sizeof received, stdout); \
    } while (0)

/* With the system's randomness, and NIST's names. */
static int agree(void)
{
    uint8_t pk[CRYPTO_PUBLICKEYBYTES], sk[CRYPTO_SECRETKEYBYTES], ct[CRYPTO_CIPHERTEXTBYTES];
    uint8_t sent[CRYPTO_BYTES], received[CRYPTO_BYTES];
    return crypto_kem_keypair(pk, sk) == 0 && plain_enc(ct, sent, pk) == 0 &&
           crypto_kem_dec(received, ct, sk) == 0 && memcmp(sent, received, CRYPTO_BYTES) == 0;
}

int main(void)
{
    uint8_t coins[64], element[RING_ELEMENT_BYTES] = {7};
    for (size_t i = 0; i < sizeof coins; i++)
        coins[i] = (uint8_t)i;
    EXCHANGE(quick, QUICK);
    EXCHANGE(plain, PLAIN);
    EXCHANGE(tiny, TINY);
    ring_mul(element, element, element);
    fwrite(element, 1, sizeof element, stdout);
    return !agree();
}
