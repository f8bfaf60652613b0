//! Assembles the microprogram.
//!
//! A line is `label: mnemonic operands ; comment`. An expression adds and subtracts numbers and
//! symbols, with no spaces. An operand B is a register, an expression, or `register|expression`.
//! [`constants`] lists the symbols that are defined from the start.
//!
//! | Line | Meaning |
//! |---|---|
//! | `.reg names` | Name the next registers |
//! | `.equ NAME expression` | Name a number |
//! | `.scope alias=register ...` | Rename registers until `.end`. A renamed register loses its other name. Scopes may nest |
//! | `.sha256`, `.keccak`, `.both` | Which kind of core the following lines are for |
//! | `add d, a, B` | Also `sub`, `and`, `or`, `xor`, `shl`, `shr` |
//! | `set d, B`, `wide d, expression` | Copy B, or build a 32-bit number |
//! | `clear` | Zero every register |
//! | `get d, port`, `put port, B` | Read or write a port; a put waits for its unit |
//! | `await a` | Wait until the slot at address a has its result |
//! | `load d, B` | Read a word of memory, without waiting for its slot |
//! | `move count, source, sink` | Copy words. The count may be a register if the source is `input` |
//! | `beq a, B, label` | Also `bne`, `blt`, `bge` |
//! | `jump B`, `call link, B` | A call leaves the return address in `link` |

use std::collections::HashMap;

use crate::constants;
use crate::isa::{
    self, ADDRESS_BITS, Alu, Condition, CoreKind, Count, Get, Instruction, Op, Put, REGISTERS, Sink,
};

/// The register that always holds zero.
const ZERO: u8 = 0;
/// Holds a move's source address when that is not a plain register.
const TEMPORARY: u8 = 1;
/// The width of an instruction's immediate.
const IMMEDIATE_BITS: u16 = 16;
/// The longest program.
const MOST_WORDS: usize = 1 << ADDRESS_BITS;

type Outcome<T = ()> = Result<T, String>;
type Symbols = HashMap<String, u32>;

/// One file of the program.
pub(crate) struct Source {
    pub name: &'static str,
    pub text: &'static str,
}

pub(crate) struct Program {
    pub instructions: Vec<Instruction>,
    pub symbols: Symbols,
}

/// An error names the file and the line.
pub(crate) fn assemble(sources: &[Source], core: CoreKind) -> Outcome<Program> {
    let predefined = constants::from_register_map().collect();
    let first = Assembler::new(core, Pass::FindLabels, predefined).run(sources)?;
    Assembler::new(core, Pass::Emit, first.symbols).run(sources)
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    /// A symbol that is not yet defined reads as zero.
    FindLabels,
    Emit,
}

/// An operand B: a register or-ed with a number.
#[derive(Clone, Copy)]
struct Operand {
    register: u8,
    immediate: u16,
}

impl Operand {
    const NONE: Self = Self::number(0);

    const fn number(immediate: u16) -> Self {
        Self { register: ZERO, immediate }
    }
}

struct Assembler {
    core: CoreKind,
    pass: Pass,
    program: Program,
    /// Each register's name at this line.
    registers: Vec<&'static str>,
    /// The names outside each open scope, the innermost last.
    outer_names: Vec<Vec<&'static str>>,
}

impl Assembler {
    fn new(core: CoreKind, pass: Pass, symbols: Symbols) -> Self {
        let program = Program { instructions: Vec::new(), symbols };
        Self { core, pass, program, registers: Vec::new(), outer_names: Vec::new() }
    }

    fn run(mut self, sources: &[Source]) -> Outcome<Program> {
        for Source { name, text } in sources {
            let mut is_for_this_core = true;
            for (number, line) in (1..).zip(text.lines()) {
                match line {
                    ".sha256" => is_for_this_core = self.core == CoreKind::Sha256,
                    ".keccak" => is_for_this_core = self.core == CoreKind::Keccak,
                    ".both" => is_for_this_core = true,
                    _ if is_for_this_core => {
                        self.line(line).map_err(|why| format!("{name}:{number}: {why}"))?;
                    }
                    _ => {}
                }
            }
            if !self.outer_names.is_empty() {
                return Err(format!("{name}: a `.scope` has no `.end`"));
            }
        }
        Ok(self.program)
    }

    fn line(&mut self, line: &'static str) -> Outcome {
        let mut code = line.split_once(';').map_or(line, |(code, _comment)| code);
        if let Some((label, rest)) = code.split_once(':') {
            self.define(label, self.program.instructions.len() as u32)?;
            code = rest;
        }
        match split_word(code) {
            ("", _) => Ok(()),
            (".reg", names) => names.split_whitespace().try_for_each(|name| self.declare(name)),
            (".equ", definition) => {
                let (name, expression) = split_word(definition);
                self.define(name, self.evaluate(expression)?)
            }
            (".scope", aliases) => self.open_scope(aliases),
            (".end", _) => {
                self.registers = self.outer_names.pop().ok_or("this `.end` has no `.scope`")?;
                Ok(())
            }
            (mnemonic, operands) => {
                self.instruction(mnemonic, &Vec::from_iter(operands.split(',').map(str::trim)))
            }
        }
    }

