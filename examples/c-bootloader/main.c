/* A bootloader in C for QEMU's mps2-an386. It boots the applications of ../firmware. */

#define HBS_BARE_METAL
#include "hbs.h"

/* As in ../firmware/src/map.rs. */
#define STORAGE 0x21000000u
#define STORAGE_SIZE 0x20000u
enum { STATUS_REFUSED = 10, STATUS_CRASHED = 11 };

static const hbs_layout layout = {
    .base = STORAGE,
    .slots = {0x8000, 0x10000},
    .slot_size = 0x8000,
    .ledger = 0,
    .page_size = 0x1000,
    .align = 8,
};

static const uint8_t first_key[] = {
#include "first.inc"
};
static const hbs_key keys[] = {{HBS_SCHEME_HSS, first_key, sizeof first_key}};
static const hbs_trust trust = {.keys = keys, .count = sizeof keys / sizeof keys[0]};

/* The board has RAM where others have flash, so these two stand in for a flash driver. */
static int32_t flash_write(void *context, uint32_t offset, const uint8_t *bytes, size_t len) {
    uint8_t *cells = (uint8_t *)context + offset;
    for (size_t i = 0; i < len; i++) {
        cells[i] &= bytes[i];
    }
    return 0;
}

static int32_t flash_erase(void *context, uint32_t offset, size_t len) {
    uint8_t *cells = (uint8_t *)context + offset;
    for (size_t i = 0; i < len; i++) {
        cells[i] = 0xff;
    }
    return 0;
}

static const hbs_flash flash = {
    .context = (void *)STORAGE,
    .size = STORAGE_SIZE,
    .mapped = (const uint8_t *)STORAGE,
    .write = flash_write,
    .erase = flash_erase,
};

enum { SYS_WRITE0 = 0x04, SYS_EXIT_EXTENDED = 0x20, APPLICATION_EXIT = 0x20026 };

static void semihost(uint32_t operation, const void *argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

_Noreturn static void halt(uint32_t status) {
    const uint32_t reason[] = {APPLICATION_EXIT, status};
    for (;;) {
        semihost(SYS_EXIT_EXTENDED, reason);
    }
}

static void report(uint32_t slot, hbs_status status, const hbs_image *image) {
    (void)image;
    semihost(SYS_WRITE0, status == HBS_OK ? "starting slot " : "passing over slot ");
    semihost(SYS_WRITE0, slot == 0 ? "A\n" : "B\n");
}

#define CPACR (*(volatile uint32_t *)0xe000ed88u)
#define CPACR_FPU_ON (0xfu << 20)

_Noreturn void reset(void);

void reset(void) {
    /* The library is built for the hard-float ABI, so the FPU must be on. */
    CPACR |= CPACR_FPU_ON;
    __asm__ volatile("dsb\n\tisb" ::: "memory");
    (void)hbs_boot(&trust, &flash, &layout, report);
    halt(STATUS_REFUSED);
}

_Noreturn static void fault(void) { halt(STATUS_CRASHED); }

/* The linker script puts the stack pointer before these: reset, NMI and HardFault. */
__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {reset, fault, fault};
