/* Linked to a driver, so that each answer comes at once, and Windows translates no line ends. */
#include <stdio.h>
#if defined(_WIN32)
#include <fcntl.h>
#include <io.h>
#endif

/* Unless the compiler is GNU's, glibc defines the longer spelling away. */
__attribute((constructor)) static void prepare_streams(void)
{
    setvbuf(stdout, NULL, _IONBF, 0);
#if defined(_WIN32)
    _setmode(0, _O_BINARY);
    _setmode(1, _O_BINARY);
#endif
}
