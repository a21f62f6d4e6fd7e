/* The operations that draw their own coins. */
#include "params.h"
#include "platform.h"

#define COIN_BYTES 64

#if KEY_GENERATION
int SYMBOL(keypair)(uint8_t *pk, uint8_t *sk)
{
    uint8_t coins[COIN_BYTES];
    int status = FAILURE;
    if (SYMBOL(randombytes)(coins, sizeof coins) == 0) {
        status = SYMBOL(keypair_derand)(pk, sk, coins);
    } else {
        memset(pk, 0, PK_BYTES);
        memset(sk, 0, SK_BYTES);
    }
    wipe(coins, sizeof coins);
    return status;
}
#endif

/* Half of the coins go unused, but the known answers draw them. */
int SYMBOL(enc)(uint8_t *ct, uint8_t *ss, const uint8_t *pk)
{
    uint8_t coins[COIN_BYTES];
    int status = FAILURE;
    if (SYMBOL(randombytes)(coins, sizeof coins) == 0) {
        status = SYMBOL(enc_derand)(ct, ss, pk, coins);
    } else {
        memset(ct, 0, CT_BYTES);
        memset(ss, 0, SS_BYTES);
    }
    wipe(coins, sizeof coins);
    return status;
}
