//! Durations, frequencies, sizes and counts: read as people type them, and written for people.

use std::fmt::Display;
use std::str::FromStr;

pub use hbs_emu::measure::grouped;

/// No quantity needs more digits, and these fit a `u128` under any unit.
const MAX_DIGITS: usize = 18;
const PICOS: u128 = 1_000_000_000_000;

/// A number and the unit after it: `digits` × 10^`exponent`.
struct Quantity<'a> {
    digits: u128,
    exponent: i32,
    has_fraction: bool,
    unit: &'a str,
}

impl<'a> Quantity<'a> {
    fn read(text: &'a str) -> Result<Self, &'static str> {
        let text = text.trim();
        let end = text.find(|c: char| !c.is_ascii_digit() && !".,_".contains(c));
        let (number, mut unit) = text.split_at(end.unwrap_or(text.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if let Some((first, rest)) = whole.split_once(',') {
            let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
            if !leads || rest.split(',').any(|group| group.len() != 3) {
                return Err("a comma may only group thousands, and a fraction takes a point");
            }
        }
        let digits = whole.replace([',', '_'], "") + fraction;
        if digits.len() > MAX_DIGITS {
            return Err("it has more than 18 digits");
        }
        let digits = digits.parse().map_err(|_| "it does not start with a positive number")?;
        let mut exponent = -(fraction.len() as i32);
        if let Some(rest) = unit.strip_prefix(['e', 'E']) {
            let end = rest.find(|c: char| !c.is_ascii_digit() && !"+-".contains(c));
            let (power, rest) = rest.split_at(end.unwrap_or(rest.len()));
            if let Ok(power) = power.parse::<i8>() {
                exponent += i32::from(power);
                unit = rest;
            }
        }
        let has_fraction = !fraction.is_empty() && exponent < 0;
        Ok(Self { digits, exponent, has_fraction, unit: unit.trim_start() })
    }

    /// The quantity in a smaller unit, of which its own has `factor`, rounded down.
    fn times(&self, factor: u128) -> Result<u128, &'static str> {
        let power = 10u128.checked_pow(self.exponent.unsigned_abs());
        let value = self.digits.checked_mul(factor).and_then(|value| match self.exponent {
            ..0 => Some(power.map_or(0, |power| value / power)),
            _ => value.checked_mul(power?),
        });
        match value {
            None => Err("it is too large"),
            Some(0) => Err("it is zero, or too small"),
            Some(value) => Ok(value),
        }
    }

    fn times_u64(&self, factor: u128) -> Result<u64, &'static str> {
        self.times(factor)?.try_into().map_err(|_| "it is too large")
    }

    /// A whole number of things, with or without `k`, `M` or `G`.
    fn count(&self, prefix: &str) -> Result<u64, &'static str> {
        match prefix {
            "" if self.has_fraction => Err("a count is a whole number"),
            "" => self.times_u64(1),
            "k" | "K" => self.times_u64(1_000),
            "M" => self.times_u64(1_000_000),
            "G" => self.times_u64(1_000_000_000),
            _ => Err(UNKNOWN),
        }
    }

    fn bytes(&self) -> Result<u64, &'static str> {
        let factor = match (self.unit, &*self.unit.to_ascii_lowercase()) {
            ("", _) => return Err(BARE),
            ("B", _) | (_, "byte" | "bytes") => return self.count(""),
            ("kB", _) => 1_000,
            ("MB", _) => 1_000_000,
            ("GB", _) => 1_000_000_000,
            (_, "kib") => 1 << 10,
            (_, "mib") => 1 << 20,
            (_, "gib") => 1 << 30,
            ("KB", _) | (_, "k" | "m" | "g") => {
                return Err("its unit could count in 1,000s or in 1,024s");
            }
            (_, "b" | "kb" | "mb" | "gb") => return Err("its unit could be bits or bytes"),
            _ => return Err(UNKNOWN),
        };
        self.times_u64(factor)
    }
}

const BARE: &str = "it has no unit";
const UNKNOWN: &str = "its unit is unknown";

/// Reads `text` with `unit`, and adds the examples to a refusal.
fn read<T>(
    text: &str,
    examples: &str,
    unit: impl FnOnce(Quantity) -> Result<T, &'static str>,
) -> Result<T, String> {
    Quantity::read(text).and_then(unit).map_err(|why| format!("{why}; write it like {examples}"))
}

/// A length of time, or a number of clock cycles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Deadline {
    Picoseconds(u128),
    Cycles(u64),
}

impl Deadline {
    /// The whole cycles within it, or as many as a `u64` counts.
    pub fn cycles(self, Hertz(clock): Hertz) -> u64 {
        match self {
            Self::Cycles(cycles) => cycles,
            Self::Picoseconds(time) => {
                (time.saturating_mul(clock.into()) / PICOS).try_into().unwrap_or(u64::MAX)
            }
        }
    }

