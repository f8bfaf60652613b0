//! The names of parameter sets. The parser is `const`, so that a policy is checked at compile time.

use core::fmt;
use core::str::FromStr;

use super::{Family, HashFn, MAX_HSS_LEVELS, Params, Scheme, TreeParams, XMSS_HASHES};

/// Why a parameter set was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ParamsError {
    /// The text has none of the known forms.
    #[error(
        "not the name of a parameter set; write one like XMSS-SHA2_10_256, XMSSMT-SHA2_20/4_256, \
         LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4 or 10/4,5/8"
    )]
    Syntax,
    /// No LMS set has these numbers.
    #[error(
        "no such LMS set; the height is 5, 10, 15, 20 or 25, W is 1, 2, 4 or 8, and M is 24 or 32"
    )]
    UnknownLms,
    /// No XMSS set has these numbers.
    #[error(
        "no such XMSS set; the height is 10, 16 or 20, or for XMSSMT one of 20/2, 20/4, 40/2, 40/4, \
         40/8, 60/3, 60/6 and 60/12; SHA2 has 192, 256 or 512 bits, SHAKE 256 or 512, and SHAKE256 \
         192 or 256"
    )]
    UnknownXmss,
    /// The parts of a set disagree on the hash.
    #[error("the parts of this set differ in hash or output size; use the same in all of them")]
    MixedHashes,
    /// Too few or too many levels.
    #[error("an HSS key has 1 to 8 levels")]
    Levels,
}

/// `?` for `const fn`.
macro_rules! attempt {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(error) => return Err(error),
        }
    };
}

/// The text that is still to be read.
struct Text<'a>(&'a [u8]);

impl Text<'_> {
    const fn eat(&mut self, word: &str) -> bool {
        match self.0.split_at_checked(word.len()) {
            Some((head, rest)) if head.eq_ignore_ascii_case(word.as_bytes()) => {
                self.0 = rest;
                true
            }
            _ => false,
        }
    }

    /// A number after `prefix`. One too large for a `u16` is in no set, and so is its stand-in.
    const fn number(&mut self, prefix: &str) -> Result<u16, ParamsError> {
        if !self.eat(prefix) || !matches!(self.0, [b'0'..=b'9', ..]) {
            return Err(ParamsError::Syntax);
        }
        let mut value = 0u16;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.0 {
            value = value.saturating_mul(10).saturating_add((*digit - b'0') as u16);
            self.0 = rest;
        }
        Ok(value)
    }

    const fn lms_hash(&mut self, size_prefix: &str) -> Result<(HashFn, u16), ParamsError> {
        let hash = if self.eat("SHA256") {
            HashFn::Sha256
        } else if self.eat("SHAKE256") || self.eat("SHAKE") {
            HashFn::Shake256
        } else {
            return Err(ParamsError::Syntax);
        };
        Ok((hash, attempt!(self.number(size_prefix))))
    }

    const fn lms_tree(&mut self) -> Result<TreeParams, ParamsError> {
        let (hash, n, height, w) = if self.eat("LMS_") {
            let (hash, n) = attempt!(self.lms_hash("_M"));
            let height = attempt!(self.number("_H"));
            if !self.eat("/LMOTS_") {
                return Err(ParamsError::Syntax);
            }
            let (ots_hash, ots_n) = attempt!(self.lms_hash("_N"));
            if ots_hash as u8 != hash as u8 || ots_n != n {
                return Err(ParamsError::MixedHashes);
            }
            (hash, n, height, attempt!(self.number("_W")))
        } else {
            (HashFn::Sha256, 32, attempt!(self.number("")), attempt!(self.number("/")))
        };
        match TreeParams::lms(hash, n as u8, w as u8, height as u8) {
            Some(tree) if n | w | height < 256 => Ok(tree),
            _ => Err(ParamsError::UnknownLms),
        }
    }

    const fn hss(&mut self) -> Result<Params, ParamsError> {
        let mut trees = [attempt!(self.lms_tree()); MAX_HSS_LEVELS];
        let mut levels = 1;
        loop {
            self.0 = self.0.trim_ascii_start();
            if !self.eat(",") {
                return Params::hss(trees.split_at(levels).0);
            }
            if levels == MAX_HSS_LEVELS {
                return Err(ParamsError::Levels);
            }
            self.0 = self.0.trim_ascii_start();
            trees[levels] = attempt!(self.lms_tree());
            levels += 1;
        }
    }

    const fn xmss(&mut self, scheme: Scheme) -> Result<Params, ParamsError> {
        let whole = self.0;
        if !(self.eat("SHA2") || self.eat("SHAKE256") || self.eat("SHAKE")) {
            return Err(ParamsError::Syntax);
        }
        let tag = whole.split_at(whole.len() - self.0.len()).0;
        let height = attempt!(self.number("_"));
        let levels = if matches!(scheme, Scheme::XmssMt) { attempt!(self.number("/")) } else { 1 };
        let bits = attempt!(self.number("_"));
        let mut oid = 1;
        while let Some(set) = Params::from_xmss_oid(scheme, oid) {
            if tag.eq_ignore_ascii_case(xmss_tag(set.tree(0)).as_bytes())
                && set.total_height() == height as u32
                && set.levels() == levels as usize
                && 8 * set.tree(0).n() == bits as usize
            {
                return Ok(set);
            }
            oid += 1;
        }
        Err(ParamsError::UnknownXmss)
    }
}