    fn declare(&mut self, register: &'static str) -> Outcome {
        self.check_unused(register)?;
        if self.registers.len() == REGISTERS {
            return Err(format!("`{register}` is one too many: there are {REGISTERS} registers"));
        }
        self.registers.push(register);
        Ok(())
    }

    fn open_scope(&mut self, aliases: &'static str) -> Outcome {
        self.outer_names.push(self.registers.clone());
        for pair in aliases.split_whitespace() {
            let (alias, register) = pair.split_once('=').ok_or("write `alias=register`")?;
            self.check_unused(alias)?;
            let number = self.register(register)?;
            self.registers[usize::from(number)] = alias;
        }
        Ok(())
    }

    fn define(&mut self, name: &str, value: u32) -> Outcome {
        match self.pass {
            Pass::FindLabels => self.check_unused(name)?,
            Pass::Emit if self.program.symbols[name] != value => {
                return Err(format!("`{name}` depends on a symbol that is defined after it"));
            }
            Pass::Emit => {}
        }
        self.program.symbols.insert(name.into(), value);
        Ok(())
    }

    fn check_unused(&self, name: &str) -> Outcome {
        if self.is_defined(name) { Err(format!("`{name}` already has a meaning")) } else { Ok(()) }
    }

    fn is_defined(&self, name: &str) -> bool {
        self.registers.contains(&name) || self.program.symbols.contains_key(name)
    }

    fn instruction(&mut self, mnemonic: &str, operands: &[&str]) -> Outcome {
        let (op, a, b) = match (mnemonic, operands) {
            ("wide", [d, expression]) => return self.wide(d, expression),
            ("move", [count, source, sink]) => return self.copy(count, source, sink),
            ("clear", [""]) => {
                for d in ZERO + 1..REGISTERS as u8 {
                    self.push(Op::Get(Get::Zero, d), ZERO, Operand::NONE)?;
                }
                return Ok(());
            }
            ("set", [d, b]) => (Op::Alu(Alu::Or, self.register(d)?), ZERO, *b),
            ("get", [d, port]) => (Op::Get(Get::named(port)?, self.register(d)?), ZERO, ""),
            ("put", [port, b]) => (Op::Put(Put::named(port)?), ZERO, *b),
            ("await", [a]) => (Op::Put(Put::Await), self.register(a)?, ""),
            ("load", [d, b]) => (Op::Load(self.register(d)?), ZERO, *b),
            ("jump", [b]) => (Op::Jump(TEMPORARY), ZERO, *b),
            ("call", [link, b]) => (Op::Jump(self.register(link)?), ZERO, *b),
            (_, [a, b, label]) if Condition::named(mnemonic).is_ok() => {
                let op = Op::Branch(Condition::named(mnemonic)?, self.evaluate(label)? as u16);
                (op, self.register(a)?, *b)
            }
            (_, [d, a, b]) => {
                (Op::Alu(Alu::named(mnemonic)?, self.register(d)?), self.register(a)?, *b)
            }
            _ => return Err(format!("no instruction `{mnemonic}` takes these operands")),
        };
        self.push(op, a, self.operand(b)?)
    }

    fn wide(&mut self, d: &str, expression: &str) -> Outcome {
        let d = self.register(d)?;
        let number = self.evaluate(expression)?;
        self.push(Op::Alu(Alu::Or, d), ZERO, Operand::number((number >> IMMEDIATE_BITS) as u16))?;
        self.push(Op::Alu(Alu::Shl, d), d, Operand::number(IMMEDIATE_BITS))?;
        self.push(Op::Alu(Alu::Or, d), d, Operand::number(number as u16))
    }

    /// A `move`. Its operand a is the source's address, or the count if a register gives that.
    fn copy(&mut self, count: &str, source: &str, sink: &str) -> Outcome {
        let (source, from) = split_word(source);
        let (sink, to) = split_word(sink);
        let (count, a_text) = Count::named(count).map_or((Count::Long, count), |kind| (kind, from));
        let operand = self.operand(a_text)?;
        // Both passes must emit as many instructions, and the first reads a later label as zero.
        let is_register = operand.immediate == 0 && (a_text.is_empty() || self.is_defined(a_text));
        if !is_register {
            self.push(Op::Alu(Alu::Or, TEMPORARY), ZERO, operand)?;
        }
        let a = if is_register { operand.register } else { TEMPORARY };
        let op = Op::Move(count, isa::Source::named(source)?, Sink::named(sink)?);
        self.push(op, a, self.operand(to)?)
    }

