//! The engine and the policy that our own programs are measured with.

#[cfg(for_size)]
pub type Sha256 = hbs_core::Sha256Engine<hbs_core::engine::Compact>;
#[cfg(not(for_size))]
pub type Sha256 = hbs_core::Sha256Engine<hbs_core::engine::Fast>;

/// Declares the policy `Pinned` and the constant `SCHEME`, for the set that xtask names.
#[macro_export]
macro_rules! pinned_set {
    () => {
        hbs_core::policy!(Pinned = [env!("HBS_SET")]);
        const SCHEME: hbs_core::Scheme = $crate::scheme(env!("HBS_SCHEME"));
    };
}
