/* The build script defines CODE and STACK_TOP. */
ENTRY(_start)

SECTIONS {
  .text CODE : { KEEP(*(.start)) *(.text .text.*) *(.rodata .rodata.* .srodata .srodata.*) }
  .statics : { *(.data .data.* .sdata .sdata.* .bss .bss.* .sbss .sbss.*) }
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.* .eh_frame) }
}

ASSERT(SIZEOF(.statics) == 0, "nothing initialises statics")
