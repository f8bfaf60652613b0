//! Winternitz digits: `coef` and `Cksm` in RFC 8554 (3.1.3 and 4.4), `base_w` in RFC 8391 (2.6).

use crate::TreeParams;

/// Cuts a digest into digits, high bits first, and follows them with those of their checksum.
#[derive(Default)]
pub(crate) struct Digits {
    checksum: u32,
}

impl Digits {
    /// The digit of `chain`. Call it for each chain in turn.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn next(&mut self, params: TreeParams, digest: &[u8], chain: usize) -> u8 {
        let w = usize::from(params.w());
        let top = params.steps();
        let bit = chain * w;
        match digest.get(bit / 8) {
            Some(byte) => {
                let digit = byte >> (8 - w - bit % 8) & top;
                self.checksum += u32::from(top - digit);
                digit
            }
            None => (self.checksum >> ((params.chains() - 1 - chain) * w)) as u8 & top,
        }
    }
}
