/* Step through the kernels that KERNELS lists, and have the system unwind from every instruction.
 * Prints how many there were, and how many did not lead back to the caller with its registers. */
#include <stdio.h>
#include <windows.h>

#include "src/kernels.h"

#define TRAP_FLAG 0x100
#define DEEPEST 8

typedef void kernel(void *, void *, void *, void *, void *, void *);

static kernel *current;
static CONTEXT caller;
static int inside;
static unsigned long steps, wrong;

/* Overwrites the context with its caller's. A function without unwind data counts as a leaf. */
static void unwind(CONTEXT *context)
{
    DWORD64 base, frame;
    void *data;
    RUNTIME_FUNCTION *function = RtlLookupFunctionEntry(context->Rip, &base, NULL);
    if (function != NULL) {
        RtlVirtualUnwind(0, base, context->Rip, function, context, &data, &frame, NULL);
    } else {
        context->Rip = *(DWORD64 *)context->Rsp;
        context->Rsp += 8;
    }
}

/* In a CONTEXT, rbx, rsp, rbp, rsi and rdi follow one another, as do the others. */
static int is_caller(const CONTEXT *context)
{
    return context->Rip == caller.Rip && memcmp(&context->Rbx, &caller.Rbx, 5 * 8) == 0 &&
           memcmp(&context->R12, &caller.R12, 4 * 8) == 0 &&
           memcmp(&context->Xmm6, &caller.Xmm6, 10 * 16) == 0;
}

static LONG CALLBACK step(EXCEPTION_POINTERS *exception)
{
    if (exception->ExceptionRecord->ExceptionCode != EXCEPTION_SINGLE_STEP)
        ExitProcess(1);
    CONTEXT context = *exception->ContextRecord;
    if (context.Rip == (DWORD64)current) {
        inside = 1;
        caller = context;
        caller.Rip = *(DWORD64 *)context.Rsp;
        caller.Rsp += 8;
    } else if (inside && context.Rip == caller.Rip) {
        inside = 0;
        exception->ContextRecord->EFlags &= ~TRAP_FLAG;
        return EXCEPTION_CONTINUE_EXECUTION;
    }
    if (inside) {
        for (int depth = 0; depth < DEEPEST && context.Rsp < caller.Rsp; depth++)
            unwind(&context);
        steps++;
        wrong += !is_caller(&context);
    }
    exception->ContextRecord->EFlags |= TRAP_FLAG;
    return EXCEPTION_CONTINUE_EXECUTION;
}

int main(void)
{
    static char buffers[6][1 << 16];
    void *const kernels[] = {KERNELS};
    AddVectoredExceptionHandler(1, step);
    for (size_t i = 0; i < sizeof kernels / sizeof kernels[0]; i++) {
        current = kernels[i];
        __asm__ __volatile__("pushfq; orq %0, (%%rsp); popfq" : : "i"(TRAP_FLAG) : "memory");
        current(buffers[0], buffers[1], buffers[2], buffers[3], buffers[4], buffers[5]);
    }
    printf("%lu %lu\n", steps, wrong);
    return 0;
}
