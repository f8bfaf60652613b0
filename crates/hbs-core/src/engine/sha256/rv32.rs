//! SHA-256's four mixing functions (FIPS 180-4, 4.1.2) as RV32 assembler macros, in the best form
//! that the target's extensions allow.
//!
//! Each macro leaves its result in `out` and overwrites `spare`.
//!
//! - `hbs_sum which, out, spare, x, to, addend` is Σ0 or Σ1 of `x`. It also adds `addend` to `to`,
//!   in the cycle in which a small core would wait for its shifter.
//! - `hbs_sigma which, out, spare, x` is σ0 or σ1 of `x`.

/// Zknh has an instruction for each function.
#[cfg(target_feature = "zknh")]
macro_rules! mixing_forms {
    () => {
        r".option push
          .option arch, +zknh
          .macro hbs_sum_form which, out, spare, x, to, addend, p, q, r
          sha256sum\which \out, \x
          add \to, \to, \addend
          .endm
          .macro hbs_sigma_form which, out, spare, x, p, q, r
          sha256sig\which \out, \x
          .endm
        "
    };
}

/// Zbb and Zbkb have a rotation.
#[cfg(all(not(target_feature = "zknh"), any(target_feature = "zbb", target_feature = "zbkb")))]
macro_rules! mixing_forms {
    () => {
        r".option push
          .option arch, +zbb
          .macro hbs_sum_form which, out, spare, x, to, addend, p, q, r
          rori \out, \x, \p
          rori \spare, \x, \q
          xor \out, \out, \spare
          rori \spare, \x, \r
          add \to, \to, \addend
          xor \out, \out, \spare
          .endm
          .macro hbs_sigma_form which, out, spare, x, p, q, r
          srli \out, \x, \p
          rori \spare, \x, \q
          xor \out, \out, \spare
          rori \spare, \x, \r
          xor \out, \out, \spare
          .endm
        "
    };
}

/// Without a rotation, `out` gathers the right shifts and `spare` the left shifts. The two take
/// turns, so that no instruction needs the result of the shift just before it.
#[cfg(not(any(target_feature = "zknh", target_feature = "zbb", target_feature = "zbkb")))]
macro_rules! mixing_forms {
    () => {
        r".option push
          .macro hbs_sum_form which, out, spare, x, to, addend, p, q, r
          srli \out, \x, \r - \q
          slli \spare, \x, \q - \p
          xor \out, \out, \x
          xor \spare, \spare, \x
          srli \out, \out, \q - \p
          slli \spare, \spare, \r - \q
          xor \out, \out, \x
          xor \spare, \spare, \x
          srli \out, \out, \p
          slli \spare, \spare, 32 - \r
          add \to, \to, \addend
          xor \out, \out, \spare
          .endm
          .macro hbs_sigma_form which, out, spare, x, p, q, r
          srli \out, \x, \r - \q
          slli \spare, \x, \r - \q
          xor \out, \out, \x
          srli \out, \out, \q - \p
          xor \spare, \spare, \x
          xor \out, \out, \x
          slli \spare, \spare, 32 - \r
          srli \out, \out, \p
          xor \out, \out, \spare
          .endm
        "
    };
}

/// Assembly `$body`, with the macros defined for it.
///
/// Σ rotates by `p`, `q` and `r`. σ shifts by `p`, and rotates by `q` and `r`.
macro_rules! with_mixing {
    ($body:literal) => {
        concat!(
            $crate::engine::sha256::rv32::mixing_forms!(),
            r".macro hbs_sum which, out, spare, x, to, addend
              .if \which == 0
              hbs_sum_form 0, \out, \spare, \x, \to, \addend, 2, 13, 22
              .else
              hbs_sum_form 1, \out, \spare, \x, \to, \addend, 6, 11, 25
              .endif
              .endm
              .macro hbs_sigma which, out, spare, x
              .if \which == 0
              hbs_sigma_form 0, \out, \spare, \x, 3, 7, 18
              .else
              hbs_sigma_form 1, \out, \spare, \x, 10, 17, 19
              .endif
              .endm
            ",
            $body,
            r"
              .purgem hbs_sum
              .purgem hbs_sigma
              .purgem hbs_sum_form
              .purgem hbs_sigma_form
              .option pop"
        )
    };
}

pub(super) use {mixing_forms, with_mixing};
