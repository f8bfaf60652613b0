//! The UIO transport, against a stand-in for the device file.

use std::io::ErrorKind;
use std::{fs, process};

use hbs_emu::Hardware;
use hbs_hal::transport::uio::Uio;
use hbs_hal::{Accelerator, Transport};
use hbs_sim::uio::{DMA, DMA_ADDRESS, DMA_LEN, REGISTERS, START, StandIn, sysfs};
use rustix::io::Errno;

use crate::suite::{self, SIGNED};

const HARDWARE: Hardware = Hardware::new(2, 2);

fn stand_in(no_interrupt: Option<Errno>) -> StandIn {
    StandIn::new(&HARDWARE, no_interrupt)
}

#[test]
fn suite_with_dma_and_the_interrupt() {
    let file = stand_in(None);
    suite::run(
        Uio::with_file(file.clone(), sysfs(&[REGISTERS, DMA]).path()).unwrap(),
        &HARDWARE,
        6,
    );
    assert!(file.counts().interrupts > 0 && file.counts().dma_writes > DMA_LEN as u64 / 4);
    assert!(file.is_wiped(), "input was left behind");
}

#[test]
fn input_that_a_killed_program_left_is_wiped() {
    let file = stand_in(None);
    let open = || Uio::with_file(file.clone(), sysfs(&[REGISTERS, DMA]).path()).unwrap();
    open().map(&[0x5E; DMA_LEN]).unwrap();
    assert!(!file.is_wiped());
    open();
    assert!(file.is_wiped());
}

#[test]
fn works_without_dma_or_an_interrupt() {
    for error in [Errno::IO, Errno::NOSYS] {
        let file = stand_in(Some(error));
        let uio =
            Uio::with_file(file.clone(), sysfs(&[REGISTERS, ("other", 0, DMA_LEN, 0)]).path());
        SIGNED[1].verify(&mut Accelerator::new(uio.unwrap()).unwrap()).unwrap();
        assert_eq!(file.counts().dma_writes, 0);
    }
}

#[test]
fn a_wrong_device_tree_is_refused() {
    let short = ("registers", 0, 0x1000, 0xF00);
    let high = ("dma", 1 << 32, DMA_LEN, 0);
    for maps in [&[][..], &[short], &[REGISTERS, high], &[("registers", 0, 0x1000, 0x2000)]] {
        let error = Uio::with_file(stand_in(None), sysfs(maps).path()).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::InvalidData, "{error}");
    }
}

#[test]
fn a_real_file_is_mapped_by_page() {
    let page = rustix::param::page_size();
    let dir = sysfs(&[REGISTERS, DMA]);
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