    /// The whole cycles that cover it.
    pub fn cycles_rounded_up(self, clock: Hertz) -> u64 {
        match self {
            Self::Cycles(cycles) => cycles,
            Self::Picoseconds(time) => Self::Picoseconds(time - 1).cycles(clock).saturating_add(1),
        }
    }
}

impl FromStr for Deadline {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        read(text, "2ms, 100us, 0.5s, 1min or 20k cycles", |quantity| {
            if let Some(prefix) = quantity.unit.trim_end_matches('s').strip_suffix("cycle") {
                return quantity.count(prefix.trim_end()).map(Self::Cycles);
            }
            // The micro sign and the Greek letter look alike.
            let unit = quantity.unit.replace(['µ', 'μ'], "u").to_ascii_lowercase();
            let singular = unit.strip_suffix('s').filter(|word| word.len() > 1);
            let nanos: u128 = match singular.unwrap_or(&unit) {
                "" => return Err(BARE),
                "m" => return Err("`m` could be milliseconds or minutes"),
                "ns" | "nsec" | "nanosecond" => 1,
                "us" | "usec" | "microsecond" => 1_000,
                "ms" | "msec" | "millisecond" => 1_000_000,
                "s" | "sec" | "second" => 1_000_000_000,
                "min" | "minute" => 60_000_000_000,
                "h" | "hr" | "hour" => 3_600_000_000_000,
                "d" | "day" => 86_400_000_000_000,
                _ => return Err(UNKNOWN),
            };
            quantity.times(1_000 * nanos).map(Self::Picoseconds)
        })
    }
}

/// A clock's frequency.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hertz(pub u64);

impl FromStr for Hertz {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        read(text, "100MHz or 12.5 MHz", |quantity| {
            let factor = match &*quantity.unit.to_ascii_lowercase() {
                "" | "k" | "m" | "g" => return Err(BARE),
                "hz" => 1,
                "khz" => 1_000,
                "mhz" => 1_000_000,
                "ghz" => 1_000_000_000,
                _ => return Err(UNKNOWN),
            };
            quantity.times_u64(factor).map(Self)
        })
    }
}

/// A size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bytes(pub u64);

impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        read(text, "256KiB, 1.5MiB, 500kB or 4096B", |quantity| quantity.bytes().map(Self))
    }
}

/// A rate of data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BytesPerSecond(pub u64);

impl FromStr for BytesPerSecond {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        read(text, "12.5MB/s or 40MiB/s", |quantity| match quantity.unit.strip_suffix("/s") {
            Some(unit) => Quantity { unit, ..quantity }.bytes().map(Self),
            None if quantity.unit.is_empty() => Err(BARE),
            None => Err("its unit is not bytes a second"),
        })
    }
}

/// Reads a number of things.
pub fn count(text: &str) -> Result<u64, String> {
    read(text, "8000, 8,000 or 8k", |quantity| quantity.count(quantity.unit))
}

/// Reads a number that may have a fraction.
pub fn amount(text: &str) -> Result<f64, String> {
    read(text, "20, 0.5 or 10k", |quantity| {
        let millionths =
            Quantity { exponent: quantity.exponent + 6, has_fraction: false, ..quantity };
        Ok(millionths.count(millionths.unit)? as f64 / 1e6)
    })
}

/// Three significant digits, or the whole part, without trailing zeros.
pub fn rounded(value: f64) -> String {
    let decimals = [99.95, 9.995].iter().filter(|&&bound| value < bound).count();
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').into() }
}

/// `value` in the largest unit of which it has at least one; `units` go from small to large.
fn scaled(value: f64, units: &[(f64, impl Display)]) -> String {
    let (size, name) = units.iter().rfind(|(size, _)| value >= 0.9995 * size).unwrap_or(&units[0]);
    format!("{} {name}", rounded(value / size)).trim_end().into()
}

pub fn seconds(seconds: f64) -> String {
    let units = [(1e-9, "ns"), (1e-6, "µs"), (1e-3, "ms"), (1.0, "s"), (60.0, "min")];
    scaled(seconds, &[&units[..], &[(3_600.0, "h"), (86_400.0, "d")]].concat())
}

pub fn hertz(hertz: f64) -> String {
    scaled(hertz, &[(1.0, "Hz"), (1e3, "kHz"), (1e6, "MHz"), (1e9, "GHz")])
}

pub fn bytes_per_second(rate: f64) -> String {
    scaled(rate, &[(1.0, "B/s"), (1e3, "kB/s"), (1e6, "MB/s"), (1e9, "GB/s")])
}

