//! The symbols that the microprogram takes from the register description, `rtl/hbs.rdl`.

use hbs_hal::regs::{self, Fault, Opcode, command, status};

macro_rules! by_name {
    ($($name:ident)*) => { [$((stringify!($name), regs::$name)),*] };
}

/// `Opcode.Hash` and so on, `Fault.NoKey` and so on, and each operand's offset in words from the
/// first.
pub(crate) fn from_register_map() -> impl Iterator<Item = (String, u32)> {
    let opcodes = (0..=command::OPCODE.get(u32::MAX))
        .filter_map(Opcode::from_bits)
        .map(|opcode| (format!("Opcode.{opcode:?}"), opcode as u32));
    let faults = (0..=status::FAULT.get(u32::MAX))
        .filter_map(Fault::from_bits)
        .map(|fault| (format!("Fault.{fault:?}"), fault as u32));
    let operands = by_name!(
        SCHEME N W HEIGHT LAYER IDENTIFIER SEED PRF_KEY VALUE LEAF COUNT FLOOR DATA_ADDR DATA_LEN
        OTS_ADDR PATH_ADDR MESSAGE_INDEX_HI MESSAGE_INDEX_LO RANDOMIZER_ADDR POSITION
    );
    let operands =
        operands.map(|(name, offset)| (name.to_owned(), u32::from(offset - regs::SCHEME) / 4));
    opcodes.chain(faults).chain(operands)
}
