//! Linux userspace I/O, for Zynq-class boards.
//!
//! Bind the accelerator to `uio_pdrv_genirq`. Its first memory map holds the registers. A second
//! one named `dma`, if there is one, is memory set aside for the DMA port, at the same address on
//! the accelerator's bus as on the CPU's; input is copied there, and wiped afterwards. All of it
//! is also wiped when the device is opened, in case an earlier program was killed.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::time::Duration;
use std::{format, thread};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::mm::{MapFlags, ProtFlags};

use super::{REGISTER_SPACE, Transport};

/// Waits are timed as if the accelerator ran at this many cycles a microsecond. A faster one only
/// gets more time than it needs.
const SLOWEST_MHZ: u64 = 10;
/// The status is read at least this often, so an interrupt that is not wired costs only time.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);
/// The status is read this often where the kernel knows of no interrupt.
const POLL_PERIOD: Duration = Duration::from_micros(50);

/// The calls that a UIO device file answers. [`File`] is the real one; a test can stand in for it.
#[doc(hidden)]
pub trait DeviceFile: Read + Write {
    /// What [`mmap`](Self::mmap) gives.
    type Map: Words;

    /// Maps `len` bytes, shared and writable, from `offset` on.
    fn mmap(&mut self, offset: u64, len: usize) -> io::Result<Self::Map>;

    /// Waits until a read would not block, and returns false if the time ran out first.
    fn poll(&mut self, timeout: Duration) -> io::Result<bool>;
}

/// Device memory, which takes only aligned 32-bit accesses. Offsets count bytes.
#[doc(hidden)]
pub trait Words {
    /// Reads a word.
    fn load(&mut self, offset: usize) -> u32;
    /// Writes a word.
    fn store(&mut self, offset: usize, word: u32);
}

/// One of a device's memory maps, as sysfs describes it.
struct MemoryMap<M> {
    map: M,
    /// Where the device's memory starts in the first page.
    start: usize,
    len: usize,
    address: u64,
}

/// The accelerator behind a UIO device file.
///
/// ```no_run
/// let transport = hbs_hal::transport::uio::Uio::open("/dev/uio0")?;
/// let accelerator = hbs_hal::Accelerator::new(transport)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Uio<F: DeviceFile = File> {
    file: F,
    registers: MemoryMap<F::Map>,
    dma: Option<MemoryMap<F::Map>>,
    dma_used: usize,
    has_interrupt: bool,
}

impl Uio {
    /// Opens a device such as `/dev/uio0`, and locks it against other users of this driver.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let Some(sysfs) = sysfs_of(&fs::metadata(&path)?) else {
            let why = "this is no UIO device; the entries of /sys/class/uio name those there are";
            return Err(io::Error::new(ErrorKind::InvalidInput, why));
        };
        Self::with_file(File::options().read(true).write(true).open(path).and_then(lock)?, &sysfs)
    }
}

impl<F: DeviceFile> core::fmt::Debug for Uio<F> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Uio")
            .field("address", &self.registers.address)
            .field("dma_bytes", &self.dma.as_ref().map_or(0, |dma| dma.len))
            .finish_non_exhaustive()
    }
}

/// Finds a UIO device in sysfs by its number: in a container, its file may bear another's name.
fn sysfs_of(file: &fs::Metadata) -> Option<PathBuf> {
    let major = rustix::fs::major(file.rdev());
    let minor = rustix::fs::minor(file.rdev());
    let folder = PathBuf::from(format!("/sys/dev/char/{major}:{minor}"));
    let is_uio = file.file_type().is_char_device()
        && fs::read_link(folder.join("subsystem")).is_ok_and(|class| class.ends_with("uio"));
    is_uio.then_some(folder)
}

fn lock(file: File) -> io::Result<File> {
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(fs::TryLockError::Error(error)) => Err(error),
        Err(fs::TryLockError::WouldBlock) => {
            Err(io::Error::new(ErrorKind::ResourceBusy, "another program uses this accelerator"))
        }
    }
}

