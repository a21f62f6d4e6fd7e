/* In place of the header of a system whose SDK is not here. ../bochs/string.c has the functions. */
#include <stddef.h>

void *memcpy(void *to, const void *from, size_t length);
void *memset(void *to, int byte, size_t length);
int strcmp(const char *a, const char *b);
