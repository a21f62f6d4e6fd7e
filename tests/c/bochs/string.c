/* All that the library needs of libc, whose own versions would ask the kernel about the CPU. */
#include <stddef.h>

void *memcpy(void *to, const void *from, size_t length)
{
    void *cursor = to;
    __asm__ volatile("rep movsb" : "+D"(cursor), "+S"(from), "+c"(length) : : "memory");
    return to;
}

void *memset(void *to, int byte, size_t length)
{
    void *cursor = to;
    __asm__ volatile("rep stosb" : "+D"(cursor), "+c"(length) : "a"(byte) : "memory");
    return to;
}

int strcmp(const char *a, const char *b)
{
    while (*a != '\0' && *a == *b)
        a++, b++;
    return *a - *b;
}
