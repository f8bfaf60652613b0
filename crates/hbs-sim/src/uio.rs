//! A stand-in for a UIO device file, before the emulator. It keeps the rules of the kernel's
//! "Userspace I/O HOWTO" and has the memory maps of `uio_pdrv_genirq`; it panics where they are broken.

use std::cell::{RefCell, RefMut};
use std::fs;
use std::io::{self, Read, Write};
use std::rc::Rc;
use std::time::Duration;

use hbs_emu::Hardware;
use hbs_emu::device::{Device, Memory, Reply};
use hbs_hal::transport::uio::{DeviceFile, Words};
use rustix::io::Errno;

/// The registers do not start at a page.
pub const START: usize = 0x400;
/// Where the DMA port finds the reserved memory.
pub const DMA_ADDRESS: u32 = 0x3000_0000;
/// Too small for the longest input, which must then take the data window.
pub const DMA_LEN: usize = 0x2000;

#[derive(Clone)]
struct Reserved(Rc<RefCell<Vec<u32>>>);

impl Memory for Reserved {
    fn read(&mut self, address: u32) -> Reply {
        let data = self.0.borrow().get(address.wrapping_sub(DMA_ADDRESS) as usize / 4).copied();
        Reply { data, latency: 3, stall: 0 }
    }
}

/// What the driver has cost so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    /// Reads and writes of registers.
    pub register_accesses: u64,
    /// Words written to the reserved memory.
    pub dma_writes: u64,
    /// Calls of `read`, `write` and `poll`.
    pub system_calls: u64,
    /// Interrupts that the kernel took.
    pub interrupts: u32,
}

struct Kernel {
    device: Device<Reserved>,
    memory: Reserved,
    no_interrupt: Option<Errno>,
    masked: bool,
    seen: u32,
    counts: Counts,
}

/// The device file; its clones are the same open file.
#[derive(Clone)]
pub struct StandIn(Rc<RefCell<Kernel>>);

impl StandIn {
    /// Without an interrupt a write fails: with `EIO`, or `ENOSYS` if the kernel cannot mask it.
    pub fn new(hardware: &Hardware, no_interrupt: Option<Errno>) -> Self {
        let memory = Reserved(Rc::new(RefCell::new(vec![0; DMA_LEN / 4])));
        let device = Device::new(hardware, memory.clone()).expect("the hardware can be built");
        let counts = Counts::default();
        let kernel = Kernel { device, memory, no_interrupt, masked: false, seen: 0, counts };
        Self(Rc::new(RefCell::new(kernel)))
    }

    /// What the driver has cost so far.
    pub fn counts(&self) -> Counts {
        self.0.borrow().counts
    }

    /// Whether the reserved memory holds only zeros.
    pub fn is_wiped(&self) -> bool {
        self.0.borrow().memory.0.borrow().iter().all(|&word| word == 0)
    }

    fn system_call(&self) -> RefMut<'_, Kernel> {
        let mut kernel = self.0.borrow_mut();
        kernel.counts.system_calls += 1;
        kernel
    }
}

impl Read for StandIn {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let kernel = &mut *self.system_call();
        let buffer: &mut [u8; 4] = buffer.try_into().map_err(|_| Errno::INVAL)?;
        assert_ne!(kernel.counts.interrupts, kernel.seen, "this read would block, without a bound");
        kernel.seen = kernel.counts.interrupts;
        *buffer = kernel.counts.interrupts.to_ne_bytes();
        Ok(4)
    }
}

impl Write for StandIn {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let kernel = &mut *self.system_call();
        let on = u32::from_ne_bytes(bytes.try_into().map_err(|_| Errno::INVAL)?);
        if let Some(error) = kernel.no_interrupt {
            return Err(error.into());
        }
        kernel.masked = on == 0;
        Ok(4)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl DeviceFile for StandIn {
    type Map = Map;

    fn mmap(&mut self, offset: u64, len: usize) -> io::Result<Map> {
        let page = rustix::param::page_size();
        match (offset / page as u64, offset % page as u64) {
            (0, 0) if len <= page => Ok(Map(self.clone(), 0)),
            (1, 0) if len <= DMA_LEN => Ok(Map(self.clone(), 1)),
            _ => Err(Errno::INVAL.into()),
        }
    }

    fn poll(&mut self, timeout: Duration) -> io::Result<bool> {
        let kernel = &mut *self.system_call();
        assert!(kernel.no_interrupt.is_none());
        if kernel.counts.interrupts == kernel.seen {
            assert!(!kernel.masked, "the driver waits for an interrupt that is masked");
            if kernel.device.run_until_irq(100 * timeout.as_micros() as u64) {
                kernel.masked = true;
                kernel.counts.interrupts += 1;
            }
        }
        Ok(kernel.counts.interrupts != kernel.seen)
    }
}

/// One of the memory maps.
pub struct Map(StandIn, u8);

impl Words for Map {
    fn load(&mut self, offset: usize) -> u32 {
        assert_eq!((self.1, offset % 4), (0, 0));
        let kernel = &mut *self.0.0.borrow_mut();
        // A read through the interconnect takes its time, and so does a sleep between polls.
        kernel.counts.register_accesses += 1;
        kernel.device.run(if kernel.no_interrupt.is_none() { 30 } else { 1000 });
        kernel.device.read((offset - START) as _)
    }

    fn store(&mut self, offset: usize, word: u32) {
        assert_eq!(offset % 4, 0);
        let kernel = &mut *self.0.0.borrow_mut();
        if self.1 == 0 {
            kernel.device.write((offset - START) as _, word);
            kernel.counts.register_accesses += 1;
        } else {
            kernel.memory.0.borrow_mut()[offset / 4] = word;
            kernel.counts.dma_writes += 1;
        }
    }
}

/// Writes sysfs's description of maps, each as its name, address, size and offset.
pub fn sysfs(maps: &[(&str, u64, usize, usize)]) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    for (number, (name, address, size, offset)) in maps.iter().enumerate() {
        let map = dir.path().join(format!("maps/map{number}"));
        fs::create_dir_all(&map).unwrap();
        fs::write(map.join("name"), format!("{name}\n")).unwrap();
        fs::write(map.join("addr"), format!("{address:#018x}\n")).unwrap();
        fs::write(map.join("size"), format!("{size:#018x}\n")).unwrap();
        fs::write(map.join("offset"), format!("{offset:#x}\n")).unwrap();
    }
    dir
}

/// The first map.
pub const REGISTERS: (&str, u64, usize, usize) = ("registers", 0x43C0_0000, 0x1000, START);
/// The second map.
pub const DMA: (&str, u64, usize, usize) = ("dma", DMA_ADDRESS as u64, DMA_LEN, 0);
