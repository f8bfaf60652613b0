# make [KEY=first.raw] [OUT=folder], where KEY is from `hbs pubkey --format raw`.
ROOT := ../..
KEY ?= $(ROOT)/target/firmware/keys/first.raw
OUT ?= $(ROOT)/target/firmware/c
SETS ?= LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4
CARGO ?= cargo

TARGET := thumbv7em-none-eabihf
LIBRARY := $(OUT)/$(TARGET)/firmware/libhbs_ffi.a
INCLUDE := $(ROOT)/crates/hbs-ffi/include
CFLAGS := -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -std=c11 -Os -ffreestanding \
	-Wall -Wextra -Wpedantic -Wconversion -Werror -fanalyzer

$(OUT)/bootloader.elf: main.c link.ld $(INCLUDE)/hbs.h $(OUT)/first.inc $(LIBRARY)
	arm-none-eabi-gcc $(CFLAGS) -I$(INCLUDE) -I$(OUT) -nostdlib -Tlink.ld \
		-Wl,--gc-sections,-z,noexecstack -o $@ main.c $(LIBRARY)

$(OUT)/first.inc: $(KEY)
	mkdir -p $(OUT)
	od -An -v -tx1 $< | sed 's/[0-9a-f][0-9a-f]/0x&,/g' > $@

$(LIBRARY): FORCE
	HBS_SETS="$(SETS)" $(CARGO) build -p hbs-ffi --profile firmware --target $(TARGET) --target-dir $(OUT)

.PHONY: FORCE
