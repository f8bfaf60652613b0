/* An application that runs in either slot, and tells the host where. */

#include "system.h"

__attribute__((section(".reset"))) _Noreturn void reset(void) {
    uint32_t here;
    __asm__ volatile("auipc %0, 0" : "=r"(here));
    stop(RUNNING, here);
}