impl<F: DeviceFile> Uio<F> {
    /// Uses an open device file, which the folder `sysfs` describes.
    #[doc(hidden)]
    pub fn with_file(mut file: F, sysfs: &Path) -> io::Result<Self> {
        let registers = memory_map(&mut file, sysfs, 0)?;
        if registers.len < REGISTER_SPACE {
            return Err(invalid("the first memory map is smaller than the registers"));
        }
        let name = fs::read_to_string(sysfs.join("maps/map1/name")).unwrap_or_default();
        let dma = (name.trim() == "dma").then(|| memory_map(&mut file, sysfs, 1)).transpose()?;
        if dma.as_ref().is_some_and(|dma| dma.address.saturating_add(dma.len as u64) > 1 << 32) {
            return Err(invalid("the `dma` memory map must lie below 4 GiB"));
        }
        // A program that was killed may have left secret input anywhere in it.
        let dma_used = dma.as_ref().map_or(0, |dma| dma.len);
        let mut uio = Self { file, registers, dma, dma_used, has_interrupt: true };
        uio.unmap();
        Ok(uio)
    }

    /// Returns a time that has certainly passed.
    fn sleep(&mut self, timeout: Duration) -> io::Result<Duration> {
        // The kernel masks the interrupt each time it fires. Since ours is a level, unmasking it
        // late loses nothing.
        if self.has_interrupt {
            match self.file.write_all(&1u32.to_ne_bytes()) {
                Ok(()) => {}
                Err(error)
                    if matches!(Errno::from_io_error(&error), Some(Errno::IO | Errno::NOSYS)) =>
                {
                    self.has_interrupt = false;
                }
                Err(error) => return Err(error),
            }
        }
        if !self.has_interrupt {
            thread::sleep(POLL_PERIOD);
            return Ok(POLL_PERIOD);
        }
        match self.file.poll(timeout) {
            Ok(false) => Ok(timeout),
            Ok(true) => self.file.read_exact(&mut [0; 4]).map(|()| Duration::ZERO),
            Err(error) if error.kind() != ErrorKind::Interrupted => Err(error),
            Err(_) => Ok(Duration::ZERO),
        }
    }
}

fn invalid(why: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("{why}; check the device tree"))
}

fn memory_map<F: DeviceFile>(
    file: &mut F,
    sysfs: &Path,
    number: u64,
) -> io::Result<MemoryMap<F::Map>> {
    let attribute = |name: &str| {
        let path = sysfs.join(format!("maps/map{number}/{name}"));
        let text = fs::read_to_string(&path).unwrap_or_default();
        let value = u64::from_str_radix(text.trim().trim_start_matches("0x"), 16);
        value.map_err(|_| invalid(&format!("{} holds no number", path.display())))
    };
    let page = rustix::param::page_size() as u64;
    let size = attribute("size")?;
    let start = attribute("offset")?;
    let sizes = usize::try_from(size).ok().filter(|_| start < size && start % 4 == 0);
    let size = sizes.ok_or_else(|| invalid("a memory map's offset does not fit its size"))?;
    let address = (attribute("addr")? & !(page - 1)).saturating_add(start);
    // The offset of a mapping chooses the map, and is no position in it.
    let map = file.mmap(number * page, size)?;
    Ok(MemoryMap { map, start: start as usize, len: (size - start as usize) & !3, address })
}

impl<F: DeviceFile> Transport for Uio<F> {
    type Error = io::Error;

    fn read(&mut self, offset: u16, words: &mut [u32]) -> io::Result<()> {
        let offsets = (self.registers.start + usize::from(offset)..).step_by(4);
        offsets.zip(words).for_each(|(at, word)| *word = self.registers.map.load(at));
        Ok(())
    }