    fn push(&mut self, op: Op, a: u8, Operand { register: b, immediate }: Operand) -> Outcome {
        if self.program.instructions.len() == MOST_WORDS {
            return Err(format!("the sequencer addresses only {MOST_WORDS} words"));
        }
        let bits = op.immediate_bits();
        if self.pass == Pass::Emit && u32::from(immediate) >> bits != 0 {
            return Err(format!("{immediate} needs a register: only {bits} bits fit here"));
        }
        self.program.instructions.push(Instruction { op, a, b, immediate });
        Ok(())
    }

    fn register(&self, name: &str) -> Outcome<u8> {
        let number = self.registers.iter().position(|&known| known == name);
        number.map(|number| number as u8).ok_or_else(|| format!("no register is `{name}` here"))
    }

    fn operand(&self, text: &str) -> Outcome<Operand> {
        let (register, value) = match (text.split_once('|'), self.register(text)) {
            (Some((register, expression)), _) => {
                (self.register(register)?, self.evaluate(expression)?)
            }
            (None, Ok(register)) => (register, 0),
            (None, Err(_)) if text.is_empty() => return Ok(Operand::NONE),
            (None, Err(_)) => (ZERO, self.evaluate(text)?),
        };
        let immediate = value.try_into().map_err(|_| format!("`{text}` needs `wide`"))?;
        Ok(Operand { register, immediate })
    }

    fn evaluate(&self, expression: &str) -> Outcome<u32> {
        let mut sum = 0u32;
        for difference in expression.split('+') {
            for (position, term) in difference.split('-').enumerate() {
                let value = self.term(term)?;
                sum = if position == 0 { sum.wrapping_add(value) } else { sum.wrapping_sub(value) };
            }
        }
        Ok(sum)
    }

    fn term(&self, text: &str) -> Outcome<u32> {
        let number = match text.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16),
            None => text.parse(),
        };
        match number.ok().or_else(|| self.program.symbols.get(text).copied()) {
            Some(value) => Ok(value),
            None if self.pass == Pass::FindLabels => Ok(0),
            None => Err(format!("nothing is `{text}` here")),
        }
    }
}

fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(' ').map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &'static str) -> Outcome<Vec<u64>> {
        let registers = Source { name: "registers", text: ".reg zero at t u" };
        let program = assemble(&[registers, Source { name: "test", text }], CoreKind::Sha256)?;
        Ok(program.instructions.into_iter().map(Instruction::encode).collect())
    }

    #[test]
    fn aliases_and_constants_only_name_things() {
        let named = "
            .scope sum=t
            .scope total=sum step=u
            add total, step, Opcode.Sign-Opcode.Hash+1
            .end
            load sum, u|LEAF
            .end
            set t, Fault.NoKey";
        let plain = words("add t, u, 8\nload t, u|40\nset t, 7").unwrap();
        assert_eq!(words(named), Ok(plain));
    }

    #[test]
    fn a_branch_reaches_the_last_of_2048_words_and_no_more_fit() {
        let program = |words: usize| {
            format!("beq t, 1023, last\n{}last: jump last", "set t, 0\n".repeat(words - 2)).leak()
        };
        let longest = words(program(2048)).unwrap();
        // The target is the field d and the immediate's top six bits, as `hbs_sequencer.sv` reads it.
        let branch = longest[0];
        assert_eq!(((branch >> 26) & 0x1f) << 6 | (branch >> 10) & 0x3f, 2047);
        assert_eq!(branch & 0x3ff, 1023);
        assert_eq!(longest[2047] & 0xffff, 2047);
        let error = "test:2049: the sequencer addresses only 2048 words";
        assert_eq!(words(program(2049)), Err(error.into()));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, error) in [
            (".scope sum=t\nset t, 1\n.end", "test:2: no register is `t` here"),
            (".scope sum=t\nset u, t\n.end", "test:2: nothing is `t` here"),
            (".scope sum=t\n.end\nset sum, 1", "test:3: no register is `sum` here"),
            (".scope u=t\n.end", "test:1: `u` already has a meaning"),
            (".scope sum=t", "test: a `.scope` has no `.end`"),
            (".end", "test:1: this `.end` has no `.scope`"),
            ("again:\nagain:", "test:2: `again` already has a meaning"),
            (".equ A B\n.equ B 1", "test:1: `A` depends on a symbol that is defined after it"),
            ("put fail, Fault.Typo", "test:1: nothing is `Fault.Typo` here"),
            ("put typo, 0", "test:1: `typo` is no Put"),
            ("set t, 0x10000", "test:1: `0x10000` needs `wide`"),
            ("a: beq t, 1024, a", "test:1: 1024 needs a register: only 10 bits fit here"),
            ("set t", "test:1: no instruction `set` takes these operands"),
        ] {
            assert_eq!(words(text), Err(error.into()));
        }
    }
}
