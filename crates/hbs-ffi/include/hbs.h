#ifndef HBS_H
#define HBS_H

/* Generated from crates/hbs-ffi by `cargo xtask header`. Do not edit. */

#include <stddef.h>
#include <stdint.h>

/**
 * Starts a new image only after `hbs_mark_pending`, or mcumgr's `image test`, has marked it.
 * It belongs in `hbs_boot_options`; an `hbs_layout` refuses it.
 */
#define HBS_PENDING_ONLY 256

/**
 * An image's protected area, which the signature covers.
 */
#define HBS_AREA_PROTECTED 1

/**
 * An image's unprotected area, which holds its signatures.
 */
#define HBS_AREA_PLAIN 2

/**
 * The `len` of an entry that the image does not have.
 */
#define HBS_ENTRY_ABSENT 4294967295

/**
 * A classical key for ECDSA P-256, in a library built with the feature `ecdsa-p256`.
 */
#define HBS_CLASSICAL_ECDSA_P256 256

/**
 * A classical key for Ed25519, in a library built with the feature `ed25519`.
 */
#define HBS_CLASSICAL_ED25519 257

/**
 * Also boots images that were signed without `--rom-fixed`. Sound only if every such image that the
 * trusted keys have ever signed holds no absolute address of its own code.
 */
#define HBS_POSITION_INDEPENDENT 1

/**
 * The length of a SHA-256 digest.
 */
#define HBS_DIGEST_LEN 32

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
 * The length of the shortest root.
 */
#define HBS_MIN_ROOT_LEN 24

/**
 * The length of the longest root.
 */
#define HBS_MAX_ROOT_LEN 64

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
   * Where the flash lies in the address space, or null. The library hashes firmware and
   * signatures from there without a copy. Flash at address 0 must be described from a later page
   * on.
   */
  const uint8_t *mapped;
  /**
   * Reads any range. May be null if `mapped` is not. If it is given, the library reads the ledger
   * and the slots' flags only through it, so a driver can catch the ECC fault of a torn word.
   * It should then return the bytes as they are: a failed read of the ledger stops the boot.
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
 * Asks for a copy of one of the image's entries (TLVs), made from the library's only read of it.
 * The copy is valid in `approve`, and after the image is accepted. If an image has several entries
 * of one type, they fill your requests for that type in order.
 */
typedef struct {
  /**
   * `HBS_AREA_PROTECTED` or `HBS_AREA_PLAIN`. The plain area's digests, its entries that name a
   * key, and the signatures that the library checks are never copied.
   */
  uint16_t area;
  /**
   * The entry's type.
   */
  uint16_t tlv;
  /**
   * Receives the value.
   */
  uint8_t *value;
  /**
   * The room at `value`. An image with a longer entry is refused with `HBS_ERROR_BUFFER`.
   */
  uint32_t capacity;
  /**
   * Receives the value's length, or `HBS_ENTRY_ABSENT`.
   */
  uint32_t len;
} hbs_entry;

/**
 * What an image must pass. Give either `keys` or `key_hashes`; any other field may be zero.
 */
typedef struct {
  /**
   * The keys that may sign images, in their order of use.
   */
  const hbs_key *keys;
  /**
   * The hashes of those keys, `HBS_DIGEST_LEN` bytes each. An image then carries its key.
   */
  const uint8_t *key_hashes;
  /**
   * The number of keys or hashes, at most 32.
   */
  size_t key_count;
  /**
   * The type of the entry that holds an LMS signature, or 0 for the usual 0x26. For images that
   * were signed with `--mcuboot`, give 0x21: with `keys`, it then holds for every scheme.
   */
  uint16_t lms_tlv;
  /**
   * For hybrid images: a key with which imgtool must also have signed. Its `scheme` is one of
   * the `HBS_CLASSICAL_` values, and its bytes are those that `imgtool getpub` prints.
   */
  const hbs_key *classical_key;
  /**
   * The entries to copy, for `approve` or for measured boot.
   */
  hbs_entry *entries;
  /**
   * Their number.
   */
  size_t entry_count;
  /**
   * Your veto: returns `HBS_OK` to accept an image that has passed all other checks. It runs
   * before anything is written. `hbs_boot_with` asks twice, so that one glitch cannot skip it.
   */
  hbs_status (*approve)(void *context, const hbs_image *image);
  /**
   * Passed to `approve`.
   */
  void *context;
} hbs_checks;