/// `1234567` as `1.23 M`.
pub fn about(count: f64) -> String {
    scaled(count, &[(1.0, ""), (1e3, "k"), (1e6, "M"), (1e9, "G"), (1e12, "T")])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn quantities_are_read_as_typed() {
        let cycles = |text: &str| text.parse::<Deadline>().unwrap().cycles(Hertz(100_000_000));
        for text in
            ["2ms", "2 ms", "0.002s", ".002 sec", "2e-3s", "2,000us", "2MS", "2 milliseconds"]
        {
            assert_eq!(cycles(text), 200_000, "{text}");
        }
        for text in ["100µs", "100μs", "100\u{a0}us", "0.1ms", "10k cycles", "10_000cycles"] {
            assert_eq!(cycles(text), 10_000, "{text}");
        }
        assert_eq!(["0.29ms", "19ns", "2 mins"].map(cycles), [29_000, 1, 12_000_000_000]);
        for text in ["100MHz", "100 mhz", "0.1GHz", "100,000 kHz", "1e8Hz"] {
            assert_eq!(text.parse(), Ok(Hertz(100_000_000)), "{text}");
        }
        for text in ["256KiB", "256 kib", "0.25MiB", "262144B", "262,144 bytes", "262.144kB"] {
            assert_eq!(text.parse(), Ok(Bytes(262_144)), "{text}");
        }
        for text in ["12.5MB/s", "12.5 MB/s", "12,500kB/s"] {
            assert_eq!(text.parse(), Ok(BytesPerSecond(12_500_000)), "{text}");
        }
        let covering =
            |text: &str| text.parse::<Deadline>().unwrap().cycles_rounded_up(Hertz(100_000_000));
        assert_eq!(["1ns", "20ns", "21ns", "3 cycles"].map(covering), [1, 2, 3, 3]);
        for text in ["8k", "8K", "8 k", "8000", "8,000", "8_000", "0.008M", "8e3"] {
            assert_eq!(count(text), Ok(8_000), "{text}");
        }
        assert_eq!(["0.5", "20", "1.5k"].map(amount), [Ok(0.5), Ok(20.0), Ok(1_500.0)]);
    }

    #[test]
    fn what_is_bare_or_ambiguous_is_refused_with_an_example() {
        fn refused<T: std::fmt::Debug>(
            read: fn(&str) -> Result<T, String>,
            cases: &[(&str, &str)],
        ) {
            for (text, why) in cases {
                let error = read(text).unwrap_err();
                assert!(
                    error.contains(why) && error.contains("; write it like "),
                    "{text}: {error}"
                );
            }
        }
        refused(
            Deadline::from_str,
            &[
                ("2", "no unit"),
                ("2m", "milliseconds or minutes"),
                ("1,5ms", "comma"),
                ("0,500ms", "comma"),
                ("-2ms", "positive number"),
                ("1.2.3ms", "positive number"),
                ("", "positive number"),
                ("0ms", "zero"),
                ("2MHz", "unknown"),
                ("1m30s", "unknown"),
                ("1.5 cycles", "whole number"),
                ("1e99s", "too large"),
                ("1234567890123456789s", "18 digits"),
            ],
        );
        refused(Hertz::from_str, &[("100", "no unit"), ("100M", "no unit"), ("0.5Hz", "small")]);
        refused(
            Bytes::from_str,
            &[("256", "no unit"), ("256k", "1,024"), ("256KB", "1,024"), ("2Mb", "bits")],
        );
        refused(
            BytesPerSecond::from_str,
            &[("50", "no unit"), ("50MB", "a second"), ("50Mb/s", "bits")],
        );
        refused(count, &[("8.000", "whole number"), ("8m", "unknown"), ("8 000", "unknown")]);
    }

    #[test]
    fn quantities_are_written_with_three_digits() {
        let times = [0.002, 0.000_999_9, 1.234_5e-4, 90.0].map(seconds);
        assert_eq!(times, ["2 ms", "1 ms", "123 µs", "1.5 min"]);
        assert_eq!(hertz(12.5e6), "12.5 MHz");
        assert_eq!([about(100.0), about(1_234_567.0)], ["100", "1.23 M"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_is_read_or_refused(text in "[0-9.,_]{0,22}(e-?[0-9]{1,3})? ?(d|GiB|MB/s|GHz|G|\\PC{0,3})") {
            let cycles = text.parse::<Deadline>().map(|time| time.cycles(Hertz(u64::MAX)));
            let read = [cycles, text.parse().map(|Hertz(n)| n), text.parse().map(|Bytes(n)| n), text.parse().map(|BytesPerSecond(n)| n), count(&text)];
            prop_assert!(!read.contains(&Ok(0)) && read.iter().flatten().count() <= 1);
        }
    }
}
