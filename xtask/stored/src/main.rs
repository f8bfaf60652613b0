//! `hbs-stored store FOLDER` signs on the emulated accelerator, and saves its `State` and its
//! exported traversal state. `hbs-stored resume FOLDER` goes on from those files.
//!
//! `cargo xtask test upgrade` builds this file against the released crates for the first step, so it
//! uses only what they have.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use hbs_core::{Params, PublicKey, SecretKey, Sign, SoftEngine, State, StateStore};
use hbs_emu::{Emulator, Hardware};
use hbs_hal::{Accelerator, KeySource, OnChipSigner};

const SETS: [&str; 2] = ["10/4", "XMSS-SHA2_10_256"];
/// Far enough into the tree for the traversal to have work in progress.
const SIGNED_BEFORE: u64 = 13;
const MESSAGE: &[u8] = b"firmware";

/// A `State` in a file.
struct FileStore(PathBuf);

impl StateStore for FileStore {
    type Error = anyhow::Error;

    fn load(&mut self) -> Result<Option<State>> {
        if !self.0.exists() {
            return Ok(None);
        }
        Ok(Some(State::decode(&fs::read(&self.0)?)?))
    }

    fn store(&mut self, state: &State) -> Result<()> {
        Ok(fs::write(&self.0, state.encode(&mut [0; State::MAX_LEN]))?)
    }
}

fn main() -> Result<()> {
    let mut words = std::env::args().skip(1);
    let step = match words.next().as_deref() {
        Some("store") => store,
        Some("resume") => resume,
        _ => bail!("the first argument is `store` or `resume`"),
    };
    let folder = PathBuf::from(words.next().context("name a folder")?);
    for (number, set) in SETS.iter().enumerate() {
        let params: Params = set.parse()?;
        let secret = SecretKey::new(params, &vec![0x5a; params.seed_len()])?;
        let mut accelerator = Accelerator::new(Emulator::new(Hardware::new(4, 4).device()?))?;
        step(&mut accelerator, &secret, &folder.join(number.to_string())).context(*set)?;
    }
    Ok(())
}

fn store(accelerator: &mut Accelerator<Emulator>, secret: &SecretKey, name: &Path) -> Result<()> {
    let store = FileStore(name.with_extension("state"));
    let mut signer =
        OnChipSigner::generate(accelerator, KeySource::Registers(secret), store).map_err(failed)?;
    let mut signature = vec![0; secret.params().signature_len()];
    for _ in 0..SIGNED_BEFORE {
        signer.sign(MESSAGE, &mut signature).map_err(failed)?;
    }
    let mut exported = vec![0; signer.export_len()];
    signer.export(&mut exported).map_err(failed)?;
    fs::write(name.with_extension("exported"), exported)?;
    fs::write(name.with_extension("pub"), signer.public_key().as_bytes())?;
    let cycles = signer.accelerator_mut().transport().cycle();
    Ok(fs::write(name.with_extension("cycles"), cycles.to_string())?)
}

fn resume(accelerator: &mut Accelerator<Emulator>, secret: &SecretKey, name: &Path) -> Result<()> {
    let public = PublicKey::new(secret.params().scheme(), &fs::read(name.with_extension("pub"))?)?;
    let store = FileStore(name.with_extension("state"));
    let exported = fs::read(name.with_extension("exported"))?;
    let source = KeySource::Registers(secret);
    let mut signer = OnChipSigner::open(accelerator, source, public.clone(), store, &exported)
        .map_err(failed)?;
    ensure!(signer.next_index() == SIGNED_BEFORE, "the stored index was not taken");

    // A driver that cannot import the state builds the whole tree again, and says nothing.
    let to_build: u64 = fs::read_to_string(name.with_extension("cycles"))?.parse()?;
    let to_resume = signer.accelerator_mut().transport().cycle();
    ensure!(to_resume < to_build / 10, "the exported state was not taken");

    let mut signature = vec![0; secret.params().signature_len()];
    for _ in 0..4 * SIGNED_BEFORE {
        signer.sign(MESSAGE, &mut signature).map_err(failed)?;
        public.verifying_key().verify(&mut SoftEngine::new(), MESSAGE, &signature[..])?;
    }
    println!("{}: the accelerator goes on from its released state", secret.params());
    Ok(())
}

fn failed(error: impl std::fmt::Debug) -> anyhow::Error {
    anyhow!("{error:?}")
}
