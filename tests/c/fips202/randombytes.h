/* As in PQClean and pqm4, the name is a macro. */
#include <stddef.h>
#include <stdint.h>

#define randombytes their_randombytes
int randombytes(uint8_t *out, size_t length);
