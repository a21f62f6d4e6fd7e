/* As driver.c, for a ring named `ring`. A request is m and two elements, or i and one. */
#include <stdio.h>

#include "ring.h"

int main(void)
{
    static uint8_t elements[2 * RING_ELEMENT_BYTES], result[RING_ELEMENT_BYTES];
    for (int request; (request = getchar()) != EOF;) {
        const size_t count = request == 'm' ? 2 : 1;
        if (fread(elements, RING_ELEMENT_BYTES, count, stdin) != count)
            return 1;
        if (request == 'm')
            ring_mul(result, elements, elements + RING_ELEMENT_BYTES);
        else
            ring_inv(result, elements);
        putchar(0);
        fwrite(result, 1, RING_ELEMENT_BYTES, stdout);
    }
    return 0;
}
