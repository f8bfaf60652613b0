//! Slicing that cannot panic. Callers pass ranges that fit; these clamp instead of checking, so a
//! verifier links without a panic handler even where the compiler cannot prove the fit.

/// `len` bytes from `at` on.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn part(bytes: &[u8], at: usize, len: usize) -> &[u8] {
    let rest = bytes.get(at..).unwrap_or(&[]);
    rest.get(..len).unwrap_or(rest)
}

/// `len` bytes from `at` on.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn part_mut<T>(bytes: &mut [T], at: usize, len: usize) -> &mut [T] {
    let rest = bytes.get_mut(at..).unwrap_or(&mut []);
    let len = len.min(rest.len());
    rest.get_mut(..len).unwrap_or(&mut [])
}

/// Copies as many bytes as both hold.
#[inline]
pub(crate) fn copy(to: &mut [u8], from: &[u8]) {
    for (to, from) in to.iter_mut().zip(from) {
        *to = *from;
    }
}

/// Copies `len` bytes from `from` to `to`, which is the same place or at least `len` bytes before it.
#[inline]
pub(crate) fn copy_down(bytes: &mut [u8], from: usize, to: usize, len: usize) {
    if let Some((before, rest)) = bytes.split_at_mut_checked(from) {
        copy(part_mut(before, to, len), rest);
    }
}

/// Whether two strings are equal, in a time that depends on their length alone.
#[inline]
pub(crate) fn same(a: &[u8], b: &[u8]) -> bool {
    let difference = a.iter().zip(b).fold(0, |bits, (a, b)| bits | u32::from(a ^ b));
    // The compiler must now compute the whole value, so it cannot stop at the first difference.
    zeroize::optimization_barrier(&difference);
    a.len() == b.len() && difference == 0
}

/// The big-endian word at `at`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}
