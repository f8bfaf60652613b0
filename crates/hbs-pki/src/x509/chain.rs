//! Finding a valid path from a certificate to a trusted root.

use super::Certificate;
use super::rules::{self, Purpose, Rule};
use crate::{Error, Result, Time};

/// The most certificates in a path, with its leaf and its root.
pub const MAX_PATH: usize = 8;
/// The most certificates that come with a signature or in a chain, besides the trusted roots.
pub const MAX_CERTIFICATES: usize = 16;
/// The most issuers that are tried for one path. Certificates that share a name could otherwise
/// make the search take exponential time.
const MAX_TRIES: usize = 64;

/// The roots that a verifier trusts, and the time at which it checks.
///
/// A root must keep the [`Rule`]s like any other certificate. Revocation is not checked.
#[derive(Clone, Copy, Debug)]
pub struct Trust<'a> {
    roots: &'a [Certificate],
    at: Time,
}

impl<'a> Trust<'a> {
    /// A root need not be self-signed: trusting an intermediate trusts only what is below it.
    pub fn new(roots: &'a [Certificate], at: Time) -> Self {
        Self { roots, at }
    }

    /// Succeeds if every certificate of `chain`, in any order, has a valid path to a root. Returns
    /// the longest path, with its root last.
    pub fn verify(&self, chain: &'a [Certificate]) -> Result<Vec<&'a Certificate>> {
        let mut longest = Vec::new();
        for certificate in chain {
            let path = self.path(certificate, chain, Purpose::Any)?;
            if path.len() > longest.len() {
                longest = path;
            }
        }
        if longest.is_empty() {
            return Err(Error::Malformed("the chain has no certificate".into()));
        }
        Ok(longest)
    }

    /// A valid path from `start` to a root, through any of `others`.
    pub(crate) fn path(
        &self,
        start: &'a Certificate,
        others: &'a [Certificate],
        purpose: Purpose,
    ) -> Result<Vec<&'a Certificate>> {
        check_count(others.len())?;
        let mut search = Search { trust: *self, others, purpose, path: vec![start], tries: 0 };
        search.complete()?;
        Ok(search.path)
    }
}

pub(crate) fn check_count(certificates: usize) -> Result<()> {
    if certificates > MAX_CERTIFICATES {
        return Err(Error::Limit(format!(
            "there are {certificates} certificates, and the limit is {MAX_CERTIFICATES}"
        )));
    }
    Ok(())
}

/// A depth-first search, since a renewed authority has several certificates of one name.
struct Search<'a> {
    trust: Trust<'a>,
    others: &'a [Certificate],
    purpose: Purpose,
    /// Never empty. Each certificate is signed by the next.
    path: Vec<&'a Certificate>,
    tries: usize,
}

impl Search<'_> {
    /// Extends the path to a root. If that fails, the path is as it was.
    fn complete(&mut self) -> Result<()> {
        let last = self.path[self.path.len() - 1];
        if self.trust.roots.contains(last) {
            if last.is_self_issued() {
                rules::check_signature(last, last)?;
            }
            return rules::check_path(&self.path, self.trust.at, self.purpose);
        }
        if self.path.len() == MAX_PATH {
            return Err(Error::Limit(format!(
                "the chain is longer than the limit of {MAX_PATH} certificates"
            )));
        }

        // What fails above a true issuer says more than the signature of a mere namesake.
        let mut failure_above = None;
        let mut bad_signature = None;
        for issuer in self.trust.roots.iter().chain(self.others) {
            if !last.names_as_issuer(issuer) || self.path.contains(&issuer) {
                continue;
            }
            self.count_try()?;
            if let Err(error) = rules::check_signature(last, issuer) {
                bad_signature.get_or_insert(error);
                continue;
            }
            self.path.push(issuer);
            let Err(error) = self.complete() else { return Ok(()) };
            self.path.pop();
            failure_above.get_or_insert(error);
        }
        Err(failure_above.or(bad_signature).unwrap_or_else(|| no_issuer(last)))
    }

    fn count_try(&mut self) -> Result<()> {
        self.tries += 1;
        if self.tries > MAX_TRIES {
            return Err(Error::Limit(format!(
                "no path was found within the limit of {MAX_TRIES} tries; too many certificates \
                 share a name"
            )));
        }
        Ok(())
    }
}

fn no_issuer(certificate: &Certificate) -> Error {
    if certificate.is_self_issued() {
        return Rule::Names.broken_by(certificate, "is its own issuer, and is no trusted root");
    }
    let how = format_args!(
        "has the issuer \"{}\", which is no trusted root and is not in the chain",
        certificate.issuer()
    );
    Rule::Names.broken_by(certificate, how)
}
