/* All is in RAM. Zeroed data is part of the binary, so no start-up code has to clear it. */
ENTRY(_start)
SECTIONS {
  . = origin;
  .text : { KEEP(*(.text.start)) *(.text .text.*) }
  .data : { *(.rodata .rodata.* .srodata .srodata.* .data .data.* .sdata .sdata.* .sbss .sbss.* .bss .bss.*) }
  /DISCARD/ : { *(.eh_frame) }
}
