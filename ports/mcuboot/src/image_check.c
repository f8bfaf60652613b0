/*
 * MCUboot's image-check hook. It demands a hash-based signature, and then lets MCUboot make all of
 * its own checks.
 *
 * The hook uses MCUboot's copy of the header and MCUboot's iterator, so the two cannot disagree on
 * where an image's entries lie.
 */

#include "build_checks.h"

#include "bootutil/boot_hooks.h"
#include "bootutil/image.h"
#include "bootutil_priv.h"
#include "hbs_mcuboot.h"

#ifdef HBS_MCUBOOT_CLOSING_COUNTER
#include "bootutil/security_cnt.h"
#endif

/* The image that MCUboot is about to check. */
struct image {
    const struct flash_area *area;
    /* The header's offset in the area. Only swap using offset has one that is not 0. */
    uint32_t start;
    struct image_header header;
};

static bool find_image(int slot, struct image *image) {
    struct boot_loader_state *state = boot_get_loader_state();
    image->area = BOOT_IMG_AREA(state, slot);
    if (image->area == NULL) {
        return false;
    }
#ifdef MCUBOOT_SWAP_USING_OFFSET
    image->start = boot_get_state_secondary_offset(state, image->area);
#else
    image->start = 0;
#endif
    image->header = *boot_img_hdr(state, (size_t)slot);
    if (image->header.ih_magic == IMAGE_MAGIC) {
        return true;
    }
    /* Serial recovery lists the slots without loading their headers into the state. */
    return flash_area_read(image->area, image->start, &image->header, sizeof image->header) == 0;
}

static bool begin_entries(const struct image *image, uint16_t type, struct image_tlv_iter *entries) {
#ifdef MCUBOOT_SWAP_USING_OFFSET
    entries->start_off = image->start;
#endif
    return bootutil_tlv_iter_begin(entries, &image->header, image->area, type, false) == 0;
}

static int32_t read_area(void *area, uint32_t offset, uint8_t *bytes, size_t len) {
    return flash_area_read(area, offset, bytes, len);
}

static hbs_source part_of(const struct image *image, uint32_t offset, uint32_t size) {
    /* The cast drops `const` only for the trip through the library: read_area() does not write. */
    void *area = (void *)(uintptr_t)image->area;
    return (hbs_source){.size = size, .read = read_area, .context = area, .offset = offset};
}

#ifdef HBS_MCUBOOT_STATED_DIGEST

/* Takes the digest from the image's SHA-256 entry, which MCUboot checks after the hook. */
static bool get_digest(const struct image *image, uint8_t digest[HBS_DIGEST_LEN]) {
    struct image_tlv_iter entries;
    uint32_t offset;
    uint16_t len;
    return begin_entries(image, IMAGE_TLV_SHA256, &entries) &&
           bootutil_tlv_iter_next(&entries, &offset, &len, NULL) == 0 && len == HBS_DIGEST_LEN &&
           flash_area_read(image->area, offset, digest, HBS_DIGEST_LEN) == 0;
}

#else

/* Hashes the header, the body and the protected area. This MCUboot ignores a SHA-256 entry. */
static bool get_digest(const struct image *image, uint8_t digest[HBS_DIGEST_LEN]) {
    const struct image_header *header = &image->header;
    const uint32_t around_body = (uint32_t)header->ih_hdr_size + header->ih_protect_tlv_size;
    if (header->ih_img_size > UINT32_MAX - around_body) {
        return false;
    }
    const hbs_source hashed = part_of(image, image->start, around_body + header->ih_img_size);
    return hbs_sha256(&hashed, digest) == HBS_OK;
}

#endif

/* Returns the trusted key with this hash, or NULL. */
static const hbs_key *find_key(const uint8_t key_hash[HBS_DIGEST_LEN]) {
    for (size_t index = 0; index < hbs_mcuboot_key_count; index++) {
        uint8_t trusted_hash[HBS_DIGEST_LEN];
        if (hbs_key_hash(&hbs_mcuboot_keys[index], trusted_hash) == HBS_OK &&
            memcmp(trusted_hash, key_hash, HBS_DIGEST_LEN) == 0) {
            return &hbs_mcuboot_keys[index];
        }
    }
    return NULL;
}

/*
 * Finds the first entry that names a trusted key. The signature is the next entry, whatever its
 * type: the key alone decides how it is verified.
 */
