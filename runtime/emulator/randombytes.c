/* Stands in for the user's function when bikegen links a library to run it. The emulator takes
 * over at its first instruction. */
#include <stddef.h>
#include <stdint.h>

int randombytes(uint8_t *out, size_t length)
{
    (void)out, (void)length;
    return -1;
}
