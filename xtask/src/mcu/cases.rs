//! The signatures that the firmware verifies.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use hbs_core::{HashFn, Params, TreeParams};
use serde::Deserialize;

/// In the order of their numbers in the firmware's input.
const SCHEMES: [&str; 4] = ["lms", "hss", "xmss", "xmssmt"];

/// One line of a file of cases.
#[derive(Clone, Deserialize)]
pub struct Case {
    pub id: String,
    pub scheme: String,
    params: String,
    pub public_key: String,
    pub message: String,
    pub signature: String,
    #[serde(default = "yes")]
    pub valid: bool,
}

fn yes() -> bool {
    true
}

pub fn load(path: &Path) -> Result<Vec<Case>> {
    let text = fs::read_to_string(path).with_context(|| format!("reading {}", path.display()))?;
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    lines
        .filter(|(line, _)| !line.trim().is_empty())
        .map(|(line, number)| {
            serde_json::from_str(line).with_context(|| format!("{}, line {number}", path.display()))
        })
        .collect()
}

impl Case {
    /// A valid case for a program that is built for its set.
    pub fn new(key: &[u8], message: &[u8], signature: &[u8]) -> Self {
        let [public_key, message, signature] = [key, message, signature].map(hex::encode);
        Self { id: "its case".into(), public_key, message, signature, ..Self::ecdsa() }
    }

    /// The P-256 example of RFC 6979, A.2.5.
    pub fn ecdsa() -> Self {
        Self {
            id: "ecdsa-p256".into(),
            scheme: SCHEMES[0].into(),
            params: String::new(),
            public_key: "0460fed4ba255a9d31c961eb74c6356d68c049b8923b61fa6ce669622e60f29fb6\
                         7903fe1008b8bc99a41ae9e95628bc64f2f1b20c2d7e9f5177a3c294d4462299"
                .into(),
            message: hex::encode("sample"),
            signature: "efd48b2aacb6a8fd1140dd9cd45e81d69d2c877b56aaf991c34d0ea84eaf3716\
                        f7cb1c942d657c41d436c7a1b6e29f65f3e900dbb9aff4064dc4ab2f843acda8"
                .into(),
            valid: true,
        }
    }

    /// The set, which a case may also write as `L=1 LMS_… LMOTS_…`.
    pub fn params(&self) -> Result<Params> {
        let words = self.params.split_whitespace().filter(|word| !word.starts_with("L="));
        let name = words.collect::<Vec<_>>().join(" ").replace(" LMOTS", "/LMOTS");
        name.replace(", ", ",")
            .replace(' ', ",")
            .parse()
            .with_context(|| format!("case {}", self.id))
    }

    /// The variables that limit a verifier's build to this case's set: ours, and those of hbs-lms.
    pub fn build_variables(&self) -> Result<Vec<(&'static str, String)>> {
        let set = self.params()?;
        let each_level = |field: fn(TreeParams) -> u8| {
            let values = (0..set.levels()).map(|level| field(set.tree(level)).to_string());
            values.collect::<Vec<_>>().join(", ")
        };
        Ok(vec![
            ("HBS_SCHEME", self.scheme.clone()),
            ("HBS_SET", set.to_string()),
            ("HBS_LMS_MAX_ALLOWED_HSS_LEVELS", set.levels().to_string()),
            ("HBS_LMS_TREE_HEIGHTS", each_level(TreeParams::height)),
            ("HBS_LMS_WINTERNITZ_PARAMETERS", each_level(TreeParams::w)),
        ])
    }

    /// Whether the case is for a standard set on this hash function.
    pub fn uses(&self, hash: HashFn) -> bool {
        self.params().is_ok_and(|set| set.tree(0).hash() == hash)
    }

    /// The same case with one bit of its signature changed.
    pub fn altered(&self) -> Result<Self> {
        let mut signature = hex::decode(&self.signature)?;
        let middle = signature.len() / 2;
        *signature.get_mut(middle).context("the signature is empty")? ^= 1;
        let id = format!("{}, altered", self.id);
        Ok(Self { id, signature: hex::encode(signature), valid: false, ..self.clone() })
    }
}

/// The firmware's input; `benches/mcu/src/lib.rs` gives the layout.
pub fn encode(cases: &[Case]) -> Result<Vec<u8>> {
    let word = |number: usize| (number as u32).to_le_bytes();
    let mut input = word(cases.len()).to_vec();
    for case in cases {
        let scheme = SCHEMES.iter().position(|&name| name == case.scheme);
        input.extend(word(scheme.with_context(|| format!("{}: use one of {SCHEMES:?}", case.id))?));
        let fields = [&case.public_key, &case.message, &case.signature];
        input.extend(fields.iter().flat_map(|field| word(field.len() / 2)));
        for field in fields {
            input.extend(hex::decode(field).with_context(|| format!("case {}", case.id))?);
            input.resize(input.len().next_multiple_of(4), 0);
        }
    }
    anyhow::ensure!(input.len() <= 3 << 20, "the cases exceed the 3 MiB of RAM that hold them");
    Ok(input)
}
