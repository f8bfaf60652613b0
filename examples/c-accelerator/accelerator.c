/* The three functions through which the library reaches the accelerator. */

#include "hbs.h"
#include "system.h"

/* The bits of mie for the timer and for external interrupts. */
#define WAKE_UPS ((1u << 7) | (1u << 11))
/* The CSR in which this VexRiscv enables each external interrupt. The accelerator's is bit 0. */
#define EXTERNAL_MASK "0xbc0"

void *hbs_accelerator_registers(void) { return (void *)ACCELERATOR; }

/* DMA sees all of RAM as the CPU does, and the data cache writes through. */
int32_t hbs_accelerator_dma_address(const uint8_t *bytes, size_t len, uint32_t *address) {
    *address = (uint32_t)(uintptr_t)bytes;
    return *address < RAM_SIZE && len <= RAM_SIZE - *address ? 0 : -1;
}

/* The two share one clock. mstatus.MIE is clear, so an interrupt ends the wfi and runs no handler. */
uint32_t hbs_accelerator_sleep(uint32_t cycles) {
    const uint32_t start = cycles_now();
    TIMER = cycles;
    __asm__ volatile("csrwi " EXTERNAL_MASK ", 1\n\tcsrs mie, %0\n\twfi\n\tcsrc mie, %0" : : "r"(WAKE_UPS) : "memory");
    return cycles_now() - start;
}
