#ifndef HBS_H
#define HBS_H

/* Generated from crates/hbs-ffi by `cargo xtask header`. Do not edit. */

#include <stddef.h>
#include <stdint.h>

/**
 * A bare LMS key.
 */
#define HBS_SCHEME_LMS 1

/**
 * An HSS key, which is what `hbs keygen` makes for every LMS set.
 */
#define HBS_SCHEME_HSS 2

/**
 * An XMSS key.
 */
#define HBS_SCHEME_XMSS 3

/**
 * An XMSS^MT key.
 */
#define HBS_SCHEME_XMSS_MT 4

/**
 * Also boots images that were signed without `--rom-fixed`. Sound only if every such image that the
 * trusted keys have ever signed holds no absolute address of its own code.
 */
#define HBS_POSITION_INDEPENDENT 1

/**
 * `HBS_OK`, or one of the `HBS_ERROR_` values. Success is not zero: compare with `HBS_OK`.
 */
typedef uint32_t hbs_status;

/**
 * A public key in its wire format.
 */
typedef struct {
  /**
   * One of the `HBS_SCHEME_` values.
   */
  uint32_t scheme;
  /**
   * The key's bytes.
   */
  const uint8_t *bytes;
  /**
   * Their number.
   */
  size_t len;
} hbs_key;

/**
 * The keys that may sign images, in their order of use: an image can revoke those before its own.
 */
typedef struct {
  /**
   * The keys.
   */
  const hbs_key *keys;
  /**
   * Their number, at most 32.
   */
  size_t count;
  /**
   * The type of the entry that holds an LMS signature, or 0 for the usual 0x26.
   */
  uint16_t lms_tlv;
} hbs_trust;

/**
 * The least that is demanded of an image.
 */
typedef struct {
  /**
   * The lowest security counter.
   */
  uint32_t counter;
  /**
   * Bit `i` is set if key `i` is revoked.
   */
  uint32_t revoked;
} hbs_floor;

/**
 * A NOR flash that reads as 0xFF once erased. Each function returns 0 for success.
 */
typedef struct {
  /**
   * Passed to the functions.
   */
  void *context;
  /**
   * The flash's size in bytes.
   */
  uint32_t size;
  /**
   * Where the flash lies in the address space, or null to use `read`. Flash at address 0 must be
   * described from a later page on.
   */
  const uint8_t *mapped;
  /**
   * Reads any range. May be null if `mapped` is not.
   */
  int32_t (*read)(void *context, uint32_t offset, uint8_t *bytes, size_t len);
  /**
   * Programs whole units of the layout's `align`. May be null for `hbs_image_verify`.
   */
  int32_t (*write)(void *context, uint32_t offset, const uint8_t *bytes, size_t len);
  /**
   * Erases one page. May be null for `hbs_image_verify` and `hbs_confirm`.
   */
  int32_t (*erase)(void *context, uint32_t offset, size_t len);
} hbs_flash;

/**
 * What an authentic image says about itself.
 */
typedef struct {
  /**
   * The first part of the version.
   */
  uint8_t major;
  /**
   * The second part of the version.
   */
  uint8_t minor;
  /**
   * The third part of the version.
   */
  uint16_t revision;
  /**
   * The build number.
   */
  uint32_t build;
  /**
   * The offset of the body in the image.
   */
  uint32_t body_offset;
  /**
   * The size of the body.
   */
  uint32_t body_size;
  /**
   * The header's load address.
   */
  uint32_t load_address;
  /**
   * The header's flags.
   */
  uint32_t flags;
  /**
   * The index of the key that signed.
   */
  uint32_t key;
  /**
   * The security counter, and the keys that the image revokes.
   */
  hbs_floor floor;
  /**
   * The SHA-256 digest that was signed.
   */
  uint8_t digest[32];
} hbs_image;

/**
 * Where the two slots and the ledger lie in their flash.
 */