/**
 * How `hbs_boot_with` keeps its state and starts an image. Any field may be zero.
 */
typedef struct {
  /**
   * Zero, or `HBS_PENDING_ONLY`. Any other bit is refused.
   */
  uint32_t flags;
  /**
   * The alignment that the CPU needs for a vector table, a power of two. An image whose body
   * starts elsewhere is refused before anything is written.
   */
  uint32_t vector_alignment;
  /**
   * Reads the security counter and the revoked keys from fuses or other monotonic storage, and
   * returns 0 for success. Give both this and `raise_floor`, or neither. With them, the layout's
   * `ledger` is not used.
   */
  int32_t (*read_floor)(void *context, hbs_floor *floor);
  /**
   * Raises the stored counter to at least this one, adds these revoked keys, and returns 0 for
   * success. A power cut must leave a floor between the old one and the new.
   */
  int32_t (*raise_floor)(void *context, hbs_floor floor);
  /**
   * As the `report` of `hbs_boot`. Its call with `HBS_OK` is the place to record measurements,
   * clean caches and stop peripherals.
   */
  void (*report)(void *context, uint32_t slot, hbs_status status, const hbs_image *image);
  /**
   * Starts the image whose body lies at the address `entry`, in place of the library's own jump.
   * That jump exists only on bare-metal 32-bit Arm and RV32; elsewhere you must give this.
   */
  void (*start)(void *context, uint32_t entry);
  /**
   * Passed to the functions.
   */
  void *context;
} hbs_boot_options;

/**
 * Bytes in memory, or behind a read function. The library fetches each byte at most once, and
 * needs no buffer for the whole. Give either `bytes` or `read`.
 */
typedef struct {
  /**
   * The number of bytes.
   */
  uint32_t size;
  /**
   * The bytes, if they are in memory.
   */
  const uint8_t *bytes;
  /**
   * Reads any range and returns 0 for success, as the function in `hbs_flash` does.
   */
  int32_t (*read)(void *context, uint32_t offset, uint8_t *bytes, size_t len);
  /**
   * Passed to `read`.
   */
  void *context;
  /**
   * The offset that `read` is given for the first byte.
   */
  uint32_t offset;
} hbs_source;

/**
 * The two Merkle roots on which a verdict rests. One skipped instruction can turn any status into
 * `HBS_OK`. To survive that, also check that `len` is at least `HBS_MIN_ROOT_LEN`, and compare
 * `len` bytes of the roots in your own hardened way. After any failure these checks fail too.
 */
typedef struct {
  /**
   * The root to which the message and the signature lead.
   */
  uint8_t computed[HBS_MAX_ROOT_LEN];
  /**
   * The root that the public key vouches for.
   */
  uint8_t expected[HBS_MAX_ROOT_LEN];
  /**
   * The length of each, or 0 if the verification stopped before it reached them.
   */
  size_t len;
} hbs_roots;

/**
 * An image's verification in progress. Do not copy or move it between `hbs_image_begin` and
 * `hbs_image_finish`. It owns nothing, so you may drop it unfinished.
 */
typedef struct {
  /**
   * For the library alone.
   */
  uint64_t opaque[96];
} hbs_image_stream;

/**
 * A verification in progress. Do not copy or move it between `hbs_verify_begin` and
 * `hbs_verify_finish`. It owns nothing, so you may drop it unfinished.
 */
typedef struct {
  /**
   * For the library alone.
   */
  uint64_t opaque[96];
} hbs_verifier;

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
 * The key is damaged, or its set is not among those that the library was built for, or that the
 * accelerator serves.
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

/**
 * The chip's hash unit or the accelerator failed, which says nothing about the signature.
 */
#define HBS_ERROR_HASH_UNIT 14

/**
 * The image failed the classical signature check, or your `approve` function refused it.
 */
#define HBS_ERROR_VETOED 15

/**
 * The image's vector table is not aligned as `vector_alignment` demands.
 */
#define HBS_ERROR_MISALIGNED 16

/**
 * The image is new, and `hbs_mark_pending` was not called for it.
 */
#define HBS_ERROR_NOT_PENDING 17

/**
 * One of your buffers is too small for this image.
 */
#define HBS_ERROR_BUFFER 18

/**
 * No accelerator of this release answers. Check its address or its wiring, and the bitstream.
 */