    fn write(&mut self, offset: u16, words: &[u32]) -> io::Result<()> {
        let offsets = (self.registers.start + usize::from(offset)..).step_by(4);
        offsets.zip(words).for_each(|(at, &word)| self.registers.map.store(at, word));
        Ok(())
    }

    fn wait(&mut self, cycles: u64) -> io::Result<u64> {
        if cycles == 0 {
            return Ok(1);
        }
        let timeout = Duration::from_micros(cycles.div_ceil(SLOWEST_MHZ)).min(LONGEST_SLEEP);
        Ok(self.sleep(timeout)?.as_micros() as u64 * SLOWEST_MHZ)
    }

    fn map(&mut self, bytes: &[u8]) -> Option<u32> {
        let at = self.dma_used;
        let dma = self.dma.as_mut().filter(|dma| bytes.len() <= dma.len - at)?;
        for (offset, bytes) in (dma.start + at..).step_by(4).zip(bytes.chunks(4)) {
            let mut word = [0; 4];
            word[..bytes.len()].copy_from_slice(bytes);
            dma.map.store(offset, u32::from_ne_bytes(word));
        }
        self.dma_used += bytes.len().next_multiple_of(4);
        super::mmio::device_barrier();
        Some((dma.address + at as u64) as u32)
    }

    fn map_capacity(&self) -> usize {
        self.dma.as_ref().map_or(usize::MAX, |dma| dma.len)
    }

    fn unmap(&mut self) {
        if let Some(dma) = &mut self.dma {
            super::mmio::device_barrier();
            (0..self.dma_used).step_by(4).for_each(|at| dma.map.store(dma.start + at, 0));
        }
        self.dma_used = 0;
    }

    /// The registers are on the chip, and the DMA memory is as trusted as the program's own.
    fn is_on_chip(&self) -> bool {
        true
    }
}

impl DeviceFile for File {
    type Map = Mapping;

    fn mmap(&mut self, offset: u64, len: usize) -> io::Result<Mapping> {
        let anywhere = std::ptr::null_mut();
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new mapping at an address of the kernel's choice disturbs no other memory.
        let base =
            unsafe { rustix::mm::mmap(anywhere, len, access, MapFlags::SHARED, self, offset) };
        Ok(Mapping { base: NonNull::new(base?.cast()).ok_or(ErrorKind::AddrNotAvailable)?, len })
    }

    fn poll(&mut self, timeout: Duration) -> io::Result<bool> {
        let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
        Ok(rustix::event::poll(&mut [PollFd::new(self, PollFlags::IN)], Some(&timeout))? > 0)
    }
}

/// Memory mapped from a [`File`]. An access outside it panics.
#[derive(Debug)]
#[doc(hidden)]
pub struct Mapping {
    base: NonNull<u32>,
    len: usize,
}

// SAFETY: the mapping belongs to this value alone, and to no thread.
unsafe impl Send for Mapping {}

impl Mapping {
    fn word(&self, offset: usize) -> NonNull<u32> {
        assert!(offset / 4 < self.len / 4, "an access outside the mapping");
        // SAFETY: the assertion above keeps the word inside the `len` bytes that `mmap` mapped.
        unsafe { self.base.add(offset / 4) }
    }
}

impl Words for Mapping {
    fn load(&mut self, offset: usize) -> u32 {
        // SAFETY: `word` checks that the address is an aligned word of the mapping. `mmap` made the
        // mapping readable, and only `drop` removes it.
        unsafe { self.word(offset).read_volatile() }
    }

    fn store(&mut self, offset: usize, word: u32) {
        // SAFETY: `word` checks that the address is an aligned word of the mapping. `mmap` made the
        // mapping writable, and this type hands out no reference into it.
        unsafe { self.word(offset).write_volatile(word) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the range that `mmap` returned, and no reference into it exists.
        let _ = unsafe { rustix::mm::munmap(self.base.as_ptr().cast(), self.len) };
    }
}
