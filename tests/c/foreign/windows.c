/* Call a function as Windows would: by its convention, and on a stack that grows by a guard page. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE 4096
#define GENERAL 8
#define PRESERVED (GENERAL + 10)

__attribute__((ms_abi)) int watch(void *, void *, void *, void *, void *, void *);
__attribute__((visibility("hidden"))) void *watched;
__attribute__((visibility("hidden"))) uint8_t given[PRESERVED][16], returned[PRESERVED][16];

int changed_registers; /* a bit for each, in the order of watch.S */
int skipped_guard_page, status;

static uint8_t *bottom, *committed;
static struct sigaction old_action;

static void grow_stack(int number, siginfo_t *info, void *context)
{
    uint8_t *address = info->si_addr;
    if (address < bottom || address >= committed) {
        sigaction(number, &old_action, NULL); /* and fault again */
        return;
    }
    skipped_guard_page |= address < committed - PAGE;
    while (address < committed)
        mprotect(committed -= PAGE, PAGE, PROT_READ | PROT_WRITE);
}

/* Runs on `stack`, and has touched only its top page. */
void call_as_windows(void *function, void **arguments, uint8_t *stack, uint8_t *stack_end)
{
    static uint8_t signal_stack[1 << 16];
    static stack_t own = {.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, old;
    static struct sigaction action = {.sa_sigaction = grow_stack,
                                      .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < sizeof given; i++)
        given[i / 16][i % 16] = (uint8_t)(1 + i % 251);
    watched = function;
    skipped_guard_page = 0;
    bottom = stack;
    committed = stack_end - PAGE;
    sigaltstack(&own, &old);
    sigaction(SIGSEGV, &action, &old_action);
    mprotect(bottom, (size_t)(committed - bottom), PROT_NONE);

    status =
        watch(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);

    mprotect(bottom, (size_t)(stack_end - bottom), PROT_READ | PROT_WRITE);
    sigaction(SIGSEGV, &old_action, NULL);
    sigaltstack(&old, NULL);
    changed_registers = 0;
    for (size_t i = 0; i < PRESERVED; i++)
        changed_registers |= (memcmp(given[i], returned[i], i < GENERAL ? 8 : 16) != 0) << i;
}
