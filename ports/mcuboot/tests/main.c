/*
 * Calls the hook on QEMU's mps2-an386, as MCUboot would. xtask puts a list of cases into RAM. For
 * each one, this program prints the hook's answer, the timer's ticks and the bytes of stack.
 */

#include "stand_in.h"

/* One call of the hook. The slot's bytes follow it, and after them the next case. */
struct test_case {
    /* A multiple of 4; or 0, which ends the list. */
    uint32_t slot_size;
    uint32_t image;
    uint32_t slot;
    /* The header's offset in the slot. */
    uint32_t start;
    /* 0 as in serial recovery. */
    uint32_t is_header_loaded;
    /* The stored security counter, or the fuse. */
    uint32_t counter;
};

#define CASES ((const struct test_case *)0x21000000u)
#define UNREADABLE_COUNTER UINT32_MAX

fih_ret FIH_SUCCESS = 0x1111, FIH_FAILURE = 0x2222, FIH_BOOT_HOOK_REGULAR = 0x3333;
int open_calls;
static struct boot_loader_state state;
static uint32_t stored_counter;

fih_ret boot_fih_memequal(const void *a, const void *b, size_t len) {
    FIH_RET(memcmp(a, b, len) == 0 ? FIH_SUCCESS : FIH_FAILURE);
}

#ifdef MCUBOOT_HW_ROLLBACK_PROT
fih_ret boot_nv_security_counter_get(uint32_t image, fih_int *counter) {
    (void)image;
    *counter = stored_counter == UNREADABLE_COUNTER ? 0 : (fih_int)stored_counter;
    FIH_RET(stored_counter == UNREADABLE_COUNTER ? FIH_FAILURE : FIH_SUCCESS);
}
#else
fih_ret hbs_mcuboot_legacy_allowed(int image) {
    (void)image;
    FIH_RET(stored_counter == 0 ? FIH_SUCCESS : FIH_FAILURE);
}
#endif

int flash_area_read(const struct flash_area *area, uint32_t offset, void *bytes, uint32_t len) {
    if (offset > area->size || len > area->size - offset) {
        return -1;
    }
    memcpy(bytes, area->bytes + offset, len);
    return 0;
}

struct boot_loader_state *boot_get_loader_state(void) { return &state; }

uint32_t boot_get_state_secondary_offset(struct boot_loader_state *given,
                                         const struct flash_area *area) {
    return area == given->areas[1] ? given->secondary_offset : 0;
}

/* Opens an area or an entry. */
struct prefix {
    uint16_t tag;
    uint16_t len;
};

enum { PLAIN_AREA_TAG = 0x6907 };

int bootutil_tlv_iter_begin(struct image_tlv_iter *entries, const struct image_header *header,
                            const struct flash_area *area, uint16_t type, bool only_protected) {
    uint32_t body_end = header->ih_hdr_size + header->ih_img_size;
#ifdef MCUBOOT_SWAP_USING_OFFSET
    body_end += entries->start_off;
#endif
    struct prefix plain;
    entries->plain_area = body_end + header->ih_protect_tlv_size;
    if (only_protected || flash_area_read(area, entries->plain_area, &plain, sizeof plain) != 0 ||
        plain.tag != PLAIN_AREA_TAG) {
        return -1;
    }
    entries->area = area;
    entries->wanted = type;
    entries->next = body_end + sizeof plain;
    entries->end = entries->plain_area + plain.len;
    return 0;
}

int bootutil_tlv_iter_next(struct image_tlv_iter *entries, uint32_t *offset, uint16_t *len,
                           uint16_t *type) {
    for (;;) {
        struct prefix entry;
        if (entries->next == entries->plain_area) {
            entries->next += sizeof entry;
        }
        if (entries->next >= entries->end) {
            return 1;
        }
        if (flash_area_read(entries->area, entries->next, &entry, sizeof entry) != 0) {
            return -1;
        }
        *offset = entries->next + sizeof entry;
        *len = entry.len;
        entries->next = *offset + entry.len;
        if (entries->next > entries->end) {
            return -1;
        }
        if (entries->wanted == IMAGE_TLV_ANY || entries->wanted == entry.tag) {
            if (type != NULL) {
                *type = entry.tag;
            }
            return 0;
        }
    }
}

