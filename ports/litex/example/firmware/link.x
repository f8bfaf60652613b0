/* LiteX's default ROM and SRAM, for a VexRiscv. The program's only variables are on the stack. */
ENTRY(_start)
_stack_top = 0x10000000 + 32K;

SECTIONS {
  .text 0 : { KEEP(*(.start)) *(.text .text.*) *(.rodata .rodata.* .srodata .srodata.*) }
  .data : { *(.data .data.* .sdata .sdata.* .bss .bss.* .sbss .sbss.*) }
  /DISCARD/ : { *(.eh_frame) }
}

ASSERT(SIZEOF(.data) == 0, "nothing initialises static variables")
