/* Simulates each class of keys with each class of errors, at its largest, and prints the failures. */
#include <stdio.h>
#include <stdlib.h>

#include "trial.h"

extern const size_t workspace_bytes;
size_t simulate(uint64_t *failing, const population *from, uint64_t first, size_t count, void *work);

int main(void)
{
    const uint32_t key_sizes[] = {0, BIKE_D, BIKE_D / 2, BIKE_D};
    const uint32_t error_sizes[] = {0, BIKE_D, 2 * BIKE_D, 2 * BIKE_D};
    void *work = calloc(1, workspace_bytes);
    uint64_t failing[20];
    size_t failures = 0;
    for (uint32_t keys = 0; keys < 4; keys++)
        for (uint32_t errors = 0; errors < 4; errors++) {
            const population from = {{1, 2, 3, 4}, keys, key_sizes[keys], errors, error_sizes[errors]};
            failures += simulate(failing, &from, 0, 20, work);
        }
    printf("%zu\n", failures);
    free(work);
    return 0;
}
