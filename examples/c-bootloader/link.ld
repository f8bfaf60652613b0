ENTRY(reset)

SECTIONS {
  .text 0 : { LONG(0x20004000) KEEP(*(.vectors)) *(.text .text.*) *(.rodata .rodata.*) }
  .statics 0x20000000 : { *(.data .data.* .bss .bss.*) }
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.*) }
}

ASSERT(SIZEOF(.statics) == 0, "nothing initialises statics")
