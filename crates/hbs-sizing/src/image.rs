//! What an image adds to an operation on its digest.

use hbs_core::{HashEngine, Params, TreeParams};
use hbs_emu::Hardware;
use hbs_emu::measure::digests::{MESSAGE, hash_message};

use crate::timer::Timer;
use crate::{Link, Outcome, Question, Timing};

/// The largest image that is emulated whole.
pub(crate) const EMULATED_BYTES: u64 = 1 << 20;

/// An image, and the time to hash it, which is the same for any number of cores.
pub(crate) struct Image {
    bytes: u64,
    /// Its part that is emulated.
    head: Vec<u8>,
    /// On the core that runs streams, before the signature's turn.
    pub serial: Timing,
    /// The head alone on the image core, if the driver would use that.
    head_on_image_core: Option<Timing>,
}

impl Image {
    /// `hardware` serves the question's set.
    pub fn new(question: &Question, mut hardware: Hardware, bytes: u64) -> Outcome<Self> {
        let timer = |hardware: &Hardware| -> Outcome<_> {
            Ok(Timer::new(hardware, question.link)?.with_memory(question.memory))
        };
        let head = vec![0; bytes.min(EMULATED_BYTES) as usize];
        let serial = stream(&mut timer(&hardware)?, question.params.tree(0), &head)?;
        hardware.image_core = true;
        let head_on_image_core = match question.link == Link::Dma && hardware.check().is_ok() {
            true => timer(&hardware)?.beside_image(&head, |_| Ok(()))?,
            false => None,
        };
        let serial = serial.plus(beyond(serial, bytes));
        Ok(Self { bytes, head, serial, head_on_image_core })
    }

    /// The time in which `hardware` hashes it for a verification.
    pub fn hashing(&self, hardware: &Hardware) -> Timing {
        match self.head_on_image_core.filter(|_| hardware.image_core) {
            Some(head) => head.plus(beyond(head, self.bytes)),
            None => self.serial,
        }
    }

    /// Its slowest verification on `timer`, which runs `hardware`.
    pub fn verification(
        &self,
        timer: &mut Timer,
        hardware: &Hardware,
        params: &Params,
    ) -> Outcome<Timing> {
        if let Some(head) = self.head_on_image_core.filter(|_| hardware.image_core)
            && let Some(both) = timer.slowest_verification_beside(&self.head, params)?
        {
            return Ok(both.plus(beyond(head, self.bytes)));
        }
        Ok(timer.slowest_verification(params)?.plus(self.serial))
    }
}

/// The time for the part of an image that is not emulated, from that for the part that is.
fn beyond(head: Timing, bytes: u64) -> Timing {
    match bytes.saturating_sub(EMULATED_BYTES) {
        0 => Timing::default(),
        rest => head.scaled(rest.div_ceil(1024), EMULATED_BYTES / 1024),
    }
}

/// What a hash of `image` adds to the command that follows it.
fn stream(timer: &mut Timer, tree: TreeParams, image: &[u8]) -> Outcome<Timing> {
    let mut hash = |image: Option<&[u8]>| {
        timer.time(|driver| {
            if let Some(image) = image {
                let mut stream = driver.begin(tree.hash())?;
                driver.update(&mut stream, image)?;
                driver.finish(&mut stream, &mut [0; 32])?;
            }
            hash_message(driver, tree, &MESSAGE)
        })
    };
    let without = hash(None)?;
    Ok(hash(Some(image))?.less(without))
}
