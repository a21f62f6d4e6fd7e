/* Randomness from the operating system. This file defines nothing else, so a program that
 * defines the same function replaces it at link time. */
#define _DEFAULT_SOURCE /* for getentropy */

#include "params.h"

#include <unistd.h>
#if defined(__APPLE__)
#include <sys/random.h>
#endif

#define LONGEST_REQUEST 256

int SYMBOL(randombytes)(uint8_t *out, size_t length)
{
    for (size_t done = 0; done < length; done += LONGEST_REQUEST) {
        const size_t left = length - done;
        if (getentropy(out + done, left < LONGEST_REQUEST ? left : LONGEST_REQUEST) != 0)
            return -1;
    }
    return 0;
}
