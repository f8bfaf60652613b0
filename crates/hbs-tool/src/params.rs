//! `hbs params`: lists and compares the parameter sets, and recommends one.

use anyhow::Result;
use hbs_core::sign::Traversal;
use hbs_core::{Family, HashFn, Params, Scheme};
use hbs_sizing::Work;
use serde_json::{Value, json};

use crate::output::Output;
use crate::status::Rejected;
use crate::units::{self, about, grouped};

/// A key should outlast its service this many times: crashes, tests and splits spend indices too.
const MARGIN: u64 = 2;
/// A taller tree takes a desktop many minutes to make, so two levels are better where they may be.
const TALLEST_QUICK: u8 = 20;
/// HSS keys for more signatures than one quick tree has, as each level's height.
const TALL_HSS: [&[u8]; 5] = [&[15, 10], &[15, 15], &[20, 15], &[20, 20], &[20, 20, 20]];

/// Among sets of one capacity, those whose trees are no taller than this are the quickest to make.
const TALLEST_INSTANT: u8 = 15;
/// The table gives a larger capacity as a power of two.
const TALLEST_SPELLED_OUT: u32 = 25;
const DAYS_PER_YEAR: f64 = 365.25;

const EXAMPLES: &str = "\
Examples:
  hbs params --scheme lms --hash sha256
  hbs params 10/4 10/8 15/4,10/4 XMSS-SHA2_10_256
  hbs params --signatures-per-day 20 --years 15";

const LEGEND: &str = "\
Sizes are in bytes. Work is in hash compressions or permutations: the worst case for signing, and
the average for verifying. The last two columns say whether the standard approves the set.
SP 800-208 also demands that the signer runs inside a validated hardware module.";

#[derive(Clone, Copy, clap::ValueEnum)]
enum SchemeArg {
    /// LMS; a recommendation may also be HSS with several levels
    #[value(alias = "hss")]
    Lms,
    /// XMSS and XMSS^MT
    #[value(alias = "xmssmt")]
    Xmss,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum HashArg {
    Sha256,
    Sha512,
    Shake128,
    Shake256,
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Sets to compare, or to choose among [default: every standard set]
    #[arg(value_name = "SPEC")]
    sets: Vec<Params>,
    /// Only this scheme's sets
    #[arg(long, ignore_case = true)]
    scheme: Option<SchemeArg>,
    /// Only this hash's sets
    #[arg(long, ignore_case = true)]
    hash: Option<HashArg>,
    /// Only the sets that CNSA 2.0 allows
    #[arg(long)]
    cnsa: bool,
    /// The parameter k of BDS tree traversal, 2 to 8. A larger k signs faster and takes more memory
    #[arg(long, value_name = "K", default_value_t = 2)]
    #[arg(value_parser = clap::value_parser!(u8).range(2..=8), hide_possible_values = true)]
    bds_k: u8,
    /// Recommend a set for this many signatures a day, such as 0.5, 20 or 10k
    #[arg(long, value_name = "N", requires = "years", value_parser = units::amount)]
    signatures_per_day: Option<f64>,
    /// The years for which the key is to sign
    #[arg(long, value_name = "N", requires = "signatures_per_day", value_parser = units::amount)]
    years: Option<f64>,
}

fn in_sp_800_208(set: &Params) -> bool {
    let tree = set.tree(0);
    matches!(tree.hash(), HashFn::Sha256 | HashFn::Shake256) && tree.n() <= 32
}

fn in_cnsa(set: &Params) -> bool {
    in_sp_800_208(set) && set.levels() == 1
}

fn tallest(set: &Params) -> u8 {
    (0..set.levels()).fold(0, |most, level| most.max(set.tree(level).height()))
}

/// HSS sets with the one-time signature of a single tree's set.
fn tall_hss(single: &Params) -> Vec<Params> {
    let tree = single.tree(0);
    let level =
        |&height: &u8| hbs_core::TreeParams::lms(tree.hash(), tree.n() as u8, tree.w(), height);
    let set =
        |heights: &[u8]| Params::hss(&heights.iter().map(level).collect::<Option<Vec<_>>>()?).ok();
    TALL_HSS.into_iter().filter_map(set).collect()
}

impl Args {
    pub fn run(self, out: &Output) -> Result<()> {
        let recommends = self.signatures_per_day.zip(self.years);
        let mut sets = self.sets.clone();
        if sets.is_empty() {
            sets.extend(Params::standard());
            let lowest = |set: &Params| set.scheme() == Scheme::Hss && set.total_height() == 5;
            let tall = Params::standard().filter(lowest).flat_map(|set| tall_hss(&set));
            sets.extend(tall.filter(|_| recommends.is_some()));
        }
        sets.retain(|set| self.admits(set));
        if sets.is_empty() {
            return Err(Rejected("no set passes every filter; leave one out".into()).into());
        }
        match recommends {
            Some((per_day, years)) => self.recommend(sets, per_day, years, out),
            None => out.result(self.table(&sets), json!({ "sets": self.describe_all(&sets) })),
        }
    }

