/* Two writable segments that follow each other in the file and in memory, as patchelf leaves them. */
PHDRS { text PT_LOAD FILEHDR PHDRS FLAGS(5); early PT_LOAD FLAGS(6); late PT_LOAD FLAGS(6); }
SECTIONS {
  . = 0x400000 + SIZEOF_HEADERS;
  .text : { *(.text*) *(.rodata*) *(.eh_frame*) } :text
  . = ALIGN(4096);
  .data : { *(.data) } :early
  .bss : { *(.bss) } :early
  . = ALIGN(4096);
  .late : { *(.late) } :late
}
