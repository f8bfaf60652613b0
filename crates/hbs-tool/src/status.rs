//! Exit statuses.

use std::fmt;

pub const HELP: &str = "\
Exit status:
  0  done
  1  the answer is no: not authentic, or nothing fits
  2  bad arguments or input, or an I/O failure
  3  the key may not sign: used up, or rolled back
After SIGINT, SIGTERM or SIGHUP the command says what it has done, and ends by that signal.";

/// The question was sound and the answer is no. Anywhere in an error's chain, it makes the status 1.
#[derive(Debug)]
pub struct Rejected(pub String);

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Rejected {}

/// The exit status that an error stands for.
pub fn of(error: &anyhow::Error) -> u8 {
    match error.downcast_ref() {
        Some(hbs_keys::Error::Refused { .. }) => 3,
        Some(hbs_keys::Error::Rejected(_)) => 1,
        _ if error.is::<Rejected>() => 1,
        _ => 2,
    }
}