static const hbs_key *find_signature(const struct image *image, hbs_source *signature) {
    struct image_tlv_iter entries;
    if (!begin_entries(image, IMAGE_TLV_ANY, &entries)) {
        return NULL;
    }
    const hbs_key *key = NULL;
    uint32_t offset;
    uint16_t len;
    uint16_t type;
    while (bootutil_tlv_iter_next(&entries, &offset, &len, &type) == 0) {
        if (key != NULL) {
            *signature = part_of(image, offset, len);
            return key;
        }
        uint8_t key_hash[HBS_DIGEST_LEN];
        if (type == IMAGE_TLV_KEYHASH && len == sizeof key_hash &&
            flash_area_read(image->area, offset, key_hash, sizeof key_hash) == 0) {
            key = find_key(key_hash);
        }
    }
    return NULL;
}

/* An image holds the signature of a one-level HSS key as bare LMS, without the count of levels. */
static hbs_key image_form(const hbs_key *key) {
    static const uint8_t one_level[] = {0, 0, 0, 1};
    if (key->scheme == HBS_SCHEME_HSS && key->len > sizeof one_level &&
        memcmp(key->bytes, one_level, sizeof one_level) == 0) {
        return (hbs_key){HBS_SCHEME_LMS, key->bytes + sizeof one_level, key->len - sizeof one_level};
    }
    return *key;
}

static fih_ret check_signature(const struct image *image, const uint8_t digest[HBS_DIGEST_LEN]) {
    FIH_DECLARE(verdict, FIH_FAILURE);
    hbs_source signature;
    const hbs_key *trusted = find_signature(image, &signature);
    if (trusted == NULL) {
        FIH_RET(verdict);
    }
    const hbs_key key = image_form(trusted);

    /* If a glitch skips the call, the roots that an earlier call left on the stack must not pass. */
    hbs_roots roots;
    roots.len = 0;
    const hbs_status status = hbs_verify_from(&key, digest, HBS_DIGEST_LEN, &signature, &roots);
    if (status == HBS_OK && roots.len >= HBS_MIN_ROOT_LEN) {
        FIH_CALL(boot_fih_memequal, verdict, roots.computed, roots.expected, roots.len);
    }
    FIH_RET(verdict);
}

#ifdef HBS_MCUBOOT_LEGACY_IMAGES

#ifdef HBS_MCUBOOT_CLOSING_COUNTER
fih_ret hbs_mcuboot_legacy_allowed(int image) {
    FIH_DECLARE(verdict, FIH_FAILURE);
    /* All bits are set, so a skipped read counts as closed. */
    fih_int counter = fih_int_encode(-1);
    FIH_CALL(boot_nv_security_counter_get, verdict, (uint32_t)image, &counter);
    if (FIH_NOT_EQ(verdict, FIH_SUCCESS) ||
        (uint32_t)fih_int_decode(counter) >= HBS_MCUBOOT_CLOSING_COUNTER) {
        FIH_RET(FIH_FAILURE);
    }
    FIH_RET(verdict);
}
#endif

/* Succeeds for a listed image, until the device has closed that way back. */
static fih_ret check_legacy(int image_index, const uint8_t digest[HBS_DIGEST_LEN]) {
    FIH_DECLARE(is_listed, FIH_FAILURE);
    FIH_DECLARE(is_allowed, FIH_FAILURE);
    for (size_t index = 0; index < hbs_mcuboot_legacy_image_count; index++) {
        const hbs_mcuboot_legacy_image *legacy = &hbs_mcuboot_legacy_images[index];
        FIH_CALL(boot_fih_memequal, is_listed, legacy->digest, digest, HBS_DIGEST_LEN);
        if (FIH_EQ(is_listed, FIH_SUCCESS) && legacy->image == image_index) {
            FIH_CALL(hbs_mcuboot_legacy_allowed, is_allowed, image_index);
            break;
        }
    }
    FIH_RET(FIH_EQ(is_listed, FIH_SUCCESS) ? is_allowed : FIH_FAILURE);
}

#endif /* HBS_MCUBOOT_LEGACY_IMAGES */

/* Never returns FIH_SUCCESS, which would make MCUboot skip its own checks. */
fih_ret boot_image_check_hook(int img_index, int slot) {
    FIH_DECLARE(verdict, FIH_FAILURE);
    struct image image;
    /* If a glitch skips get_digest(), the digest of an earlier image must not pass. */
    uint8_t digest[HBS_DIGEST_LEN] = {0};
    if (!find_image(slot, &image) || !get_digest(&image, digest)) {
        FIH_RET(FIH_FAILURE);
    }

    FIH_CALL(check_signature, verdict, &image, digest);
#ifdef HBS_MCUBOOT_LEGACY_IMAGES
    if (FIH_NOT_EQ(verdict, FIH_SUCCESS)) {
        FIH_CALL(check_legacy, verdict, img_index, digest);
    }
#else
    (void)img_index;
#endif
    if (FIH_NOT_EQ(verdict, FIH_SUCCESS)) {
        FIH_RET(FIH_FAILURE);
    }
    FIH_RET(FIH_BOOT_HOOK_REGULAR);
}
