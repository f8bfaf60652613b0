/* A bootloader that verifies on the accelerator. Nothing in this file knows of that. */

#define HBS_BARE_METAL
#include "hbs.h"
#include "system.h"

static const hbs_layout layout = {
    .base = FLASH,
    .slots = {0x2000, 0x12000},
    .slot_size = 0x10000,
    .ledger = 0,
    .page_size = 0x1000,
    .align = 8,
};

/* The trusted key. */
struct fuses {
    uint32_t scheme;
    uint32_t len;
    uint8_t key[];
};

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
    .context = (void *)FLASH,
    .size = FLASH_SIZE,
    .mapped = (const uint8_t *)FLASH,
    .write = flash_write,
    .erase = flash_erase,
};

static void report(uint32_t slot, hbs_status status, const hbs_image *image) {
    (void)slot;
    (void)image;
    if (status == HBS_OK) {
        post(STARTING, cycles_now());
    } else {
        post(PASSED_OVER, status);
    }
}

_Noreturn void hbs_panic(void) { stop(CRASHED, 0); }

__attribute__((aligned(4))) _Noreturn static void trap(void) {
    uint32_t cause;
    __asm__ volatile("csrr %0, mcause" : "=r"(cause));
    stop(CRASHED, cause);
}

__attribute__((used)) _Noreturn static void boot(void) {
    __asm__ volatile("csrw mtvec, %0\n\tcsrw mie, zero" : : "r"(trap));
    const struct fuses *fuses = (const struct fuses *)FUSES;
    const hbs_key key = {fuses->scheme, fuses->key, fuses->len};
    const hbs_trust trust = {.keys = &key, .count = 1};
    stop(HALTED, hbs_boot(&trust, &flash, &layout, report));
}

__attribute__((naked, section(".reset"))) void reset(void) { __asm__("la sp, stack_top\n\tj boot"); }
