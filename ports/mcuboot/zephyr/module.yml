name: hbs-mcuboot
build:
  cmake: zephyr
  kconfig: zephyr/Kconfig