    fn admits(&self, set: &Params) -> bool {
        let tree = set.tree(0);
        let family = self.scheme.map(|scheme| match scheme {
            SchemeArg::Lms => Family::Lms,
            SchemeArg::Xmss => Family::Xmss,
        });
        let hash = self.hash.map(|hash| match hash {
            HashArg::Sha256 => HashFn::Sha256,
            HashArg::Sha512 => HashFn::Sha512,
            HashArg::Shake128 => HashFn::Shake128,
            HashArg::Shake256 => HashFn::Shake256,
        });
        family.is_none_or(|family| family == tree.family())
            && hash.is_none_or(|hash| hash == tree.hash())
            && (!self.cnsa || in_cnsa(set))
    }

    /// The drawbacks of a set that has enough signatures, the most important first.
    fn drawbacks(&self, set: &Params) -> impl Ord + use<> {
        let tree = set.tree(set.levels() - 1);
        // CNSA 2.0 prefers LMS with SHA-256/192. Otherwise n = 32 is what every verifier reads.
        let n = if self.cnsa { 24 } else { 32 };
        let kind =
            (!in_sp_800_208(set), tree.family() != Family::Lms, tree.hash() != HashFn::Sha256);
        let shape = (
            tallest(set) > TALLEST_QUICK,
            set.levels() > 1,
            set.capacity(),
            tallest(set) > TALLEST_INSTANT,
            set.levels(),
        );
        (kind, tree.n() != n, tree.w() != 4, shape)
    }

    fn recommend(
        &self,
        mut sets: Vec<Params>,
        per_day: f64,
        years: f64,
        out: &Output,
    ) -> Result<()> {
        let signatures = (per_day * DAYS_PER_YEAR * years).ceil() as u64;
        let needed = signatures.saturating_mul(MARGIN);
        let most = sets.iter().fold(0, |most, set| most.max(set.capacity()));
        sets.retain(|set| set.capacity() >= needed);
        sets.sort_by_key(|set| self.drawbacks(set));
        let need = format!(
            "That is {} signatures, and {} with as many to spare",
            grouped(signatures),
            grouped(needed)
        );
        let Some(&best) = sets.first() else {
            let why = format!(
                "{need}, but the largest of these sets has {}; use several keys",
                grouped(most)
            );
            return Err(Rejected(why).into());
        };

        // Beside it, the best with each other digit width, value length and scheme.
        let kind = |set: &Params| (set.tree(0).family(), set.tree(0).n(), set.tree(0).w());
        let (best_family, best_n, best_w) = kind(&best);
        let mut shown = vec![best];
        for set in &sets[1..] {
            let (family, n, w) = kind(set);
            let differences = [family != best_family, n != best_n, w != best_w];
            let is_neighbour = differences.iter().filter(|&&differs| differs).count() == 1;
            let is_new = !shown.iter().any(|other| kind(other) == kind(set));
            if !self.sets.is_empty() || (is_neighbour && w >= 4 && is_new && in_sp_800_208(set)) {
                shown.push(*set);
            }
        }
        let lasts = best.capacity() as f64 / per_day / DAYS_PER_YEAR;
        let text = format!(
            "{need}.\nRecommended: {best}\nIts {} signatures last {} years at that rate. To make a key:\n  \
             hbs keygen --params {best} --out NAME\n\n{}",
            grouped(best.capacity()),
            about(lasts),
            self.table(&shown)
        );
        let value = json!({
            "signatures": signatures,
            "needed": needed,
            "recommended": self.describe(&best),
            "sets": self.describe_all(&shown),
        });
        out.result(text, value)
    }

