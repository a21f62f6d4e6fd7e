/* Runs the operations of bikel5 in a thread with a small stack, and prints both shared secrets.
 * With an argument, they take their memory from that stack. */
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <stdio.h>

#include "bikel5.h"

static uint8_t pk[BIKEL5_PUBLIC_KEY_BYTES], sk[BIKEL5_SECRET_KEY_BYTES];
static uint8_t ct[BIKEL5_CIPHERTEXT_BYTES], ss[2][BIKEL5_SHARED_SECRET_BYTES];
static uint8_t lent[BIKEL5_WORKSPACE_BYTES];

static void *exchange(void *workspace)
{
    if (workspace == NULL)
        bikel5_dec(ss[1], ct, sk);
    else if (bikel5_keypair_ws(pk, sk, workspace) == 0 && bikel5_enc_ws(ct, ss[0], pk, workspace) == 0)
        bikel5_dec_ws(ss[1], ct, sk, workspace);
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_attr_t attributes;
    pthread_t thread;
    (void)arguments;
    if (pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, 32 * 1024) ||
        pthread_attr_setguardsize(&attributes, 1 << 20) ||
        pthread_create(&thread, &attributes, exchange, count > 1 ? NULL : lent) ||
        pthread_join(thread, NULL))
        return 1;
    return fwrite(ss, sizeof ss, 1, stdout) != 1;
}
