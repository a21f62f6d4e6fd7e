#include "decode.h"

typedef enum { STEP_MAIN, STEP_BLACK, STEP_GRAY } step_kind;

static const step_kind steps[] = DECODER_STEPS;

#define STEP_COUNT (sizeof steps / sizeof steps[0])

/* For numbers in two's complement whose differences do not overflow. */
static word clamp(word x, word least, word most)
{
    x = choose(sign_mask(x - least), least, x);
    return choose(sign_mask(most - x), most, x);
}

/* The fixed-point form of the rule, which bikegen compared with the exact one at every weight. */
static word threshold_of(decoder_workspace *work)
{
    KERNEL(weight)(work->number, work->syndrome.bytes);
    const word line = (word)THRESHOLD_SLOPE * load32(work->number) + (word)THRESHOLD_INTERCEPT;
    const word rounded = (line & ~sign_mask(line)) >> THRESHOLD_SHIFT;
    return clamp(rounded, THRESHOLD_MINIMUM, THRESHOLD_MAXIMUM);
}

static void positions_reaching(element *out, word threshold, decoder_workspace *work)
{
    store32(work->number, clamp(threshold, 0, BIKE_D + 1));
    KERNEL(compare)(out->bytes, work->kernels.counting.counters, work->number,
                    work->kernels.counting.scratch.compare);
}

/* syndrome = (c0 + e0) * h0 + e1 * h1 */
static void update_syndrome(const element e[2], const element *c0, decoder_workspace *work)
{
    work->flips = *c0;
    element_add(&work->flips, &e[0]);
    key_product(&work->syndrome, &work->flips, &work->h[0], work->kernels.multiply);
    key_product(&work->flips, &e[1], &work->h[1], work->kernels.multiply);
    element_add(&work->syndrome, &work->flips);
}

static void take_step(element e[2], size_t step, decoder_workspace *work)
{
    const step_kind kind = steps[step];
    const int sets_are_needed = step + 1 < STEP_COUNT && steps[step + 1] != STEP_MAIN;
    const word threshold = kind == STEP_MAIN ? threshold_of(work) : MASKED_THRESHOLD;

    for (size_t half = 0; half < 2; half++) {
        KERNEL(count)(work->kernels.counting.counters, work->syndrome.bytes, work->steps[half],
                      work->kernels.counting.scratch.count);
        positions_reaching(&work->flips, threshold, work);
        if (kind != STEP_MAIN) {
            element_keep(&work->flips, kind == STEP_BLACK ? &work->black[half] : &work->gray[half]);
        } else if (sets_are_needed) {
            work->black[half] = work->flips;
            positions_reaching(&work->gray[half], threshold - GRAY_MARGIN, work);
            element_add(&work->gray[half], &work->flips);
        }
        element_add(&e[half], &work->flips);
    }
}

void decode(element e[2], const element *c0, const uint8_t *sk, decoder_workspace *work)
{
    for (size_t half = 0; half < 2; half++) {
        KERNEL(schedule)(work->steps[half], sk + half * HALF_KEY_POSITION_BYTES);
        key_factor_load(&work->h[half], sk, half);
    }
    memset(e, 0, 2 * sizeof *e);
    key_product(&work->syndrome, c0, &work->h[0], work->kernels.multiply);
    for (size_t step = 0; step < STEP_COUNT; step++) {
        if (step > 0)
            update_syndrome(e, c0, work);
        take_step(e, step, work);
    }
}
