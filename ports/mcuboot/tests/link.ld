ENTRY(reset)

/* MCUboot has these with or without the hook, so they do not count as the hook's flash. */
EXTERN(bootutil_tlv_iter_begin bootutil_tlv_iter_next boot_fih_memequal boot_get_loader_state)
EXTERN(boot_get_state_secondary_offset memcmp memcpy memset)

stack_bottom = 0x20004000;

SECTIONS {
  .text 0 : { LONG(0x20008000) KEEP(*(.vectors)) *(.text .text.*) *(.rodata .rodata.*) }
  .statics 0x20000000 : AT(SIZEOF(.text)) {
    statics_start = .;
    *(.data .data.*)
    *(.bss .bss.*)
    statics_end = .;
  }
  statics_in_flash = LOADADDR(.statics);
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.*) }
}
