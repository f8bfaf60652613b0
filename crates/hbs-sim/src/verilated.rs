//! A running Verilator model: its pins and its clock.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::ManuallyDrop;

use anyhow::{Context, Result, ensure};
use libloading::Library;

use crate::Design;

type Handle = *mut c_void;
type Action = unsafe extern "C" fn(Handle);
type Rise = unsafe extern "C" fn(Handle) -> bool;
type Create = unsafe extern "C" fn(c_int, *const c_char) -> Handle;
type Find = unsafe extern "C" fn(Handle, *const c_char, *mut usize) -> *mut u8;
type State = unsafe extern "C" fn(Handle, *mut u8) -> usize;

/// A port of the top module, for the model that named it.
#[derive(Clone, Copy, Debug)]
pub struct Pin(usize);

/// A model whose clock is `clk_i`, and whose reset is `rst_ni`.
pub struct Verilated {
    handle: Handle,
    find: Find,
    state: State,
    settle: Action,
    rise: Rise,
    delete: Action,
    pins: Vec<(*mut u8, usize)>,
    now: u64,
}

impl Verilated {
    /// Builds and loads `design`. Its state and inputs start as noise.
    pub fn new(design: &Design) -> Result<Self> {
        let path = design.build()?;
        let waveform = design.waveform.clone().unwrap_or_default();
        if design.waveform.is_some() {
            // Verilator says nothing when it cannot.
            std::fs::File::create(&waveform).with_context(|| format!("creating {waveform:?}"))?;
        }
        let waveform = CString::new(waveform.into_os_string().into_encoded_bytes())?;
        // SAFETY: `Design::build` compiled the library from shim.cpp, whose functions have these
        // types. `ManuallyDrop` keeps it loaded, so they stay valid.
        unsafe {
            let library = ManuallyDrop::new(Library::new(&path)?);
            Ok(Self {
                find: *library.get("hbs_pin")?,
                state: *library.get("hbs_state")?,
                settle: *library.get("hbs_settle")?,
                rise: *library.get("hbs_rise")?,
                delete: *library.get("hbs_delete")?,
                handle: library.get::<Create>("hbs_new")?(1, waveform.as_ptr()),
                pins: Vec::new(),
                now: 0,
            })
        }
    }

    /// Looks up a port, and sets it to zero until the model or the caller drives it.
    pub fn pin(&mut self, name: &str) -> Result<Pin> {
        let text = CString::new(name)?;
        let mut size = 0;
        // SAFETY: only `drop` deletes the model. `text` and `size` outlast the call.
        let address = unsafe { (self.find)(self.handle, text.as_ptr(), &mut size) };
        ensure!(!address.is_null(), "the design has no port {name}");
        ensure!(size <= 8, "the port {name} is wider than 64 bits");
        self.pins.push((address, size));
        let pin = Pin(self.pins.len() - 1);
        self.set(pin, 0u8);
        Ok(pin)
    }

    /// Looks up several ports, each as `prefix` and one word of `names`.
    pub fn pins<const N: usize>(&mut self, prefix: &str, names: &str) -> Result<[Pin; N]> {
        assert_eq!(names.split_whitespace().count(), N);
        let mut pins = [Pin(0); N];
        for (pin, name) in pins.iter_mut().zip(names.split_whitespace()) {
            *pin = self.pin(&format!("{prefix}{name}"))?;
        }
        Ok(pins)
    }

    /// The value of a port.
    pub fn get(&self, pin: Pin) -> u64 {
        let (address, size) = self.pins[pin.0];
        // SAFETY: the shim told `pin` that the model has an aligned integer of `size` bytes at this
        // address. Only `drop` deletes the model.
        unsafe {
            match size {
                1 => address.read().into(),
                2 => address.cast::<u16>().read().into(),
                4 => address.cast::<u32>().read().into(),
                _ => address.cast::<u64>().read(),
            }
        }
    }

    /// Whether a port is not zero.
    pub fn is(&self, pin: Pin) -> bool {
        self.get(pin) != 0
    }

    /// Drives an input; `value` must fit its width.
    pub fn set(&mut self, pin: Pin, value: impl Into<u64>) {
        let (address, size) = self.pins[pin.0];
        let value = value.into();
        // SAFETY: the shim told `pin` that the model has an aligned integer of `size` bytes at this
        // address. Only `drop` deletes the model, and `&mut self` keeps it from running meanwhile.
        unsafe {
            match size {
                1 => address.write(value as u8),
                2 => address.cast::<u16>().write(value as u16),
                4 => address.cast::<u32>().write(value as u32),
                _ => address.cast::<u64>().write(value),
            }
        }
    }

    /// A copy of the model's memory: every flip-flop and RAM, among its own pointers and padding.
    pub fn state(&self) -> Vec<u8> {
        // SAFETY: only `drop` deletes the model. The first call gives the size that the second writes.
        unsafe {
            let mut bytes = vec![0; (self.state)(self.handle, std::ptr::null_mut())];
            (self.state)(self.handle, bytes.as_mut_ptr());
            bytes
        }
    }

    /// The first half of a cycle: lowers the clock, and lets the outputs follow the inputs.
    pub fn settle(&mut self) {
        // SAFETY: only `drop` deletes the model, and `&mut self` excludes every other use of it.
        unsafe { (self.settle)(self.handle) }
    }

    /// Ends the cycle that [`settle`](Self::settle) began.
    ///
    /// # Panics
    /// If an assertion of the RTL fails. Verilator prints its name on standard output.
    pub fn rise(&mut self) {
        // SAFETY: only `drop` deletes the model, and `&mut self` excludes every other use of it.
        let assertions_hold = unsafe { (self.rise)(self.handle) };
        assert!(assertions_hold, "an assertion of the RTL failed in cycle {}", self.now);
        self.now += 1;
    }

    /// A whole cycle.
    pub fn tick(&mut self) {
        self.settle();
        self.rise();
    }

    /// Holds the reset for a few cycles. The first cycle after it is cycle 0.
    pub fn reset(&mut self) -> Result<()> {
        let reset = self.pin("rst_ni")?;
        (0..4).for_each(|_| self.tick());
        self.set(reset, true);
        self.now = 0;
        Ok(())
    }

    /// The number of the current cycle.
    pub fn now(&self) -> u64 {
        self.now
    }
}

impl Drop for Verilated {
    fn drop(&mut self) {
        // SAFETY: `new` made the model, and this is its only deletion. A `Pin` holds no address, so
        // nothing reaches the model afterwards.
        unsafe { (self.delete)(self.handle) }
    }
}
