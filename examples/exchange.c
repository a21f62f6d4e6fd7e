/* Agree on a secret with BIKE level 1.
 *
 *     bikegen build bikel1
 *     cc -I build/bikel1 examples/exchange.c build/bikel1/libbikel1.a -o build/exchange
 */
#include <stdio.h>
#include <string.h>

#include "bikel1.h"

static int fail(const char *why)
{
    fprintf(stderr, "%s\n", why);
    return 1;
}

int main(void)
{
    uint8_t pk[BIKEL1_PUBLIC_KEY_BYTES], sk[BIKEL1_SECRET_KEY_BYTES];
    uint8_t ct[BIKEL1_CIPHERTEXT_BYTES];
    uint8_t sent[BIKEL1_SHARED_SECRET_BYTES], received[BIKEL1_SHARED_SECRET_BYTES];

    /* The receiver makes a key pair and publishes pk. */
    if (bikel1_keypair(pk, sk) != 0)
        return fail("no randomness");

    /* The sender gets a secret, and a ciphertext to send. */
    if (bikel1_enc(ct, sent, pk) != 0)
        return fail("no randomness, or a malformed public key");

    /* The receiver recovers it. A bad ciphertext is no error: it gives an unrelated secret. */
    bikel1_dec(received, ct, sk);

    if (memcmp(sent, received, sizeof sent) != 0)
        return fail("the secrets differ");
    printf("both sides hold the same %zu bytes\n", sizeof sent);
    return 0;
}