    fn work(&self, set: &Params) -> Work {
        Work::new(set, self.bds_k.into())
    }

    /// The bytes of the signer's BDS state.
    fn memory(&self, set: &Params) -> usize {
        Traversal::Bds { k: self.bds_k }.cache_len(set)
    }

    fn describe(&self, set: &Params) -> Value {
        json!({
            "params": set.to_string(),
            "levels": set.levels(),
            "height": set.total_height(),
            "capacity": set.capacity(),
            "public_key_bytes": set.public_key_len(),
            "seed_bytes": set.seed_len(),
            "signature_bytes": set.signature_len(),
            "hash_blocks": self.work(set),
            "bds_bytes": self.memory(set),
            "sp_800_208": in_sp_800_208(set),
            "cnsa_2": in_cnsa(set),
        })
    }

    fn describe_all(&self, sets: &[Params]) -> Value {
        sets.iter().map(|set| self.describe(set)).collect()
    }

    fn table(&self, sets: &[Params]) -> String {
        let head = [
            "set",
            "capacity",
            "key",
            "signature",
            "keygen",
            "sign",
            "verify",
            "BDS",
            "800-208",
            "CNSA 2.0",
        ];
        let row = |set: &Params| {
            let work = self.work(set);
            let yes = |yes| String::from(if yes { "yes" } else { "no" });
            let capacity = match set.total_height() {
                ..=TALLEST_SPELLED_OUT => grouped(set.capacity()),
                height => format!("2^{height}"),
            };
            let [key, signature, memory] =
                [set.public_key_len(), set.signature_len(), self.memory(set)]
                    .map(|len| grouped(len as u64));
            let [keygen, sign, verify] =
                [work.keygen, work.sign_worst, work.verify_mean].map(|count| about(count as f64));
            [
                short_name(set),
                capacity,
                key,
                signature,
                keygen,
                sign,
                verify,
                memory,
                yes(in_sp_800_208(set)),
                yes(in_cnsa(set)),
            ]
        };
        let rows = Vec::from_iter([head.map(String::from)].into_iter().chain(sets.iter().map(row)));
        let width = |column: usize| rows.iter().fold(0, |most, row| most.max(row[column].len()));
        let widths: [usize; 10] = std::array::from_fn(width);
        let line = |row: &[String; 10]| {
            let cells =
                row.iter().zip(widths).skip(1).map(|(cell, width)| format!("  {cell:>width$}"));
            format!("{:1$}{2}\n", row[0], widths[0], cells.collect::<String>())
        };
        rows.iter().map(line).collect::<String>() + "\n" + LEGEND
    }
}

/// The standard name, but for an HSS set of several levels that has a short one.
fn short_name(set: &Params) -> String {
    let level = |at| format!("{}/{}", set.tree(at).height(), set.tree(at).w());
    let short = Vec::from_iter((0..set.levels()).map(level)).join(",");
    if set.levels() > 1 && short.parse() == Ok(*set) { short } else { set.to_string() }
}
