/*
 * On 32-bit Arm, Rust calls the memory functions of Arm's run-time ABI (RTABI32, "Memory copying,
 * clearing, and setting"). Not every C library has them, so these pass each call to the program's
 * own function. They are weak. Compile with -fno-builtin, or Clang turns each call back.
 */

#include <stddef.h>

#ifdef __ARM_EABI__

void *memcpy(void *to, const void *from, size_t len);
void *memmove(void *to, const void *from, size_t len);
void *memset(void *to, int byte, size_t len);

/* Declares a function and its two twins for aligned memory, all as aliases of `body`. */
#define RTABI(name, body)                                       \
    __attribute__((weak, alias(#body))) __typeof__(body) name;    \
    __attribute__((weak, alias(#body))) __typeof__(body) name##4; \
    __attribute__((weak, alias(#body))) __typeof__(body) name##8

static void copy(void *to, const void *from, size_t len) { memcpy(to, from, len); }
static void move(void *to, const void *from, size_t len) { memmove(to, from, len); }
static void set(void *to, size_t len, int byte) { memset(to, byte, len); }
static void clear(void *to, size_t len) { memset(to, 0, len); }

RTABI(__aeabi_memcpy, copy);
RTABI(__aeabi_memmove, move);
RTABI(__aeabi_memset, set);
RTABI(__aeabi_memclr, clear);

#endif