#ifdef STAND_IN_WITHOUT_HOOK
/* The program from which the hook's flash is counted. */
__attribute__((noipa)) fih_ret boot_image_check_hook(int image, int slot) {
    (void)image;
    (void)slot;
    return 0;
}
#endif

/* The board. */

enum { SYS_WRITE0 = 0x04, SYS_EXIT_EXTENDED = 0x20, APPLICATION_EXIT = 0x20026 };
enum { STATUS_DONE = 0, STATUS_CRASHED = 11 };

struct timer {
    uint32_t control;
    uint32_t value;
    uint32_t reload;
};

#define TIMER ((volatile struct timer *)0x40000000u)
#define CPACR (*(volatile uint32_t *)0xe000ed88u)
#define CPACR_FPU_ON (0xfu << 20)
#define STACK_PAINT 0xcdcdcdcdu

/* From link.ld. */
extern uint8_t statics_start[], statics_end[], statics_in_flash[];
extern volatile uint32_t stack_bottom[];

static void semihost(uint32_t operation, const void *argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

_Noreturn static void halt(uint32_t status) {
    const uint32_t reason[] = {APPLICATION_EXIT, status};
    for (;;) {
        semihost(SYS_EXIT_EXTENDED, reason);
    }
}

static void print_number(uint32_t number) {
    char text[sizeof " 4294967295"];
    char *first = &text[sizeof text - 1];
    *first = '\0';
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number != 0);
    *--first = ' ';
    semihost(SYS_WRITE0, first);
}

static const char *answer_name(fih_ret answer) {
    if (open_calls != 0) {
        return "unbalanced";
    }
    if (answer == FIH_BOOT_HOOK_REGULAR) {
        return "regular";
    }
    return answer == FIH_FAILURE ? "failure" : "other";
}

static void run(const struct test_case *test) {
    const struct flash_area area = {(const uint8_t *)(test + 1), test->slot_size};
    state = (struct boot_loader_state){.secondary_offset = test->start};
    state.areas[test->slot] = &area;
    if (test->is_header_loaded) {
        memcpy(&state.headers[test->slot], area.bytes + test->start, sizeof state.headers[0]);
    }
    stored_counter = test->counter;

    volatile uint32_t *stack_top;
    __asm__ volatile("mov %0, sp" : "=r"(stack_top));
    for (volatile uint32_t *word = stack_bottom; word < stack_top; word++) {
        *word = STACK_PAINT;
    }
    TIMER->value = UINT32_MAX;
    fih_ret answer;
    FIH_CALL(boot_image_check_hook, answer, (int)test->image, (int)test->slot);
    const uint32_t ticks = UINT32_MAX - TIMER->value;
    volatile uint32_t *deepest = stack_bottom;
    while (*deepest == STACK_PAINT) {
        deepest++;
    }
    state.areas[test->slot] = NULL;

    semihost(SYS_WRITE0, answer_name(answer));
    print_number(ticks);
    print_number((uint32_t)(stack_top - deepest) * sizeof *deepest);
    semihost(SYS_WRITE0, "\n");
}

_Noreturn void reset(void) {
    CPACR |= CPACR_FPU_ON;
    __asm__ volatile("dsb\n\tisb" ::: "memory");
    memcpy(statics_start, statics_in_flash, (size_t)(statics_end - statics_start));
    TIMER->reload = UINT32_MAX;
    TIMER->control = 1;

    const struct test_case *test = CASES;
    while (test->slot_size != 0) {
        run(test);
        test = (const void *)((const uint8_t *)(test + 1) + test->slot_size);
    }
    halt(STATUS_DONE);
}

_Noreturn static void fault(void) { halt(STATUS_CRASHED); }

/* The linker script puts the stack pointer before these: reset, NMI and HardFault. */
__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {reset, fault, fault};
