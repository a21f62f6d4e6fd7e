/* Both sides of a key exchange, under NIST's names. */
#include <string.h>

#include "api.h"
#include "board.h"

static uint8_t pk[CRYPTO_PUBLICKEYBYTES], sk[CRYPTO_SECRETKEYBYTES], ct[CRYPTO_CIPHERTEXTBYTES];

static void print_secret(const char *label, const uint8_t *secret)
{
    static const char digits[] = "0123456789abcdef";
    print(label);
    for (size_t i = 0; i < CRYPTO_BYTES; i++)
        print((char[]){digits[secret[i] >> 4], digits[secret[i] & 15], '\0'});
    print("\n");
}

int main(void)
{
    uint8_t sent[CRYPTO_BYTES], received[CRYPTO_BYTES];

    if (crypto_kem_keypair(pk, sk) != 0 || crypto_kem_enc(ct, sent, pk) != 0) {
        print("no randomness\n");
        return 1;
    }
    crypto_kem_dec(received, ct, sk);

    print(CRYPTO_ALGNAME "\n");
    print_secret("sent     ", sent);
    print_secret("received ", received);
    return memcmp(sent, received, CRYPTO_BYTES) != 0;
}
