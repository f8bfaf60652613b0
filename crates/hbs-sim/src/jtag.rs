//! A debug probe for the real probe-rs: a JTAG link, simulated bit by bit, to a RISC-V debug module
//! (version 0.13) whose system bus leads to the emulator.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use bitvec::vec::BitVec;
use hbs_emu::bench::Ram;
use hbs_emu::device::Device;
use hbs_hal::transport::REGISTER_SPACE;
use probe_rs::architecture::riscv::JtagDtmBuilder;
use probe_rs::architecture::riscv::communication_interface::{RiscvError, RiscvInterfaceBuilder};
use probe_rs::probe::{
    AutoImplementJtagAccess, DebugProbe, DebugProbeError, JtagAccess, JtagDriverState, RawJtagIo,
    WireProtocol,
};

/// Where the system bus has the accelerator's registers.
pub const BASE: u32 = 0x8001_0000;
/// The accelerator's cycles in one round trip through a probe.
const ACCESS_CYCLES: u64 = 1000;

/// What can be seen and done at the cable.
#[derive(Default)]
pub struct Cable {
    /// While set, the probe fails.
    pub unplugged: AtomicBool,
    /// The cycles of TCK so far.
    pub clocks: AtomicU64,
}

/// One hart that halts and steps, its registers, and the system bus.
struct DebugModule {
    device: Device<Ram>,
    halted: bool,
    data: u32,
    registers: HashMap<u32, u32>,
    command_error: u32,
    bus_control: u32,
    bus_error: u32,
    bus_address: u32,
    bus_data: u32,
}

impl DebugModule {
    const DCSR: u32 = 0x7B0;
    const TSELECT: u32 = 0x7A0;

    fn read(&mut self, register: u64) -> u32 {
        match register {
            0x04 => self.data,
            0x10 => 1,
            // Version 0.13, authenticated, resumed as asked; halted or running.
            0x11 => 2 | 1 << 7 | 3 << 16 | if self.halted { 3 << 8 } else { 3 << 10 },
            0x16 => 1 | self.command_error << 8,
            // Version 1, with 32-bit addresses and accesses.
            0x38 => 1 << 29 | self.bus_control | self.bus_error << 12 | 32 << 5 | 1 << 2,
            0x39 => self.bus_address,
            0x3C => {
                let data = self.bus_data;
                if self.bus_control & 1 << 15 != 0 {
                    self.bus_access(None);
                }
                data
            }
            _ => 0,
        }
    }

    fn write(&mut self, register: u64, word: u32) {
        match register {
            0x04 => self.data = word,
            0x10 if word & 1 << 31 != 0 => self.halted = true,
            0x10 if word & 1 << 30 != 0 => {
                self.halted = self.registers.get(&Self::DCSR).is_some_and(|dcsr| dcsr & 4 != 0);
            }
            0x16 => self.command_error &= !(word >> 8),
            0x17 => match word & 0xFFFF {
                // The hart has no triggers, which shows as an exception.
                Self::TSELECT => self.command_error = 3,
                number if word & 1 << 16 != 0 => _ = self.registers.insert(number, self.data),
                number => self.data = self.registers.get(&number).copied().unwrap_or(0),
            },
            0x38 => {
                self.bus_control = word & 0x1F_8000;
                self.bus_error &= !(word >> 12);
            }
            0x39 => {
                self.bus_address = word;
                if self.bus_control & 1 << 20 != 0 {
                    self.bus_access(None);
                }
            }
            0x3C => self.bus_access(Some(word)),
            _ => {}
        }
    }

    fn bus_access(&mut self, word: Option<u32>) {
        let offset = self.bus_address.wrapping_sub(BASE);
        if offset as usize >= REGISTER_SPACE {
            self.bus_error = 2;
            return;
        }
        self.device.run(ACCESS_CYCLES);
        match word {
            Some(word) => self.device.write(offset as u16, word),
            None => self.bus_data = self.device.read(offset as u16),
        }
        self.bus_address += 4 * (self.bus_control >> 16 & 1);
    }
}

/// The states of IEEE 1149.1's TAP controller; `true` marks the instruction register's side.
#[derive(Clone, Copy, PartialEq)]
enum Tap {
    Reset,
    Idle,
    Select(bool),
    Capture(bool),
    Shift(bool),
    Exit1(bool),
    Pause(bool),
    Exit2(bool),
    Update(bool),
}

impl Tap {
    fn next(self, tms: bool) -> Self {
        let (low, high) = match self {
            Self::Reset => (Self::Idle, Self::Reset),
            Self::Idle | Self::Update(_) => (Self::Idle, Self::Select(false)),
            Self::Select(false) => (Self::Capture(false), Self::Select(true)),
            Self::Select(true) => (Self::Capture(true), Self::Reset),
            Self::Capture(ir) | Self::Shift(ir) => (Self::Shift(ir), Self::Exit1(ir)),
            Self::Exit1(ir) => (Self::Pause(ir), Self::Update(ir)),
            Self::Pause(ir) => (Self::Pause(ir), Self::Exit2(ir)),
            Self::Exit2(ir) => (Self::Shift(ir), Self::Update(ir)),
        };
        if tms { high } else { low }
    }
}

