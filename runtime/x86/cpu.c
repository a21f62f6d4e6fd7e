#include "cpu.h"

#include <cpuid.h>

/* The instruction faults unless the system has set OSXSAVE. */
static uint32_t read_xcr0(void)
{
    uint32_t low;
    __asm__ __volatile__("xgetbv" : "=a"(low) : "c"(0) : "edx");
    return low;
}

cpu_id identify_cpu(void)
{
    cpu_id cpu = {0, 0, 0, 0};
    unsigned eax, ebx, ecx, edx;
    if (__get_cpuid(1, &eax, &ebx, &ecx, &edx))
        cpu.leaf1_ecx = ecx;
    if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) {
        cpu.leaf7_ebx = ebx;
        cpu.leaf7_ecx = ecx;
    }
    if (cpu.leaf1_ecx & bit_OSXSAVE)
        cpu.xcr0 = read_xcr0();
    return cpu;
}
