if(NOT CONFIG_HBS_MCUBOOT)
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/../hbs_mcuboot.cmake")

separate_arguments(keys UNIX_COMMAND "${CONFIG_HBS_MCUBOOT_KEY_FILES}")
separate_arguments(sets UNIX_COMMAND "${CONFIG_HBS_MCUBOOT_SETS}")
separate_arguments(legacy_images UNIX_COMMAND "${CONFIG_HBS_MCUBOOT_LEGACY_IMAGES}")
set(options "")
if(CONFIG_HBS_MCUBOOT_OPTIMIZE_FOR_SPEED)
  list(APPEND options OPTIMIZE speed)
endif()
if(CONFIG_HBS_MCUBOOT_CLOSING_COUNTER)
  list(APPEND options CLOSING_COUNTER ${CONFIG_HBS_MCUBOOT_CLOSING_COUNTER})
endif()
if(CONFIG_HBS_MCUBOOT_INTERNAL_SLOTS)
  list(APPEND options INTERNAL_SLOTS)
endif()

zephyr_library_named(hbs_mcuboot)
zephyr_library_link_libraries(MCUBOOT_BOOTUTIL)
# The application is MCUboot's boot/zephyr. It may be another copy than Zephyr's mcuboot module.
hbs_mcuboot_add_hook(hbs_mcuboot
  MCUBOOT_DIR "${APPLICATION_SOURCE_DIR}/../.."
  KEYS ${keys}
  SETS ${sets}
  LEGACY_IMAGES ${legacy_images}
  C_FLAGS ${TOOLCHAIN_C_FLAGS}
  ${options}
)
target_link_libraries(hbs_mcuboot_hbs PRIVATE zephyr_interface)
# For a bootloader that defines hbs_mcuboot_legacy_allowed().
zephyr_include_directories(../include ../../../crates/hbs-ffi/include)
