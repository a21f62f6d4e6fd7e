/* Make a call on a stack that the test can read afterwards. */
#include <stddef.h>
#include <ucontext.h>

static int (*function)(void *, void *, void *, void *);
static void **arguments;

static void make_call(void)
{
    function(arguments[0], arguments[1], arguments[2], arguments[3]);
}

void call_on_stack(void *stack, size_t size, int (*what)(void *, void *, void *, void *),
                   void **with)
{
    /* Made once, so that every call starts from the same registers. */
    static ucontext_t start, caller;
    if (start.uc_link == NULL)
        getcontext(&start);
    start.uc_link = &caller;
    start.uc_stack.ss_sp = stack;
    start.uc_stack.ss_size = size;
    function = what;
    arguments = with;
    makecontext(&start, make_call, 0);
    swapcontext(&caller, &start);
}
