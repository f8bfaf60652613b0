/* QEMU's virt machine, which starts at the first byte of its RAM. The stack ends at 5 MiB, where
   xtask loads the cases. */
MEMORY {
  FLASH : ORIGIN = 0x80000000, LENGTH = 4M
  RAM : ORIGIN = 0x80400000, LENGTH = 512K
}
ENTRY(start)
SECTIONS {
  .text : { KEEP(*(.start)) *(.text .text.*) } > FLASH
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > FLASH
  flash_end = .;
  .data : { *(.data .data.* .sdata .sdata.* .bss .bss.* .sbss .sbss.*) } > RAM
  /DISCARD/ : { *(.eh_frame) }
}
