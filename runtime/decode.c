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
    KERNEL(compare)(out->bytes, work->phase.counting.counters, work->number,
                    work->phase.counting.then.compare.scratch);
}

/* syndrome = (c0 + e0) * h0 + e1 * h1. Before the first step, e is zero. */
static void update_syndrome(const element e[2], const uint8_t *c0, size_t step,
                            decoder_workspace *work)
{
    element *factor = &work->phase.update.factor;
    element_load(factor, c0);
    element_add(factor, &e[0]);
    if (step == 0)
        key_product(&work->syndrome, factor, &work->h[0], work->phase.update.scratch);
    else
        key_products(&work->syndrome, factor, &e[1], work->h, work->phase.update.scratch);
}

/* Only the first step has a black step after it, so the black set is the estimate itself. */
static void take_step(element e[2], size_t step, decoder_workspace *work)
{
    const step_kind kind = steps[step];
    const int gray_is_needed = step + 1 < STEP_COUNT && steps[step + 1] != STEP_MAIN;
    const word threshold = kind == STEP_MAIN ? threshold_of(work) : MASKED_THRESHOLD;
    element *flips = &work->phase.counting.then.compare.flips;

    for (size_t half = 0; half < 2; half++) {
        KERNEL(count)(work->phase.counting.counters, work->syndrome.bytes, work->steps[half],
                      work->phase.counting.then.count);
        positions_reaching(flips, threshold, work);
        if (kind != STEP_MAIN) {
            element_keep(flips, kind == STEP_BLACK ? &e[half] : &work->gray[half]);
        } else if (gray_is_needed) {
            positions_reaching(&work->gray[half], threshold - GRAY_MARGIN, work);
            element_add(&work->gray[half], flips);
        }
        element_add(&e[half], flips);
    }
}

void decode(element e[2], const uint8_t *c0, const uint8_t *sk, decoder_workspace *work)
{
    for (size_t half = 0; half < 2; half++) {
        KERNEL(schedule)(work->steps[half], sk + half * HALF_KEY_POSITION_BYTES);
        key_factor_load(&work->h[half], sk, half, work->phase.update.scratch);
    }
    memset(e, 0, 2 * sizeof *e);
    for (size_t step = 0; step < STEP_COUNT; step++) {
        update_syndrome(e, c0, step, work);
        take_step(e, step, work);
    }
}
