/* The board has 4 MB of each. These are the sizes of an STM32F407. */
MEMORY
{
    flash (rx) : ORIGIN = 0x00000000, LENGTH = 1024K
    ram (rw) : ORIGIN = 0x20000000, LENGTH = 192K
}

ENTRY(reset)

SECTIONS
{
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) . = ALIGN(4); } > flash
    .data : { data_start = .; *(.data*) data_end = .; } > ram AT > flash
    .bss : { bss_start = .; *(.bss*) bss_end = .; } > ram
    data_in_flash = LOADADDR(.data);
    stack_top = ORIGIN(ram) + LENGTH(ram);
}
