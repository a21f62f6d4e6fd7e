/* Eight threads make their first calls at once, share a key pair, and switch paths meanwhile.
 * Then every exchange is printed. */
#include <pthread.h>
#include <stdio.h>

#include "small.h"

enum { THREADS = 8, ROUNDS = 4 };

typedef struct {
    uint8_t pk[SMALL_PUBLIC_KEY_BYTES], sk[SMALL_SECRET_KEY_BYTES];
    uint8_t ct[SMALL_CIPHERTEXT_BYTES], sent[32], received[32];
} exchange;

static pthread_barrier_t together;
static exchange exchanges[THREADS][ROUNDS];
static uint8_t workspaces[THREADS][SMALL_WORKSPACE_BYTES];

static void *work(void *number)
{
    static const char *const paths[ROUNDS] = {"portable", "avx2", "avx512", NULL};
    const size_t me = (size_t)number;
    int failed = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        exchange *mine = &exchanges[me][round];
        const exchange *shared = &exchanges[0][round];
        pthread_barrier_wait(&together);
        failed |= small_keypair(mine->pk, mine->sk);
        pthread_barrier_wait(&together);
        (void)small_set_path(paths[(me + round) % ROUNDS]);
        failed |= small_enc(mine->ct, mine->sent, shared->pk);
        failed |= me % 2 ? small_dec(mine->received, mine->ct, shared->sk)
                         : small_dec_ws(mine->received, mine->ct, shared->sk, workspaces[me]);
    }
    return failed ? &together : NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&together, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (size_t i = 0; i < THREADS; i++) {
        void *failed;
        if (pthread_join(threads[i], &failed) != 0 || failed)
            return 1;
    }
    return fwrite(exchanges, sizeof exchanges, 1, stdout) != 1;
}
