/* Stops a build of MCUboot that would not call the hook, or that the hook cannot protect. */

#ifndef HBS_MCUBOOT_BUILD_CHECKS_H
#define HBS_MCUBOOT_BUILD_CHECKS_H

#include "mcuboot_config/mcuboot_config.h"

#ifndef MCUBOOT_IMAGE_ACCESS_HOOKS
#error "MCUboot would not call the hbs hook: define MCUBOOT_IMAGE_ACCESS_HOOKS"
#endif

#if defined(MCUBOOT_SINGLE_APPLICATION_SLOT) || defined(MCUBOOT_SINGLE_APPLICATION_SLOT_RAM_LOAD)
#error "MCUboot does not call the hbs hook with a single slot: use a mode with two slots"
#endif

#ifdef MCUBOOT_FIRMWARE_LOADER
#error "MCUboot's firmware loader does not call the hbs hook: use swap, overwrite or direct-XIP"
#endif

#ifdef MCUBOOT_RAM_LOAD
#error "The hbs hook cannot protect RAM load: use swap, overwrite or direct-XIP"
#endif

#ifdef MCUBOOT_DECOMPRESS_IMAGES
#error "Decompression drops the hbs signature: turn MCUBOOT_DECOMPRESS_IMAGES off"
#endif

/*
 * In this build MCUboot hashes the image with SHA-256, and refuses it unless every SHA-256 entry
 * holds that digest. Only then may the hook take the digest from such an entry.
 */
#if !defined(MCUBOOT_SHA512) && !defined(MCUBOOT_SIGN_EC384) && !defined(MCUBOOT_SIGN_PURE)
#define HBS_MCUBOOT_STATED_DIGEST
#endif

#if defined(MCUBOOT_ENC_IMAGES) && !defined(HBS_MCUBOOT_STATED_DIGEST)
#error "The hbs hook cannot hash an encrypted image: make MCUboot hash images with SHA-256"
#endif

/*
 * The hook and MCUboot each read the secondary slot, and then MCUboot copies it. Only a check of
 * the primary slot shows that all three saw the same firmware.
 */
#if !defined(MCUBOOT_VALIDATE_PRIMARY_SLOT) && !defined(MCUBOOT_DIRECT_XIP)
#if defined(MCUBOOT_ENC_IMAGES)
#error "With encrypted images, the hbs hook needs MCUBOOT_VALIDATE_PRIMARY_SLOT"
#elif defined(MCUBOOT_SERIAL) || defined(MCUBOOT_USB_DFU)
#error "Recovery can write the primary slot, so the hbs hook needs MCUBOOT_VALIDATE_PRIMARY_SLOT"
#elif !defined(HBS_MCUBOOT_INTERNAL_SLOTS)
#error "Define MCUBOOT_VALIDATE_PRIMARY_SLOT, or HBS_MCUBOOT_INTERNAL_SLOTS if no slot is external"
#endif
#endif

#if defined(HBS_MCUBOOT_CLOSING_COUNTER) && !defined(MCUBOOT_HW_ROLLBACK_PROT)
#error "HBS_MCUBOOT_CLOSING_COUNTER needs the stored security counter of MCUBOOT_HW_ROLLBACK_PROT"
#endif

#endif /* HBS_MCUBOOT_BUILD_CHECKS_H */
