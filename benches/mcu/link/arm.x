/* QEMU's mps2-an386. The stack ends at 1 MiB, where xtask loads the cases. */
MEMORY {
  FLASH : ORIGIN = 0x00000000, LENGTH = 4M
  RAM : ORIGIN = 0x20000000, LENGTH = 512K
}
ENTRY(reset)
SECTIONS {
  .text : { LONG(0x20100000) LONG(reset) *(.text .text.*) } > FLASH
  .rodata : { *(.rodata .rodata.*) } > FLASH
  flash_end = .;
  /* QEMU loads these straight into RAM. Only the heap of one peer lies here. */
  .data : { *(.data .data.* .bss .bss.*) } > RAM
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.* .ARM.extab.*) }
}