const IDCODE: u64 = 0x01;
const DTMCS: u64 = 0x10;
const DMI: u64 = 0x11;

struct Link {
    module: DebugModule,
    tap: Tap,
    instruction: u64,
    /// The register between TDI and TDO, and its length.
    shift: (u64, u32),
    last_read: u32,
    captured: BitVec,
    driver: JtagDriverState,
    cable: Arc<Cable>,
}

impl Link {
    /// One cycle of TCK; returns TDO.
    fn clock(&mut self, tms: bool, tdi: bool) -> bool {
        let (bits, len) = self.shift;
        match (self.tap, self.instruction) {
            (Tap::Capture(true), _) => self.shift = (1, 5),
            (Tap::Capture(_), IDCODE) => self.shift = (0x1000_1FFF, 32),
            (Tap::Capture(_), DTMCS) => self.shift = (1 | 7 << 4, 32),
            (Tap::Capture(_), DMI) => self.shift = (u64::from(self.last_read) << 2, 41),
            (Tap::Capture(_), _) => self.shift = (0, 1),
            (Tap::Shift(_), _) => self.shift.0 = bits >> 1 | u64::from(tdi) << (len - 1),
            _ => {}
        }
        self.tap = self.tap.next(tms);
        let word = self.shift.0;
        match (self.tap, self.instruction, word & 3) {
            (Tap::Reset, ..) => self.instruction = IDCODE,
            (Tap::Update(true), ..) => self.instruction = word,
            (Tap::Update(_), DMI, 1) => self.last_read = self.module.read(word >> 34),
            (Tap::Update(_), DMI, 2) => self.module.write(word >> 34, (word >> 2) as u32),
            _ => {}
        }
        bits & 1 == 1
    }
}

impl std::fmt::Debug for Link {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.get_name())
    }
}

type Outcome<T = ()> = Result<T, DebugProbeError>;

impl RawJtagIo for Link {
    fn state_mut(&mut self) -> &mut JtagDriverState {
        &mut self.driver
    }

    fn state(&self) -> &JtagDriverState {
        &self.driver
    }

    fn shift_bit(&mut self, tms: bool, tdi: bool, capture: bool) -> Outcome {
        if self.cable.unplugged.load(Ordering::Relaxed) {
            return Err(DebugProbeError::Timeout);
        }
        self.cable.clocks.fetch_add(1, Ordering::Relaxed);
        self.driver.state.update(tms);
        let tdo = self.clock(tms, tdi);
        self.captured.extend(capture.then_some(tdo));
        Ok(())
    }

    fn read_captured_bits(&mut self) -> Outcome<BitVec> {
        Ok(std::mem::take(&mut self.captured))
    }
}

impl AutoImplementJtagAccess for Link {}

impl DebugProbe for Link {
    fn get_name(&self) -> &str {
        "simulated JTAG"
    }

    fn speed_khz(&self) -> u32 {
        1000
    }

    fn set_speed(&mut self, _: u32) -> Outcome<u32> {
        Ok(1000)
    }

    fn attach(&mut self) -> Outcome {
        self.select_target(0)
    }

    fn detach(&mut self) -> Result<(), probe_rs::Error> {
        Ok(())
    }

    fn target_reset(&mut self) -> Outcome {
        Err(DebugProbeError::NotImplemented { function_name: "target_reset" })
    }

    fn target_reset_assert(&mut self) -> Outcome {
        self.target_reset()
    }

    fn target_reset_deassert(&mut self) -> Outcome {
        self.target_reset()
    }

    fn select_protocol(&mut self, protocol: WireProtocol) -> Outcome {
        if protocol == WireProtocol::Jtag {
            Ok(())
        } else {
            Err(DebugProbeError::UnsupportedProtocol(protocol))
        }
    }

    fn active_protocol(&self) -> Option<WireProtocol> {
        Some(WireProtocol::Jtag)
    }

    fn try_as_jtag_probe(&mut self) -> Option<&mut dyn JtagAccess> {
        Some(self)
    }

    fn has_riscv_interface(&self) -> bool {
        true
    }

    fn try_get_riscv_interface_builder<'probe>(
        &'probe mut self,
    ) -> Result<Box<dyn RiscvInterfaceBuilder<'probe> + 'probe>, RiscvError> {
        Ok(Box::new(JtagDtmBuilder::new(self)))
    }

    fn into_probe(self: Box<Self>) -> Box<dyn DebugProbe> {
        self
    }
}

/// Attaches probe-rs to a system with this accelerator.
pub fn attach(
    device: Device<Ram>,
    cable: &Arc<Cable>,
) -> Result<probe_rs::Session, probe_rs::Error> {
    let module = DebugModule {
        device,
        halted: false,
        data: 0,
        registers: HashMap::new(),
        command_error: 0,
        bus_control: 0,
        bus_error: 0,
        bus_address: 0,
        bus_data: 0,
    };
    let link = Link {
        module,
        tap: Tap::Reset,
        instruction: IDCODE,
        shift: (0, 1),
        last_read: 0,
        captured: BitVec::new(),
        driver: JtagDriverState::default(),
        cable: cable.clone(),
    };
    let probe = probe_rs::probe::Probe::from_specific_probe(Box::new(link));
    probe.attach("riscv", probe_rs::Permissions::new())
}
