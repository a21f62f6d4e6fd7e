/* For each operation, print how many bytes of its dead stack differ between two secrets.
 * NAMED(function) must give the library's name for a function. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api.h"
#include "on_stack.c"

#define STACK_BYTES (1 << 19)
#define OPERATIONS 3

typedef int operation(void *, void *, void *, void *);

static uint8_t pk[CRYPTO_PUBLICKEYBYTES], sk[CRYPTO_SECRETKEYBYTES];
static uint8_t ct[CRYPTO_CIPHERTEXTBYTES], ss[CRYPTO_BYTES], coins[64];
static uint8_t after_first[OPERATIONS][STACK_BYTES];

int main(void)
{
    uint8_t *stack = malloc(STACK_BYTES);
    operation *operations[OPERATIONS] = {(operation *)NAMED(keypair_derand),
                                         (operation *)NAMED(enc_derand), (operation *)NAMED(dec)};
    void *buffers[OPERATIONS][4] = {{pk, sk, coins}, {ct, ss, pk, coins}, {ss, ct, sk}};
    for (int secret = 0; secret < 2; secret++) {
        memset(coins, secret, sizeof coins);
        for (int i = 0; i < OPERATIONS; i++) {
            memset(stack, 0xa5, STACK_BYTES);
            call_on_stack(stack, STACK_BYTES, operations[i], buffers[i]);
            size_t differing = 0;
            for (size_t byte = 0; byte < STACK_BYTES; byte++)
                differing += stack[byte] != after_first[i][byte];
            memcpy(after_first[i], stack, STACK_BYTES);
            if (secret == 1)
                printf("%zu\n", differing);
        }
    }
    return 0;
}
