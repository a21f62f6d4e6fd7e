/* Succeeds if the square of 1 + x + x^2 is 1 + x^2 + x^4. */
#include <ring.h>

int main(void)
{
    uint8_t element[RING_ELEMENT_BYTES] = {7};
    ring_mul(element, element, element);
    return element[0] != 21;
}
