#include "cpu.h"

#include <cpuid.h>
#include <immintrin.h>

/* The instruction faults unless the system has set OSXSAVE. */
__attribute__((target("xsave"))) static uint32_t read_xcr0(void)
{
    return (uint32_t)_xgetbv(0);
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
