/* Prints the path that the library chose. Then, for each argument, whether it could be set, the
 * path that runs after that, and the shared secret that both sides get from fixed coins. */
#include <stdio.h>
#include <string.h>

#include "small.h"

int main(int count, char **names)
{
    uint8_t coins[64], pk[SMALL_PUBLIC_KEY_BYTES], sk[SMALL_SECRET_KEY_BYTES];
    uint8_t ct[SMALL_CIPHERTEXT_BYTES], sent[32], received[32];
    for (size_t i = 0; i < sizeof coins; i++)
        coins[i] = (uint8_t)i;
    puts(small_path());
    for (int i = 1; i < count; i++) {
        const int status = small_set_path(strcmp(names[i], "NULL") == 0 ? NULL : names[i]);
        if (small_keypair_derand(pk, sk, coins) || small_enc_derand(ct, sent, pk, coins) ||
            small_dec(received, ct, sk) || memcmp(sent, received, sizeof sent))
            return 1;
        printf("%d %s ", status, small_path());
        for (size_t j = 0; j < sizeof sent; j++)
            printf("%02x", sent[j]);
        putchar('\n');
    }
    return 0;
}