#define HBS_ERROR_NO_ACCELERATOR 19

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * You define this and the next two functions for a library built with `HBS_ACCELERATOR=mmio`.
 *
 * Returns the address of the accelerator's registers, or null if there is no accelerator. Nothing
 * else may use them during a call of the library, and that includes a second call.
 */
extern void *hbs_accelerator_registers(void);

/**
 * Writes to `address` where the accelerator's DMA port finds these bytes, and returns 0. Clean
 * a write-back data cache over them first; on a 32-bit Cortex-A or Cortex-R, end with a `dsb`.
 * If the port cannot reach all of them, return any other value: the CPU then sends them.
 */
extern int32_t hbs_accelerator_dma_address(const uint8_t *bytes, size_t len, uint32_t *address);

/**
 * Sleeps until the accelerator's interrupt, for about `cycles` of its clock at most. Returns how
 * many have certainly passed. Arm a timer too: with a dead device, nothing else ends the sleep.
 * To poll, return 0 at once.
 */
extern uint32_t hbs_accelerator_sleep(uint32_t cycles);

/**
 * You define this for a library built with `HBS_ACCELERATOR=spi`. It exchanges one frame of at
 * most 1,030 bytes, in mode 0 and with the most significant bit first, and returns 0 for success.
 *
 * Lower chip select, send the `len` bytes at `frame`, replace each with the byte that came in
 * meanwhile, and raise chip select. Never repeat a frame that failed.
 */
extern int32_t hbs_accelerator_spi_transfer(uint8_t *frame, size_t len);

#if defined(HBS_BARE_METAL)
/**
 * Starts the newest authentic image of two slots, on trial if it is new. Returns only if there is
 * none. Define `HBS_BARE_METAL` to declare it; it exists for 32-bit Arm and RV32.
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
 * As `hbs_boot`, with all that `checks` and `options` offer. It never returns `HBS_OK`: if your
 * `start` returns, the status is `HBS_ERROR_NOTHING_TO_BOOT`.
 *
 * # Safety
 * Each pointer is null or valid, and so is all that it leads to. The slots must be executable at
 * `layout->base`, and no interrupt or DMA transfer may be active once `report` has seen `HBS_OK`.
 */
hbs_status hbs_boot_with(const hbs_checks *checks,
                         const hbs_flash *flash,
                         const hbs_layout *layout,
                         const hbs_boot_options *options);

/**
 * Keeps the image in slot 0 or 1. An application calls this once it knows that it works.
 *
 * # Safety
 * Each pointer is null or valid, and so is all that it leads to.
 */
hbs_status hbs_confirm(const hbs_flash *flash, const hbs_layout *layout, uint32_t slot);

/**
 * Lets a bootloader with `HBS_PENDING_ONLY` start the update in slot 0 or 1. An application calls
 * this once it has written the whole update.
 *
 * # Safety
 * Each pointer is null or valid, and so is all that it leads to.
 */
hbs_status hbs_mark_pending(const hbs_flash *flash, const hbs_layout *layout, uint32_t slot);

/**
 * Writes the hash by which an image names `key` to the `HBS_DIGEST_LEN` bytes at `hash`. It is the
 * hash that `hbs pubkey --format key-hash` prints, and the one to record for measured boot.
 *
 * # Safety
 * Each pointer is null or valid, and so is all that it leads to.
 */
hbs_status hbs_key_hash(const hbs_key *key, uint8_t *hash);

/**
 * Writes the SHA-256 digest of `source` to the `HBS_DIGEST_LEN` bytes at `digest`.
 *
 * # Safety
 * Each pointer is null or valid, and so is all that it leads to.
 */
hbs_status hbs_sha256(const hbs_source *source, uint8_t *digest);

/**
 * You define this and the next two functions for a library built with `HBS_SHA256=unit` or
 * `unit-for-images`. Each returns 0 for success. The library keeps one hash open at a time.
 *
 * Starts a hash, and discards the last one if that is unfinished.
 */
extern int32_t hbs_sha256_unit_start(void);

/**
 * Adds bytes to the hash. They may have any length and alignment.
 */
extern int32_t hbs_sha256_unit_update(const uint8_t *bytes, size_t len);

/**
 * Ends the hash, and writes `HBS_DIGEST_LEN` bytes to `digest`.
 */
extern int32_t hbs_sha256_unit_finish(uint8_t *digest);

