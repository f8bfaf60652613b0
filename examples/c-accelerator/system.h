/* The system of rtl/soc/hbs_soc.sv. crates/hbs-sim/tests/c_boot.rs loads it and reads its mailbox. */

#ifndef SYSTEM_H
#define SYSTEM_H

#include <stdint.h>

/* The system has only RAM, so two parts of that stand in for fuses and for flash. */
#define RAM_SIZE 0x100000u
#define FUSES 0x60000u
#define FLASH 0x80000u
#define FLASH_SIZE 0x22000u

#define MAILBOX (*(volatile uint32_t *)0x80000000u)
/* Counts the written value down, and interrupts at zero. */
#define TIMER (*(volatile uint32_t *)0x80000004u)
#define ACCELERATOR 0x80010000u

/* What a letter says, and after it what its value is. */
enum letter {
    PASSED_OVER = 1, /* the slot's status */
    STARTING,        /* the cycles since reset */
    RUNNING,         /* the application's address */
    HALTED,          /* the status of hbs_boot */
    CRASHED,         /* mcause, or 0 for a panic */
};

static inline void post(enum letter kind, uint32_t value) {
    MAILBOX = kind;
    MAILBOX = value;
}

_Noreturn static inline void stop(enum letter kind, uint32_t value) {
    post(kind, value);
    for (;;) {
    }
}

static inline uint32_t cycles_now(void) {
    uint32_t cycles;
    __asm__ volatile("csrr %0, mcycle" : "=r"(cycles));
    return cycles;
}

#endif
