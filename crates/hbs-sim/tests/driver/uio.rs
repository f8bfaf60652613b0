//! The UIO transport, against a stand-in for the device file that keeps the rules of the kernel's
//! "Userspace I/O HOWTO" and the memory maps of `uio_pdrv_genirq`.

use std::cell::RefCell;
use std::io::{self, ErrorKind, Read, Write};
use std::rc::Rc;
use std::time::Duration;
use std::{fs, process};

use hbs_emu::Hardware;
use hbs_emu::device::{Device, Memory, Reply};
use hbs_hal::transport::uio::{DeviceFile, Uio, Words};
use hbs_hal::{Accelerator, Transport};
use rustix::io::Errno;

use crate::suite::{self, SIGNED};

const HARDWARE: Hardware = Hardware::new(2, 2);
/// The registers do not start at a page.
const START: usize = 0x400;
const DMA_ADDRESS: u32 = 0x3000_0000;
/// Too small for the longest input, which must then take the data window.
const DMA_LEN: usize = 0x2000;

#[derive(Clone)]
struct Reserved(Rc<RefCell<Vec<u32>>>);

impl Memory for Reserved {
    fn read(&mut self, address: u32) -> Reply {
        let data = self.0.borrow().get(address.wrapping_sub(DMA_ADDRESS) as usize / 4).copied();
        Reply { data, latency: 3, stall: 0 }
    }
}

struct Kernel {
    device: Device<Reserved>,
    memory: Reserved,
    has_interrupt: bool,
    masked: bool,
    events: u32,
    seen: u32,
    dma_writes: u64,
}

#[derive(Clone)]
struct StandIn(Rc<RefCell<Kernel>>);

impl StandIn {
    fn new(has_interrupt: bool) -> Self {
        let memory = Reserved(Rc::new(RefCell::new(vec![0; DMA_LEN / 4])));
        let device = Device::new(HARDWARE.design().unwrap(), memory.clone());
        let (masked, events, seen, dma_writes) = (false, 0, 0, 0);
        let kernel = Kernel { device, memory, has_interrupt, masked, events, seen, dma_writes };
        Self(Rc::new(RefCell::new(kernel)))
    }
}

impl Read for StandIn {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let kernel = &mut *self.0.borrow_mut();
        let buffer: &mut [u8; 4] = buffer.try_into().map_err(|_| Errno::INVAL)?;
        assert_ne!(kernel.events, kernel.seen, "this read would block, without a bound");
        kernel.seen = kernel.events;
        *buffer = kernel.events.to_ne_bytes();
        Ok(4)
    }
}

impl Write for StandIn {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let kernel = &mut *self.0.borrow_mut();
        let on = u32::from_ne_bytes(bytes.try_into().map_err(|_| Errno::INVAL)?);
        if !kernel.has_interrupt {
            return Err(Errno::NOSYS.into());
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
        let kernel = &mut *self.0.borrow_mut();
        assert!(kernel.has_interrupt);
        if kernel.events == kernel.seen {
            assert!(!kernel.masked, "the driver waits for an interrupt that is masked");
            if kernel.device.run_until_irq(100 * timeout.as_micros() as u64) {
                (kernel.masked, kernel.events) = (true, kernel.events + 1);
            }
        }
        Ok(kernel.events != kernel.seen)
    }
}

struct Map(StandIn, u8);

impl Words for Map {
    fn load(&mut self, offset: usize) -> u32 {
        assert_eq!((self.1, offset % 4), (0, 0));
        let kernel = &mut *self.0.0.borrow_mut();
        // A read through the interconnect takes its time, and so does a sleep between polls.
        kernel.device.run(if kernel.has_interrupt { 30 } else { 1000 });
        kernel.device.read((offset - START) as _)
    }

    fn store(&mut self, offset: usize, word: u32) {
        assert_eq!(offset % 4, 0);
        let kernel = &mut *self.0.0.borrow_mut();
        if self.1 == 0 {
            kernel.device.write((offset - START) as _, word);
        } else {
            kernel.memory.0.borrow_mut()[offset / 4] = word;
            kernel.dma_writes += 1;
        }
    }
}

/// Writes sysfs's description of maps, each as its name, address, size and offset.
fn sysfs(maps: &[(&str, u64, usize, usize)]) -> tempfile::TempDir {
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

const REGISTERS: (&str, u64, usize, usize) = ("registers", 0x43C0_0000, 0x1000, START);
const DMA: (&str, u64, usize, usize) = ("dma", DMA_ADDRESS as u64, DMA_LEN, 0);

#[test]
fn suite_with_dma_and_the_interrupt() {
    let file = StandIn::new(true);
    suite::run(
        Uio::with_file(file.clone(), sysfs(&[REGISTERS, DMA]).path()).unwrap(),
        &HARDWARE,
        6,
    );
    let kernel = file.0.borrow();
    assert!(kernel.events > 0 && kernel.dma_writes > 0);
    assert!(kernel.memory.0.borrow().iter().all(|&word| word == 0), "input was left behind");
}

#[test]
fn works_without_dma_or_an_interrupt() {
    let file = StandIn::new(false);
    let uio = Uio::with_file(file.clone(), sysfs(&[REGISTERS, ("other", 0, DMA_LEN, 0)]).path());
    SIGNED[1].verify(&mut Accelerator::new(uio.unwrap()).unwrap()).unwrap();
    assert_eq!(file.0.borrow().dma_writes, 0);
}

#[test]
fn a_wrong_device_tree_is_refused() {
    let (short, high) = (("registers", 0, 0x1000, 0xF00), ("dma", 1 << 32, DMA_LEN, 0));
    for maps in [&[][..], &[short], &[REGISTERS, high], &[("registers", 0, 0x1000, 0x2000)]] {
        let error = Uio::with_file(StandIn::new(true), sysfs(maps).path()).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::InvalidData, "{error}");
    }
}

#[test]
fn a_real_file_is_mapped_by_page() {
    let (page, dir) = (rustix::param::page_size(), sysfs(&[REGISTERS, DMA]));
    let path = dir.path().join(format!("not-uio-{}", process::id()));
    fs::write(&path, vec![0; page + DMA_LEN]).unwrap();
    assert_eq!(Uio::open(&path).err().unwrap().kind(), ErrorKind::InvalidInput);

    let file = fs::File::options().read(true).write(true).open(&path).unwrap();
    let mut uio = Uio::with_file(file, dir.path()).unwrap();
    uio.write(8, &[u32::from_ne_bytes(*b"word")]).unwrap();
    assert_eq!(uio.map(b"abcde"), Some(DMA_ADDRESS));
    assert_eq!(uio.map(b"f"), Some(DMA_ADDRESS + 8));
    assert_eq!(uio.map(&[0; DMA_LEN]), None);
    let bytes = fs::read(&path).unwrap();
    assert_eq!(
        (&bytes[START + 8..][..4], &bytes[page..][..9]),
        (&b"word"[..], &b"abcde\0\0\0f"[..])
    );
}
