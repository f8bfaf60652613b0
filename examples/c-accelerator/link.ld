ENTRY(reset)

SECTIONS {
  .text 0 : { KEEP(*(.reset)) *(.text .text.*) *(.rodata .rodata.* .srodata .srodata.*) }
  .statics : { *(.data .data.* .sdata .sdata.* .bss .bss.* .sbss .sbss.*) }
  /DISCARD/ : { *(.eh_frame) }
}

stack_top = 0x60000;

ASSERT(SIZEOF(.statics) == 0, "nothing initialises statics")
