//! The bootloader on an engine that checks the signature while it hashes the image, for
//! `cargo xtask glitch overlapped`.
//!
//! QEMU has no accelerator. So the real driver runs on a stand-in for the image core's registers,
//! and the signature is checked in software.
#![no_std]
#![no_main]

use core::convert::Infallible;

use hbs_boot::{Error, FlashLedger};
use hbs_core::engine::{Fast, Sha256Stream};
use hbs_core::{HashEngine, HashFn, Sha256Engine, TreeParams};
use hbs_examples::board::halt;
use hbs_examples::map::{self, status};
use hbs_examples::trust::TRUST;
use hbs_hal::Accelerator;

#[cortex_m_rt::entry]
fn main() -> ! {
    let Err(_) = boot();
    halt(status::REFUSED)
}

fn boot() -> Result<Infallible, Error> {
    let mut device = hbs_examples::device()?;
    let mut ledger = FlashLedger::new(map::LEDGER, map::PAGE_SIZE);
    let driver =
        Accelerator::new(stand_in::ImageCore::default()).map_err(|_| Error::Unsupported)?;
    let mut engine = Engine { driver, software: Sha256Engine::new() };
    let (_, bootable) = device.choose(&mut engine, &TRUST, &mut ledger, |_, _| {})?;
    // SAFETY: the slots are in internal flash with no cache, and this program stays privileged and
    // starts no interrupt and no DMA.
    unsafe { bootable.jump() }
}

struct Engine {
    driver: Accelerator<stand_in::ImageCore>,
    software: Sha256Engine<Fast>,
}

impl HashEngine for Engine {
    type Error = hbs_hal::Error<Infallible>;
    type Stream = Sha256Stream<Fast>;
    const OVERLAPS_IMAGE: bool = true;

    fn serves(&self, params: TreeParams) -> bool {
        self.software.serves(params)
    }

    fn begin(&mut self, hash: HashFn) -> Result<Self::Stream, Self::Error> {
        self.software.begin(hash).map_err(hbs_hal::Error::Transport)
    }

    fn update(&mut self, stream: &mut Self::Stream, bytes: &[u8]) -> Result<(), Self::Error> {
        self.software.update(stream, bytes).map_err(hbs_hal::Error::Transport)
    }

    fn finish(&mut self, stream: &mut Self::Stream, out: &mut [u8]) -> Result<(), Self::Error> {
        self.software.finish(stream, out).map_err(hbs_hal::Error::Transport)
    }

    fn begin_image(&mut self, header: &[u8; 32], body: &[u8]) -> Result<bool, Self::Error> {
        self.driver.begin_image(header, body)
    }

    fn finish_image(&mut self, rest: &[u8], digest: &mut [u8; 32]) -> Result<(), Self::Error> {
        self.driver.finish_image(rest, digest)
    }
}

/// An image core that takes no time. The glitch test skips the calls of `load` and `store`, as it
/// would skip a register access, and nothing inside them.
mod stand_in {
    use core::convert::Infallible;
    use core::ptr::with_exposed_provenance;

    use hbs_hal::Transport;
    use hbs_hal::regs::{self, ImageState, caps, control, id, image_control, image_status};
    use sha2::block_api::compress256;

    /// FIPS 180-4, section 5.3.3.
    const INITIAL_STATE: [u32; 8] = [
        0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab,
        0x5be0cd19,
    ];

    #[derive(Default)]
    pub struct ImageCore {
        /// `None` unless a hash is open.
        hash: Option<[u32; 8]>,
        block: [[u8; 4]; 16],
        words: usize,
        address: u32,
    }

    impl ImageCore {
        fn push(&mut self, word: [u8; 4]) {
            self.block[self.words] = word;
            self.words = (self.words + 1) % self.block.len();
            if let (0, Some(hash)) = (self.words, &mut self.hash) {
                compress256(hash, self.block.as_flattened().as_chunks().0);
            }
        }
    }

    #[inline(never)]
    fn load(core: &ImageCore, offset: u16) -> u32 {
        match (offset, &core.hash) {
            (regs::ID, _) => {
                id::MAGIC.put(regs::ID_MAGIC_RESET) | id::VERSION.put(regs::ID_VERSION_RESET)
            }
            (regs::CAPS, _) => caps::IMAGE_CORE.put(1),
            (regs::IMAGE_STATUS, Some(_)) => {
                image_status::STATE.put(ImageState::Open as u32) | image_status::IN_FREE.put(32)
            }
            (regs::IMAGE_HASH.., Some(hash)) => {
                hash.get(usize::from(offset - regs::IMAGE_HASH) / 4).copied().unwrap_or(0)
            }
            _ => 0,
        }
    }

    #[inline(never)]
    fn store(core: &mut ImageCore, offset: u16, word: u32) {
        match offset {
            regs::CONTROL if control::STOP.is_set(word) => core.hash = None,
            regs::IMAGE_CONTROL if image_control::OPEN.is_set(word) => {
                *core = ImageCore { hash: Some(INITIAL_STATE), ..ImageCore::default() };
            }
            regs::IMAGE_DATA => core.push(word.to_be_bytes()),
            regs::IMAGE_ADDR => core.address = word,
            regs::IMAGE_FETCH => {
                let start = with_exposed_provenance::<[u8; 4]>(core.address as usize);
                for at in 0..core.block.len() * (word as usize + 1) {
                    // SAFETY: the driver names the bytes that it has just mapped, which are flash.
                    core.push(unsafe { start.add(at).read() });
                }
            }
            _ => {}
        }
    }

    impl Transport for ImageCore {
        type Error = Infallible;

        fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<(), Infallible> {
            for (index, word) in words.iter_mut().enumerate() {
                *word = load(self, offset + 4 * index as u16);
            }
            Ok(())
        }

        fn write(&mut self, offset: u16, words: &[u32]) -> Result<(), Infallible> {
            for (index, &word) in words.iter().enumerate() {
                store(self, offset + 4 * index as u16, word);
            }
            Ok(())
        }

        fn map(&mut self, bytes: &[u8]) -> Option<u32> {
            Some(bytes.as_ptr().expose_provenance() as u32)
        }
    }
}
