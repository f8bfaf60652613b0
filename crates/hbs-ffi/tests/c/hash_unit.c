/*
 * Verifies test vectors on a mock hash unit with one context, for a library built with
 * HBS_SHA256=unit. `cargo xtask test c` gives them on standard input, each as five fields: validity,
 * scheme, key, message and signature. A field is a 32-bit length and that many bytes.
 */

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hbs.h"

#define REQUIRE(condition)                                                             \
    do {                                                                               \
        if (!(condition)) {                                                            \
            fprintf(stderr, "case %u, line %d: %s\n", case_number, __LINE__, #condition); \
            exit(1);                                                                   \
        }                                                                              \
    } while (0)

static unsigned case_number;

/* SHA-256 (FIPS 180-4). */

enum { BLOCK_LEN = 64, LENGTH_FIELD_LEN = 8, ROUNDS = 64, STATE_WORDS = 8 };

static uint32_t round_constants[ROUNDS];
static uint32_t initial_state[STATE_WORDS];

/* The first 32 bits of the fractional part of a square or cube root, found bit by bit. */
static uint32_t root_fraction(uint32_t number, int degree) {
    __extension__ typedef unsigned __int128 wide;
    uint64_t root = 0;
    for (uint64_t bit = UINT64_C(1) << 35; bit != 0; bit >>= 1) {
        const wide guess = root | bit;
        if (guess * guess * (degree == 3 ? guess : 1) <= (wide)number << (32 * degree)) {
            root |= bit;
        }
    }
    return (uint32_t)root;
}

/* Sections 4.2.2 and 5.3.3 define the constants by the roots of the first primes. */
static void derive_constants(void) {
    int found = 0;
    for (uint32_t number = 2; found < ROUNDS; number++) {
        uint32_t divisor = 2;
        while (number % divisor != 0) {
            divisor++;
        }
        if (divisor == number) {
            if (found < STATE_WORDS) {
                initial_state[found] = root_fraction(number, 2);
            }
            round_constants[found++] = root_fraction(number, 3);
        }
    }
}

static uint32_t rotr(uint32_t word, int bits) { return word >> bits | word << (32 - bits); }

/* Section 6.2.2. */
static void compress(uint32_t state[STATE_WORDS], const uint8_t block[BLOCK_LEN]) {
    uint32_t w[ROUNDS] = {0};
    for (int i = 0; i < BLOCK_LEN; i++) {
        w[i / 4] = w[i / 4] << 8 | block[i];
    }
    for (int t = BLOCK_LEN / 4; t < ROUNDS; t++) {
        const uint32_t sigma0 = rotr(w[t - 15], 7) ^ rotr(w[t - 15], 18) ^ w[t - 15] >> 3;
        const uint32_t sigma1 = rotr(w[t - 2], 17) ^ rotr(w[t - 2], 19) ^ w[t - 2] >> 10;
        w[t] = sigma1 + w[t - 7] + sigma0 + w[t - 16];
    }
    enum { A, B, C, D, E, F, G, H };
    uint32_t v[STATE_WORDS];
    memcpy(v, state, sizeof v);
    for (int t = 0; t < ROUNDS; t++) {
        const uint32_t t1 = v[H] + (rotr(v[E], 6) ^ rotr(v[E], 11) ^ rotr(v[E], 25)) +
                            ((v[E] & v[F]) ^ (~v[E] & v[G])) + round_constants[t] + w[t];
        const uint32_t t2 = (rotr(v[A], 2) ^ rotr(v[A], 13) ^ rotr(v[A], 22)) +
                            ((v[A] & v[B]) ^ (v[A] & v[C]) ^ (v[B] & v[C]));
        for (int i = H; i > A; i--) {
            v[i] = v[i - 1];
        }
        v[E] += t1;
        v[A] = t1 + t2;
    }
    for (int i = 0; i < STATE_WORDS; i++) {
        state[i] += v[i];
    }
}

/* The unit. */

static struct {
    bool is_broken;
    bool is_open;
    uint64_t len;
    uint32_t state[STATE_WORDS];
    uint8_t block[BLOCK_LEN];
} unit;

static void push(uint8_t byte) {
    unit.block[unit.len++ % BLOCK_LEN] = byte;
    if (unit.len % BLOCK_LEN == 0) {
        compress(unit.state, unit.block);
    }
}

int32_t hbs_sha256_unit_start(void) {
    unit.is_open = true;
    unit.len = 0;
    memcpy(unit.state, initial_state, sizeof unit.state);
    return 0;
}

int32_t hbs_sha256_unit_update(const uint8_t *bytes, size_t len) {
    REQUIRE(unit.is_open);
    for (size_t i = 0; i < len; i++) {
        push(bytes[i]);
    }
    return 0;
}

int32_t hbs_sha256_unit_finish(uint8_t *digest) {
    REQUIRE(unit.is_open);
    unit.is_open = false;
    const uint64_t bits = unit.len * 8;
    push(0x80);
    while (unit.len % BLOCK_LEN != BLOCK_LEN - LENGTH_FIELD_LEN) {
        push(0);
    }
    for (int shift = 56; shift >= 0; shift -= 8) {
        push((uint8_t)(bits >> shift));
    }
    for (int i = 0; i < HBS_DIGEST_LEN; i++) {
        digest[i] = (uint8_t)(unit.state[i / 4] >> (24 - i % 4 * 8));
    }
    return unit.is_broken ? -1 : 0;
}

/* The cases. */

struct field {
    uint8_t *bytes;
    uint32_t len;
};

enum { VALID, SCHEME, KEY, MESSAGE, SIGNATURE, FIELDS };
enum { PIECE_LEN = 97 };

static bool read_case(struct field fields[FIELDS]) {
    for (int i = 0; i < FIELDS; i++) {
        if (fread(&fields[i].len, sizeof fields[i].len, 1, stdin) != 1) {
            REQUIRE(i == 0);
            return false;
        }
        fields[i].bytes = realloc(fields[i].bytes, fields[i].len + 1);
        REQUIRE(fields[i].bytes != NULL);
        REQUIRE(fread(fields[i].bytes, 1, fields[i].len, stdin) == fields[i].len);
    }
    return true;
}

static int32_t read_field(void *context, uint32_t offset, uint8_t *bytes, size_t len) {
    const struct field *field = context;
    REQUIRE(offset + len <= field->len);
    memcpy(bytes, field->bytes + offset, len);
    return 0;
}

static bool are_equal(const hbs_roots *roots) {
    return roots->len >= HBS_MIN_ROOT_LEN && memcmp(roots->computed, roots->expected, roots->len) == 0;
}

static void check(struct field fields[FIELDS]) {
    const bool is_valid = fields[VALID].bytes[0];
    const hbs_key key = {fields[SCHEME].bytes[0], fields[KEY].bytes, fields[KEY].len};
    const struct field message = fields[MESSAGE];
    const struct field signature = fields[SIGNATURE];
    const hbs_source source = {.size = signature.len, .read = read_field, .context = &fields[SIGNATURE]};

    const hbs_status status = hbs_verify(&key, message.bytes, message.len, signature.bytes, signature.len);
    REQUIRE(is_valid ? status == HBS_OK : status == HBS_ERROR_SIGNATURE || status == HBS_ERROR_KEY);

    hbs_roots roots;
    hbs_verifier verifier;
    (void)hbs_verify_begin(&verifier, &key, &source);
    for (uint32_t done = 0; done < message.len; done += PIECE_LEN) {
        const uint32_t rest = message.len - done;
        hbs_verify_update(&verifier, message.bytes + done, rest < PIECE_LEN ? rest : PIECE_LEN);
    }
    REQUIRE((hbs_verify_finish(&verifier, &roots) == HBS_OK) == is_valid);
    REQUIRE(are_equal(&roots) == is_valid);

    if (is_valid) {
        unit.is_broken = true;
        REQUIRE(hbs_verify_from(&key, message.bytes, message.len, &source, &roots) == HBS_ERROR_HASH_UNIT);
        REQUIRE(!are_equal(&roots));
        unit.is_broken = false;
    }
}

int main(void) {
    derive_constants();
    struct field fields[FIELDS] = {{NULL, 0}};
    for (; read_case(fields); case_number++) {
        check(fields);
    }
    printf("%u\n", case_number);
    return 0;
}