const fn xmss_tag(tree: TreeParams) -> &'static str {
    let mut rows = XMSS_HASHES.as_slice();
    while let [(tag, hash, n), rest @ ..] = rows {
        if *hash as u8 == tree.hash as u8 && *n == tree.n {
            return tag;
        }
        rows = rest;
    }
    ""
}

impl Params {
    /// Reads a standard name in any letter case, or the short `10/4,5/8` (height and W of each
    /// SHA-256 level, top first). LMS names give the HSS form; see [`Params::bare`].
    pub const fn parse(name: &str) -> Result<Self, ParamsError> {
        let mut text = Text(name.as_bytes().trim_ascii());
        let params = if text.eat("XMSSMT-") {
            attempt!(text.xmss(Scheme::XmssMt))
        } else if text.eat("XMSS-") {
            attempt!(text.xmss(Scheme::Xmss))
        } else {
            attempt!(text.hss())
        };
        if text.0.is_empty() { Ok(params) } else { Err(ParamsError::Syntax) }
    }

    /// [`Params::parse`] for constants.
    ///
    /// # Panics
    /// If there is no such set; in a constant, that fails the build.
    pub const fn named(name: &str) -> Self {
        match Self::parse(name) {
            Ok(params) => params,
            Err(_) => panic!("not the name of a standard LMS, HSS, XMSS or XMSS^MT parameter set"),
        }
    }
}

impl FromStr for Params {
    type Err = ParamsError;

    fn from_str(name: &str) -> Result<Self, ParamsError> {
        Self::parse(name)
    }
}

/// What stands for a tree's hash in its name.
struct Tag(TreeParams);

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        #[cfg(feature = "experimental")]
        if !self.0.is_standard() {
            return super::research::write_tag(self.0, f);
        }
        f.write_str(match (self.0.family, self.0.hash) {
            (Family::Lms, HashFn::Sha256) => "SHA256",
            (Family::Lms, _) => "SHAKE",
            (Family::Xmss, _) => xmss_tag(self.0),
        })
    }
}

impl fmt::Display for TreeParams {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { n, w, height, .. } = *self;
        let tag = Tag(*self);
        match self.family {
            Family::Lms => write!(f, "LMS_{tag}_M{n}_H{height}/LMOTS_{tag}_N{n}_W{w}"),
            Family::Xmss => write!(f, "XMSS-{tag}_{height}_{}", 8 * self.n()),
        }
    }
}

impl fmt::Display for Params {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let top = self.tree(0);
        if self.scheme == Scheme::XmssMt {
            let tag = Tag(top);
            let height = self.total_height();
            return write!(f, "XMSSMT-{tag}_{height}/{}_{}", self.levels, 8 * top.n());
        }
        write!(f, "{top}")?;
        (1..self.levels()).try_for_each(|level| write!(f, ",{}", self.tree(level)))
    }
}

impl fmt::Debug for Params {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {self}", self.scheme)
    }
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Lms => "LMS",
            Self::Hss => "HSS",
            Self::Xmss => "XMSS",
            Self::XmssMt => "XMSS^MT",
        })
    }
}
