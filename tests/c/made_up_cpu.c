/* Takes the place of cpu.c, and prints the paths that a CPU with the given words may take. */
#include <stdio.h>
#include <stdlib.h>

#include "src/cpu.h"

static cpu_id made_up;

cpu_id identify_cpu(void)
{
    return made_up;
}

int main(int count, char **arguments)
{
    made_up.leaf1_ecx = (uint32_t)atoll(arguments[1]);
    made_up.leaf7_ebx = (uint32_t)atoll(arguments[2]);
    made_up.leaf7_ecx = (uint32_t)atoll(arguments[3]);
    made_up.xcr0 = (uint32_t)atoll(arguments[4]);
    puts(small_path());
    for (int i = 5; i < count; i++)
        if (small_set_path(arguments[i]) == 0)
            puts(small_path());
    return 0;
}
