//! `hbs_sequencer.sv`: runs the microprogram.

use hbs_microcode::isa::{Alu, Condition, CoreKind, Instruction, Op, Put, REGISTERS};

/// A jump addresses the program memory, fetches, and reads its operands.
const AFTER_JUMP: u32 = 3;

pub(super) struct Sequencer {
    program: &'static [Instruction],
    registers: [u32; REGISTERS],
    pc: usize,
    /// Cycles before the instruction at `pc` executes; `None` when halted.
    delay: Option<u32>,
    /// Cycles for which it has executed, counted as far as a shift needs.
    age: u32,
}

/// An instruction in execution, with its operands.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub op: Op,
    pub a: u32,
    pub b: u32,
    pub first: bool,
}

impl Sequencer {
    pub fn new(keccak: bool) -> Self {
        let core = if keccak { CoreKind::Keccak } else { CoreKind::Sha256 };
        let program = hbs_microcode::program(core);
        Self { program, registers: [0; REGISTERS], pc: 0, delay: None, age: 0 }
    }

    pub fn enter(&mut self, address: usize) {
        self.pc = address;
        self.delay = Some(AFTER_JUMP);
        self.age = 0;
    }

    pub fn step(&self) -> Option<Step> {
        (self.delay == Some(0)).then(|| {
            let Instruction { op, a, b, immediate } = self.program[self.pc];
            let [a, b] = [a, b].map(|number| self.registers[usize::from(number) % REGISTERS]);
            Step { op, a, b: b | u32::from(immediate), first: self.age == 0 }
        })
    }

    /// `answer` is the value of a get, or of a put, load or move that ends in this cycle. Returns
    /// whether anything changed.
    pub fn tick(&mut self, step: Option<Step>, answer: Option<u32>) -> bool {
        let Some(Step { op, a, b, first }) = step else {
            self.delay = self.delay.map(|cycles| cycles - 1);
            return self.delay.is_some();
        };
        let mut write = None;
        let mut target = None;
        match (op, answer) {
            (Op::Alu(Alu::Shl | Alu::Shr, _), _) if self.age < b % u32::BITS => {
                self.age += 1;
                return true;
            }
            (Op::Alu(alu, d), _) => write = Some((d, compute(alu, a, b))),
            (Op::Branch(when, to), _) => target = holds(when, a, b).then_some(usize::from(to)),
            (Op::Jump(d), _) => {
                write = Some((d, self.pc as u32 + 1));
                target = Some(b as usize);
            }
            (_, None) => {
                self.age = 1;
                return first;
            }
            (Op::Get(_, d) | Op::Load(d), Some(value)) => write = Some((d, value)),
            (Op::Put(_) | Op::Move(..), Some(_)) => {}
        }
        if let Some((d, value)) = write {
            self.registers[usize::from(d) % REGISTERS] = value;
        }
        match target {
            Some(address) => self.enter(address),
            None => {
                self.pc += 1;
                self.age = 0;
                self.delay = (!matches!(op, Op::Put(Put::End))).then_some(1);
            }
        }
        true
    }
}

fn compute(alu: Alu, a: u32, b: u32) -> u32 {
    match alu {
        Alu::Add => a.wrapping_add(b),
        Alu::Sub => a.wrapping_sub(b),
        Alu::And => a & b,
        Alu::Or => a | b,
        Alu::Xor => a ^ b,
        Alu::Shl => a.wrapping_shl(b),
        Alu::Shr => a.wrapping_shr(b),
    }
}

fn holds(condition: Condition, a: u32, b: u32) -> bool {
    match condition {
        Condition::Equal => a == b,
        Condition::Unequal => a != b,
        Condition::Less => a < b,
        Condition::NotLess => a >= b,
    }
}
