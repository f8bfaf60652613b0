/*
 * What a bootloader gives to the MCUboot hook of hbs. The guide is docs/mcuboot.md.
 *
 * hbs_mcuboot.cmake generates the two lists. In another build system, define them yourself, and
 * set these options in mcuboot_config.h or on the compiler's command line:
 *
 * HBS_MCUBOOT_LEGACY_IMAGES     Some images may boot without a hash-based signature.
 * HBS_MCUBOOT_CLOSING_COUNTER   They may boot only while MCUboot's stored security counter is below
 *                               this value. Without it, define hbs_mcuboot_legacy_allowed().
 * HBS_MCUBOOT_INTERNAL_SLOTS    Every slot is inside the chip, so the build may leave out
 *                               MCUBOOT_VALIDATE_PRIMARY_SLOT.
 */

#ifndef HBS_MCUBOOT_H
#define HBS_MCUBOOT_H

#include "bootutil/fault_injection_hardening.h"
#include "hbs.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The keys that may sign any of the device's images. */
extern const hbs_key hbs_mcuboot_keys[];
extern const size_t hbs_mcuboot_key_count;

/* An image that was released before the fleet moved to hybrid signatures. */
typedef struct {
    /* MCUboot's index of the image, which is 0 on a device with one image. */
    uint8_t image;
    /* The SHA-256 digest that `hbs inspect` prints for it. */
    uint8_t digest[HBS_DIGEST_LEN];
} hbs_mcuboot_legacy_image;

extern const hbs_mcuboot_legacy_image hbs_mcuboot_legacy_images[];
extern const size_t hbs_mcuboot_legacy_image_count;

/*
 * Returns FIH_SUCCESS while the legacy images of this index may boot. Answer from state that cannot
 * go back, such as a fuse, and return through FIH_RET().
 */
fih_ret hbs_mcuboot_legacy_allowed(int image);

#ifdef __cplusplus
}
#endif

#endif /* HBS_MCUBOOT_H */
