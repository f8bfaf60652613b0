/* What the library takes from a C library, which this toolchain lacks. */

#include <stddef.h>
#include <stdint.h>

typedef uint32_t __attribute__((may_alias)) word;

void *memcpy(void *to, const void *from, size_t len) {
    uint8_t *out = to;
    const uint8_t *in = from;
    if (((uintptr_t)to | (uintptr_t)from) % sizeof(word) == 0) {
        for (; len >= sizeof(word); len -= sizeof(word), out += sizeof(word), in += sizeof(word)) {
            *(word *)out = *(const word *)in;
        }
    }
    while (len-- > 0) {
        *out++ = *in++;
    }
    return to;
}

void *memset(void *to, int byte, size_t len) {
    uint8_t *out = to;
    if ((uintptr_t)to % sizeof(word) == 0) {
        for (; len >= sizeof(word); len -= sizeof(word), out += sizeof(word)) {
            *(word *)out = 0x01010101u * (uint8_t)byte;
        }
    }
    while (len-- > 0) {
        *out++ = (uint8_t)byte;
    }
    return to;
}

int memcmp(const void *first, const void *second, size_t len) {
    const uint8_t *a = first;
    const uint8_t *b = second;
    for (size_t i = 0; i < len; i++) {
        if (a[i] != b[i]) {
            return a[i] - b[i];
        }
    }
    return 0;
}
