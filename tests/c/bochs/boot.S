/* A boot sector: map 1 GB onto itself, enter long mode with every vector register enabled, and
 * serve calls. At each breakpoint the debugger puts a function and six arguments at REQUEST, and
 * finds the result in the function's place at the next. */
#define TABLES 0x1000
#define REQUEST 0x8000
#define STACK 0x1000000

    .code16
    cli
    ljmp $0, $1f
1:  xorw %ax, %ax
    movw %ax, %ds
    movw %ax, %es
    movb $2, %al /* the A20 gate */
    outb %al, $0x92

    movl $TABLES + 0x1003, TABLES
    movl $TABLES + 0x2003, TABLES + 0x1000
    movw $TABLES + 0x2000, %di
    movl $0x83, %eax /* a present, writable page of 2 MB */
2:  movl %eax, (%di)
    addl $1 << 21, %eax
    addw $8, %di
    cmpw $TABLES + 0x3000, %di
    jne 2b

    movl $TABLES, %eax
    movl %eax, %cr3
    movl $1 << 5 | 1 << 9 | 1 << 18, %eax /* PAE, OSFXSR, OSXSAVE */
    movl %eax, %cr4
    movl $0xc0000080, %ecx /* EFER */
    rdmsr
    orw $1 << 8, %ax
    wrmsr
    lgdt descriptors
    movl $1 << 31 | 1 << 1 | 1, %eax /* paging, the FPU, protection */
    movl %eax, %cr0
    ljmp $8, $3f

    .code64
3:  movl $STACK, %esp
    movl $0xd, %eax
    xorl %ecx, %ecx
    cpuid
    andl $0xe7, %eax
    xorl %ecx, %ecx
    xorl %edx, %edx
    xsetbv
4:  xchgw %bx, %bx /* Bochs's breakpoint */
    movq REQUEST + 8, %rdi
    movq REQUEST + 16, %rsi
    movq REQUEST + 24, %rdx
    movq REQUEST + 32, %rcx
    movq REQUEST + 40, %r8
    movq REQUEST + 48, %r9
    call *REQUEST
    movq %rax, REQUEST
    jmp 4b

descriptors: /* the null entry holds the table's own limit and base */
    .short 15
    .long descriptors
    .short 0
    .quad 0x00209a0000000000
    .org 510
    .short 0xaa55
