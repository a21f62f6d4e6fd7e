/* Stands between a caller on Windows's convention and `watched`, and leaves the arguments where
 * they are. The callee-saved registers start as `given` says, and end up in `returned`. */
.macro each_register operation, block
    .set place, 0
    .irp register, rbx, rbp, rsi, rdi, r12, r13, r14, r15
    \operation movq, %\register, \block
    .endr
    .irp number, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    \operation movups, %xmm\number, \block
    .endr
.endm
.macro save move, register, block
    \move \register, \block + place(%rip)
    .set place, place + 16
.endm
.macro load move, register, block
    \move \block + place(%rip), \register
    .set place, place + 16
.endm

    .text
    .globl watch
watch:
    popq return_address(%rip)
    each_register save, callers
    each_register load, given
    call *watched(%rip)
    each_register save, returned
    each_register load, callers
    pushq return_address(%rip)
    ret

    .lcomm return_address, 8
    .lcomm callers, 18 * 16
    .section .note.GNU-stack, "", @progbits
