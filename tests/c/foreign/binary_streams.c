/* Windows would translate line ends. */
#include <fcntl.h>
#include <io.h>

__attribute__((constructor)) static void make_streams_binary(void)
{
    _setmode(0, _O_BINARY);
    _setmode(1, _O_BINARY);
}