/**
 * You define this for a library built with `HBS_SHA256=compression`. It takes `count` blocks of
 * 64 bytes, with any alignment, into the eight words of `state` (FIPS 180-4, 6.2.2). It returns
 * 0 for success.
 */
extern int32_t hbs_sha256_compress(uint32_t *state, const uint8_t *blocks, size_t count);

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

/**
 * As `hbs_image_verify`, with all that `checks` offers.
 *
 * `digest` is null, or the image's SHA-256 digest as you computed it over the header, the body and
 * the protected area. The library then does not read the body. It reads the header and the
 * protected area without hashing them, so you must ensure that they are the bytes that you hashed.
 *
 * # Safety
 * Each pointer is null or valid, and so is all that it leads to.
 */
hbs_status hbs_image_verify_with(const hbs_checks *checks,
                                 hbs_floor floor,
                                 const hbs_flash *flash,
                                 uint32_t offset,
                                 uint32_t size,
                                 const uint8_t *digest,
                                 hbs_image *image);

/**
 * As `hbs_image_verify_with` for a known digest, but fills `roots` for your own hardened
 * comparison. It makes no second check: `checks` must hold only keys or key hashes.
 *
 * # Safety
 * Each pointer is null or valid, and so is all that it leads to.
 */
hbs_status hbs_image_roots(const hbs_checks *checks,
                           hbs_floor floor,
                           const hbs_flash *flash,
                           uint32_t offset,
                           uint32_t size,
                           const uint8_t *digest,
                           hbs_roots *roots);

/**
 * Starts to verify an image that comes in pieces, such as a download. The image's entries are kept
 * in `buffer`, which needs the size of the signatures and about 300 bytes more.
 *
 * # Safety
 * Each pointer is null or valid. Nothing else uses the buffer until the verification ends.
 */
hbs_status hbs_image_begin(hbs_image_stream *stream, uint8_t *buffer, size_t buffer_len);

/**
 * Adds the next piece of the image. Bytes after the image's end are ignored. `HBS_OK` here only
 * means that you may go on. After any failure, `hbs_image_finish` fails too.
 *
 * # Safety
 * `stream` is null or has been through `hbs_image_begin`. `piece` is null or valid for `len` bytes.
 */
hbs_status hbs_image_update(hbs_image_stream *stream, const uint8_t *piece, size_t len);

/**
 * Ends the verification, with the verdict that `hbs_image_verify_with` gives on all the pieces
 * together. On success it fills `image`, unless that is null.
 *
 * # Safety
 * `stream` is null or has been through `hbs_image_begin`. Each other pointer is null or valid, and
 * so is all that it leads to.
 */
hbs_status hbs_image_finish(hbs_image_stream *stream,
                            const hbs_checks *checks,
                            hbs_floor floor,
                            hbs_image *image);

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
 * As `hbs_verify`, for a signature that may stay in external flash. It also fills `roots`, unless
 * that is null. If the source's `read` fails, the status is `HBS_ERROR_FLASH`.
 *
 * # Safety
 * Each pointer is null or valid, and so is all that it leads to.
 */
hbs_status hbs_verify_from(const hbs_key *key,
                           const uint8_t *message,
                           size_t message_len,
                           const hbs_source *signature,
                           hbs_roots *roots);

/**
 * Starts to verify a message that comes in pieces. `HBS_OK` here does not mean that the signature
 * is authentic: only `hbs_verify_finish` says that.
 *
 * # Safety
 * Each pointer is null or valid. The key's bytes, and all that `signature` leads to, stay valid
 * until the verification ends.
 */
hbs_status hbs_verify_begin(hbs_verifier *verifier,
                            const hbs_key *key,
                            const hbs_source *signature);

/**
 * Adds the next piece of the message. After any failure here, `hbs_verify_finish` fails.
 *
 * # Safety
 * `verifier` is null or has been through `hbs_verify_begin`. `piece` is null or valid for `len`
 * bytes.
 */
void hbs_verify_update(hbs_verifier *verifier, const uint8_t *piece, size_t len);

/**
 * Ends the verification. Returns `HBS_OK` only if the signature is the key's for the whole message.
 * It also fills `roots`, unless that is null.
 *
 * # Safety
 * `verifier` is null or has been through `hbs_verify_begin`. `roots` is null or valid.
 */
hbs_status hbs_verify_finish(hbs_verifier *verifier, hbs_roots *roots);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* HBS_H */
