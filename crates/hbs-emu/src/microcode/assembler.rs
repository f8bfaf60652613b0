//! Assembles the microprogram. It reads only this crate's own sources, so a mistake is a panic.
//!
//! A line is `label: mnemonic operands ; comment`. An operand B is a register, a sum of numbers and
//! symbols, or `register|sum`.
//!
//! | Line | Meaning |
//! |---|---|
//! | `.reg names`, `.equ NAME number` | Name the next registers, or a number |
//! | `.sha256`, `.keccak`, `.both` | Which kind of core the following lines are for |
//! | `add d, a, B` | Also `sub`, `and`, `or`, `xor`, `shl`, `shr` |
//! | `set d, B`, `wide d, number` | Copy B, or build a 32-bit number |
//! | `clear` | Zero every register |
//! | `get d, port`, `put port, B` | Read or write a port; a put waits for its unit |
//! | `await a` | Wait until the slot at address a has its result |
//! | `load d, B` | Read a word of memory, without waiting for its slot |
//! | `move count, source, sink` | Copy words. The count may be a register if the source is `input` |
//! | `beq a, B, label` | Also `bne`, `blt`, `bge` |
//! | `jump B`, `call link, B` | A call leaves the return address in `link` |

use std::collections::HashMap;

use super::isa::{Alu, Condition, Count, Get, Instruction, Op, Put, Sink, Source};

const ZERO: u8 = 0;
/// Holds a move's source address when that is not a plain register.
const TEMPORARY: u8 = 1;

type Symbols = HashMap<&'static str, u32>;

pub(super) fn assemble(sources: &[&'static str], keccak: bool) -> (Vec<Instruction>, Symbols) {
    let mut assembler = Assembler::default();
    // The first pass finds the labels.
    for last_pass in [false, true] {
        assembler = Assembler { symbols: assembler.symbols, last_pass, ..Assembler::default() };
        let mut wanted = true;
        for line in sources.iter().flat_map(|source| source.lines()) {
            match line {
                ".sha256" => wanted = !keccak,
                ".keccak" => wanted = keccak,
                ".both" => wanted = true,
                _ if wanted => assembler.line(line).unwrap_or_else(|| panic!("bad line `{line}`")),
                _ => {}
            }
        }
    }
    (assembler.program, assembler.symbols)
}

#[derive(Default)]
struct Assembler {
    symbols: Symbols,
    registers: Vec<&'static str>,
    program: Vec<Instruction>,
    last_pass: bool,
}

impl Assembler {
    fn line(&mut self, line: &'static str) -> Option<()> {
        let mut text = line.split(';').next()?;
        if let Some((label, rest)) = text.split_once(':') {
            self.define(label, self.program.len() as u32)?;
            text = rest;
        }
        let (mnemonic, rest) = split_word(text);
        let operands: Vec<_> = rest.split(',').map(str::trim).collect();
        match (mnemonic, &operands[..]) {
            ("", _) => {}
            (".reg", _) => {
                self.registers.extend(rest.split_whitespace());
                (self.registers.len() <= 32).then_some(())?;
            }
            (".equ", _) => self.define(split_word(rest).0, self.sum(split_word(rest).1)?)?,
            ("set", [d, b]) => self.emit(Op::Alu(Alu::Or, self.register(d)?), ZERO, b)?,
            ("wide", [d, number]) => {
                let (d, number) = (self.register(d)?, self.sum(number)?);
                self.push(Op::Alu(Alu::Or, d), ZERO, (ZERO, (number >> 16) as u16));
                self.push(Op::Alu(Alu::Shl, d), d, (ZERO, 16));
                self.push(Op::Alu(Alu::Or, d), d, (ZERO, number as u16));
            }
            ("clear", _) => (1..32).for_each(|d| self.push(Op::Get(Get::Zero, d), ZERO, (ZERO, 0))),
            ("get", [d, port]) => {
                self.emit(Op::Get(Get::named(port)?, self.register(d)?), ZERO, "0")?;
            }
            ("put", [port, b]) => self.emit(Op::Put(Put::named(port)?), ZERO, b)?,
            ("await", [a]) => self.emit(Op::Put(Put::Await), self.register(a)?, "0")?,
            ("load", [d, b]) => self.emit(Op::Load(self.register(d)?), ZERO, b)?,
            ("move", [count, source, sink]) => self.emit_move(count, source, sink)?,
            ("jump", [b]) => self.emit(Op::Jump(TEMPORARY), ZERO, b)?,
            ("call", [link, b]) => self.emit(Op::Jump(self.register(link)?), ZERO, b)?,
            (_, [first, second, third]) => match Condition::named(mnemonic) {
                Some(when) => {
                    let op = Op::Branch(when, self.sum(third)? as u16);
                    self.emit(op, self.register(first)?, second)?;
                }
                None => {
                    let op = Op::Alu(Alu::named(mnemonic)?, self.register(first)?);
                    self.emit(op, self.register(second)?, third)?;
                }
            },
            _ => return None,
        }
        Some(())
    }

    fn emit_move(&mut self, count: &str, source: &str, sink: &str) -> Option<()> {
        let ((source, from), (sink, to)) = (split_word(source), split_word(sink));
        let (count, from) = Count::named(count).map_or((Count::Long, count), |count| (count, from));
        let a = match self.operand(from)? {
            (register, 0) if self.is_known(from) => register,
            address => {
                self.push(Op::Alu(Alu::Or, TEMPORARY), ZERO, address);
                TEMPORARY
            }
        };
        self.emit(Op::Move(count, Source::named(source)?, Sink::named(sink)?), a, to)
    }

    /// A move's length must not depend on a label, which the first pass reads as zero.
    fn is_known(&self, text: &str) -> bool {
        text.is_empty() || self.register(text).is_some() || self.symbols.contains_key(text)
    }

    fn emit(&mut self, op: Op, a: u8, b: &str) -> Option<()> {
        self.push(op, a, self.operand(b)?);
        Some(())
    }

    fn push(&mut self, op: Op, a: u8, (b, immediate): (u8, u16)) {
        self.program.push(Instruction { op, a, b, immediate });
    }

    fn define(&mut self, name: &'static str, value: u32) -> Option<()> {
        let earlier = self.symbols.insert(name, value);
        (earlier == self.last_pass.then_some(value) && self.register(name).is_none()).then_some(())
    }

    fn register(&self, name: &str) -> Option<u8> {
        self.registers.iter().position(|&known| known == name).map(|number| number as u8)
    }

    fn operand(&self, text: &str) -> Option<(u8, u16)> {
        let (register, sum) = match (text.split_once('|'), self.register(text)) {
            (Some((register, sum)), _) => (self.register(register)?, sum),
            (None, Some(register)) => (register, "0"),
            (None, None) => (ZERO, if text.is_empty() { "0" } else { text }),
        };
        Some((register, self.sum(sum)?.try_into().ok()?))
    }

    fn sum(&self, text: &str) -> Option<u32> {
        let term = |term: &str| match term.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => (term.parse().ok())
                .or_else(|| self.symbols.get(term).copied())
                .or((!self.last_pass).then_some(0)),
        };
        text.split('+').map(term).sum()
    }
}

fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(' ').map_or((text, ""), |(word, rest)| (word, rest.trim()))
}
