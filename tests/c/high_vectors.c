/* Make a call, and copy zmm16 to zmm31 before anything else can touch them. */
#include <stdint.h>

#define EACH(step) ".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" step "\n.endr"

void call_and_copy(int (*function)(void *, void *, void *, void *), void **with, uint8_t *out)
{
    __asm__ __volatile__(EACH("vpxord %%zmm\\n, %%zmm\\n, %%zmm\\n") : : : "memory");
    function(with[0], with[1], with[2], with[3]);
    __asm__ __volatile__(EACH("vmovdqu64 %%zmm\\n, 64 * (\\n - 16)(%0)") : : "r"(out) : "memory");
}
