/* Runs the operations that standard input asks for, through NIST's names.
 *
 * A request is a letter and the inputs: k; e and pk; d, ct and sk. Coins are read from standard
 * input too, so the source of randomness fails when that ends. An answer is a byte that says
 * whether the call failed, and the outputs. Buffers are unaligned and end where their blocks do. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api.h"

int small_randombytes(uint8_t *out, size_t length)
{
    return fread(out, 1, length, stdin) == length ? 0 : -1;
}

static uint8_t *unaligned(size_t length)
{
    return (uint8_t *)memset(malloc(length + 1), 0xa5, length + 1) + 1;
}

static const uint8_t *receive(uint8_t *buffer, size_t length)
{
    if (fread(buffer, 1, length, stdin) != length)
        abort();
    return buffer;
}

int main(void)
{
    uint8_t *pk = unaligned(CRYPTO_PUBLICKEYBYTES), *sk = unaligned(CRYPTO_SECRETKEYBYTES);
    uint8_t *ct = unaligned(CRYPTO_CIPHERTEXTBYTES), *ss = unaligned(CRYPTO_BYTES);
    for (int request; (request = getchar()) != EOF;) {
        if (request == 'k') {
            putchar(crypto_kem_keypair(pk, sk) != 0);
            fwrite(pk, 1, CRYPTO_PUBLICKEYBYTES, stdout);
            fwrite(sk, 1, CRYPTO_SECRETKEYBYTES, stdout);
        } else if (request == 'e') {
            putchar(crypto_kem_enc(ct, ss, receive(pk, CRYPTO_PUBLICKEYBYTES)) != 0);
            fwrite(ct, 1, CRYPTO_CIPHERTEXTBYTES, stdout);
            fwrite(ss, 1, CRYPTO_BYTES, stdout);
        } else {
            receive(ct, CRYPTO_CIPHERTEXTBYTES);
            putchar(crypto_kem_dec(ss, ct, receive(sk, CRYPTO_SECRETKEYBYTES)) != 0);
            fwrite(ss, 1, CRYPTO_BYTES, stdout);
        }
    }
    free(pk - 1);
    free(sk - 1);
    free(ct - 1);
    free(ss - 1);
    return 0;
}
