//! The instruction sets, and all of the crate's `unsafe`.
//!
//! A vector type's methods are sound only on a CPU that has its instructions. The types are private
//! to the crate, and there are two ways to code that uses them: `Backend::detect` and
//! `twin_compression`. Each asks the CPU first.
#![allow(unsafe_code)]

#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
pub mod arm;
#[cfg(target_arch = "x86_64")]
pub mod x86;

/// Declares a vector type. One list of CPU features serves both detection and compilation.
macro_rules! vector {
    ($name:ident($register:ty) if $detect:ident: $($feature:tt),+) => {
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name($register);

        // SAFETY: each use of this macro names an integer vector, in which all zeros are valid, and
        // `repr(transparent)` adds nothing to it.
        unsafe impl bytemuck::Zeroable for $name {}
        // SAFETY: such a vector has no padding, and every bit pattern is valid in it.
        unsafe impl bytemuck::Pod for $name {}

        impl $crate::lanes::Vector for $name {
            fn detected() -> bool {
                $(std::arch::$detect!($feature))&&+
            }

            #[inline(always)]
            fn outlined<T>(body: impl FnOnce() -> T) -> T {
                #[inline(never)]
                $(#[target_feature(enable = $feature)])+
                fn with_features<T>(body: impl FnOnce() -> T) -> T {
                    body()
                }
                // SAFETY: `Backend::detect` and `twin_compression` hand out the callers of this only
                // after `detected` has found these features.
                unsafe { with_features(body) }
            }
        }
    };
}
use vector;

/// Methods whose bodies are register-to-register intrinsics.
macro_rules! intrinsics {
    ($(fn $name:ident $(<const $constant:ident: i32>)? ($($parameters:tt)*) -> $output:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name $(<const $constant: i32>)? ($($parameters)*) -> $output {
            // SAFETY: each body uses only intrinsics that take no pointer and that need no more
            // than the type's features, which its caller has detected.
            unsafe { $body }
        }
    )*};
}
use intrinsics;
