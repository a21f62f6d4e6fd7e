/* Elements of GF(2)[x]/(x^r - 1), as the kernels take them: whole words, zero from bit r on. */
#ifndef BIKEGEN_ELEMENT_H
#define BIKEGEN_ELEMENT_H

#include "params.h"
#include "words.h"

#define R_BYTES ((BIKE_R + 7) / 8)
#define LAST_BYTE_MASK (0xffu >> (8 * R_BYTES - BIKE_R))

typedef struct {
    uint8_t bytes[ELEMENT_BYTES];
} element;

/* The bits of an encoding's last byte that lie beyond r. */
static inline word element_padding(const uint8_t *encoded)
{
    return encoded[R_BYTES - 1] & ~LAST_BYTE_MASK;
}

static inline void element_load(element *out, const uint8_t *encoded)
{
    memcpy(out->bytes, encoded, R_BYTES);
    out->bytes[R_BYTES - 1] &= LAST_BYTE_MASK;
    for (size_t i = R_BYTES; i != ELEMENT_BYTES; i++)
        out->bytes[i] = 0;
}

static inline void element_add(element *restrict sum, const element *restrict term)
{
    for (size_t i = 0; i < ELEMENT_BYTES; i += 8)
        store64(sum->bytes + i, load64(sum->bytes + i) ^ load64(term->bytes + i));
}

static inline void element_keep(element *restrict x, const element *restrict wanted)
{
    for (size_t i = 0; i < ELEMENT_BYTES; i += 8)
        store64(x->bytes + i, load64(x->bytes + i) & load64(wanted->bytes + i));
}

/* Zero if and only if the elements are equal. */
static inline word element_difference(const element *x, const element *y)
{
    word difference = 0;
    for (size_t i = 0; i < ELEMENT_BYTES; i += 8)
        difference |= load64(x->bytes + i) ^ load64(y->bytes + i);
    return difference;
}

#endif
