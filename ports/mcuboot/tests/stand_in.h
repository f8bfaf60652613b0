/*
 * A stand-in for the part of MCUboot's interface that the hook uses. CMakeLists.txt gives it the
 * names of MCUboot's headers, and main.c implements it.
 */

#ifndef STAND_IN_H
#define STAND_IN_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Fault-injection hardening. FIH_CALL counts calls in and FIH_RET counts them out. */

typedef int fih_ret;
typedef int fih_int;
extern fih_ret FIH_SUCCESS, FIH_FAILURE, FIH_BOOT_HOOK_REGULAR;

#ifdef STAND_IN_COUNTS_CALLS
extern int open_calls;
#define COUNT_CALL(step) (open_calls += (step))
#else
#define COUNT_CALL(step) ((void)0)
#endif

#define FIH_DECLARE(name, value) fih_ret name = (value)
#define FIH_EQ(a, b) ((a) == (b))
#define FIH_NOT_EQ(a, b) ((a) != (b))
#define FIH_CALL(function, result, ...) (COUNT_CALL(1), (result) = function(__VA_ARGS__))
#define FIH_RET(value) return COUNT_CALL(-1), (value)
#define fih_int_encode(value) (value)
#define fih_int_decode(value) (value)

fih_ret boot_fih_memequal(const void *a, const void *b, size_t len);
fih_ret boot_nv_security_counter_get(uint32_t image, fih_int *counter);

/* Flash. */

struct flash_area {
    const uint8_t *bytes;
    uint32_t size;
};

int flash_area_read(const struct flash_area *area, uint32_t offset, void *bytes, uint32_t len);

/* Images. */

#define IMAGE_MAGIC 0x96f3b83du
#define IMAGE_TLV_KEYHASH 0x01
#define IMAGE_TLV_SHA256 0x10
#define IMAGE_TLV_ANY 0xffff

struct image_header {
    uint32_t ih_magic;
    uint32_t load_address;
    uint16_t ih_hdr_size;
    uint16_t ih_protect_tlv_size;
    uint32_t ih_img_size;
    uint32_t flags_version_and_spare[4];
};

struct image_tlv_iter {
    const struct flash_area *area;
    uint16_t wanted;
    uint32_t next;
    uint32_t plain_area;
    uint32_t end;
#ifdef MCUBOOT_SWAP_USING_OFFSET
    uint32_t start_off;
#endif
};

int bootutil_tlv_iter_begin(struct image_tlv_iter *entries, const struct image_header *header,
                            const struct flash_area *area, uint16_t type, bool only_protected);
int bootutil_tlv_iter_next(struct image_tlv_iter *entries, uint32_t *offset, uint16_t *len,
                           uint16_t *type);

/* The loader. */

struct boot_loader_state {
    struct image_header headers[2];
    const struct flash_area *areas[2];
    uint32_t secondary_offset;
};

#define BOOT_IMG_AREA(state, slot) ((state)->areas[slot])
#define boot_img_hdr(state, slot) (&(state)->headers[slot])

struct boot_loader_state *boot_get_loader_state(void);
uint32_t boot_get_state_secondary_offset(struct boot_loader_state *state,
                                         const struct flash_area *area);

#define BOOT_HOOK_REGULAR 1
struct boot_swap_state;
fih_ret boot_image_check_hook(int image, int slot);

#endif /* STAND_IN_H */