typedef struct {
  /**
   * The address at which the CPU sees the flash's first byte.
   */
  uint32_t base;
  /**
   * The offsets of slots 0 and 1, each at the start of a page.
   */
  uint32_t slots[2];
  /**
   * The size of each slot, in whole pages.
   */
  uint32_t slot_size;
  /**
   * The offset of two pages that keep the security counter and the revoked keys.
   */
  uint32_t ledger;
  /**
   * The unit of erasing, a power of two.
   */
  uint32_t page_size;
  /**
   * The unit of writing: 8, 16 or 32.
   */
  uint32_t align;
  /**
   * Zero, or `HBS_POSITION_INDEPENDENT`. Any other bit is refused.
   */
  uint32_t flags;
} hbs_layout;

/**
 * Success. No cleared, erased or slightly disturbed word looks like it.
 */
#define HBS_OK 1017484890

/**
 * A pointer is null, or a scheme or slot is unknown, or there are more than 32 keys.
 */
#define HBS_ERROR_ARGUMENT 1

/**
 * There is no image header.
 */
#define HBS_ERROR_NO_IMAGE 2

/**
 * The image is malformed, cut short, or larger than its slot.
 */
#define HBS_ERROR_MALFORMED 3

/**
 * The image does not match its digest.
 */
#define HBS_ERROR_DIGEST 4

/**
 * The image has no signature by a trusted key.
 */
#define HBS_ERROR_UNKNOWN_KEY 5

/**
 * The key that signed the image is revoked.
 */
#define HBS_ERROR_REVOKED 6

/**
 * The signature does not verify.
 */
#define HBS_ERROR_SIGNATURE 7

/**
 * The image's security counter is too low.
 */
#define HBS_ERROR_ROLLBACK 8

/**
 * The image cannot run in this slot, or names no slot: sign it with `--rom-fixed`.
 */
#define HBS_ERROR_NOT_EXECUTABLE 9

/**
 * The key is damaged, or its set is not among those that the library was built for.
 */
#define HBS_ERROR_KEY 10

/**
 * A flash function failed, or the flash did not keep what was written.
 */
#define HBS_ERROR_FLASH 11

/**
 * The layout does not fit the flash, or has an unknown flag.
 */
#define HBS_ERROR_LAYOUT 12

/**
 * Neither slot holds an image that may boot.
 */
#define HBS_ERROR_NOTHING_TO_BOOT 13

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Verifies a detached signature, in the wire format of the key's scheme.
 *
 * # Safety
 * Each pointer is null or valid for its length.
 */
hbs_status hbs_verify(const hbs_key *key,
                      const uint8_t *message,
                      size_t message_len,
                      const uint8_t *signature,
                      size_t signature_len);

/**
 * Verifies the image at the start of the `size` bytes of flash from `offset` on. On success it
 * fills `image`, unless that is null. To start an image use `hbs_boot`, which survives a glitch.
 *
 * # Safety
 * Each pointer is null or valid, and so is all that it leads to.
 */
hbs_status hbs_image_verify(const hbs_trust *trust,
                            hbs_floor floor,
                            const hbs_flash *flash,
                            uint32_t offset,
                            uint32_t size,
                            hbs_image *image);

#if defined(HBS_BARE_METAL)
/**
 * Starts the newest authentic image of two slots, on trial if it is new. Returns only if there is
 * none. Define `HBS_BARE_METAL` to declare it; it exists for Cortex-M and RV32.
 *
 * `report` may be null. It is called with an error and no image for each slot that is passed over
 * and each write that fails, and with `HBS_OK` and the image just before the jump.
 *
 * # Safety
 * Each pointer is null or valid, and so is all that it leads to. The slots must be executable at
 * `layout->base`, and no interrupt or DMA transfer may be active once `report` has seen `HBS_OK`.
 */
hbs_status hbs_boot(const hbs_trust *trust,
                    const hbs_flash *flash,
                    const hbs_layout *layout,
                    void (*report)(uint32_t slot, hbs_status status, const hbs_image *image));
#endif

/**
 * Keeps the image in slot 0 or 1. An application calls this once it knows that it works.
 *
 * # Safety
 * Each pointer is null or valid, and so is all that it leads to.
 */
hbs_status hbs_confirm(const hbs_flash *flash, const hbs_layout *layout, uint32_t slot);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* HBS_H */
