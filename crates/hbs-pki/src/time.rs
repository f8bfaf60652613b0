//! Moments in UTC, to the second.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use der::DateTime;

use crate::{Error, Result};

const SECONDS_PER_DAY: u64 = 24 * 60 * 60;

/// A moment from 1970 to 9999. It is written as in RFC 3339: `2031-05-17T09:30:00Z`.
///
/// It is also read with an offset such as `+02:00` in place of `Z`, and from a date alone, which
/// means the start of that day in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub(crate) DateTime);

impl Time {
    /// What the system's clock shows.
    pub fn now() -> Result<Self> {
        let now = DateTime::from_system_time(SystemTime::now());
        now.map(Self).map_err(|_| Error::System("the system's clock is wrong; set it".into()))
    }

    /// The same time of day, `days` later.
    pub fn plus_days(self, days: u32) -> Result<Self> {
        let later = self.0.unix_duration() + Duration::from_secs(u64::from(days) * SECONDS_PER_DAY);
        DateTime::from_unix_duration(later).map(Self).map_err(|_| {
            Error::Request(format!("{days} days after {self} is past the year 9999; give fewer"))
        })
    }
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(&text.trim().to_ascii_uppercase()).map(Self).ok_or_else(|| {
            Error::Malformed(
                "it is no time from 1970 to 9999; write 2031-05-17, 2031-05-17T09:30:00Z or \
                 2031-05-17T11:30:00+02:00"
                    .into(),
            )
        })
    }
}

fn parse(text: &str) -> Option<DateTime> {
    let (date, rest) = text.split_once(['T', ' ']).unwrap_or((text, "00:00:00Z"));
    let (clock, zone) = rest.split_at(rest.find(['Z', '+', '-'])?);
    let whole_seconds = match clock.split_once('.') {
        Some((whole, fraction)) if fraction.bytes().all(|digit| digit.is_ascii_digit()) => whole,
        _ => clock,
    };
    let local = DateTime::from_str(&format!("{date}T{whole_seconds}Z")).ok()?.unix_duration();
    let offset = |hours_and_minutes| {
        let after_epoch = DateTime::from_str(&format!("1970-01-01T{hours_and_minutes}:00Z"));
        after_epoch.ok().map(|time| time.unix_duration())
    };
    let utc = match zone.split_at(1) {
        ("Z", "") => local,
        ("+", east) => local.checked_sub(offset(east)?)?,
        ("-", west) => local + offset(west)?,
        _ => return None,
    };
    DateTime::from_unix_duration(utc).ok()
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
