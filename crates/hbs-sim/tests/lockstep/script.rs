//! Draws commands: mostly sound ones on small trees, with a wrong operand now and then.

use hbs_emu::bench::Random;
use hbs_emu::{Hardware, HashCore};
use hbs_hal::regs::{self, Opcode, status};

/// The operands from `SCHEME` to the end of `IDENTIFIER`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tree([u32; 16]);

impl Tree {
    /// With `builds`, one that is cheap enough to compute leaves of.
    fn draw(random: &mut Random, hardware: &Hardware, builds: bool) -> Self {
        // An XMSS leaf is the work of ten or more LMS leaves.
        let xmss = !hardware.lms || hardware.xmss && random.below(if builds { 8 } else { 3 }) == 0;
        let mut words = std::array::from_fn(|_| random.word());
        words[0] = xmss.into();
        words[1] = if random.below(if xmss && builds { 4 } else { 2 }) == 0 { 32 } else { 24 };
        words[2] = match (xmss, builds) {
            (true, _) => 4,
            (_, true) => [1, 2, 2, 2, 2, 4][random.below(6) as usize],
            _ => [1, 2, 2, 4, 4, 4, 4, 8][random.below(8) as usize],
        };
        words[3] = 1 + random.below(hardware.max_height);
        words[4] %= 12;
        Self(words)
    }

    fn is_xmss(&self) -> bool {
        self.0[0] == 1
    }

    fn n(&self) -> usize {
        self.0[1] as usize
    }

    fn height(&self) -> u32 {
        self.0[3]
    }

    fn chains(&self) -> u32 {
        let w = self.0[2];
        let steps = (1 << self.0[2]) - 1;
        let digits = 8 * self.0[1] / w;
        digits + (digits * steps).ilog2() / w + 1
    }
}

#[derive(Default)]
pub struct Command {
    pub opcode: u32,
    pub variant: bool,
    pub writes: Vec<(u16, u32)>,
    /// The input's byte strings, each with the operand for its address.
    pub input: Vec<(u16, Vec<u8>)>,
    pub sideload: Vec<u32>,
}

impl Command {
    fn words(&mut self, offset: u16, words: &[u32]) {
        self.writes.extend((offset..).step_by(4).zip(words.iter().copied()));
    }
}

/// The key that the host last loaded, and what the device has told it of that key.
#[derive(Default)]
pub struct Key {
    tree: Tree,
    secrets: [u32; 16],
    pub root: Vec<u32>,
    pub exported: Vec<u32>,
}

pub struct Script {
    pub random: Random,
    pub hardware: Hardware,
    pub key: Key,
}

impl Script {
    fn bytes(&mut self, len: usize) -> Vec<u8> {
        hbs_testkit::bytes(self.random.word().into(), len)
    }

    fn noise<const N: usize>(&mut self) -> [u32; N] {
        std::array::from_fn(|_| self.random.word())
    }

    fn message(&mut self, command: &mut Command) -> (u16, Vec<u8>) {
        let len = self.random.below(3) * self.random.below(100);
        command.writes.push((regs::DATA_LEN, len));
        (regs::DATA_ADDR, self.bytes(len as usize))
    }

    /// The next command for a device that shows this status and index.
    pub fn draw(&mut self, status: u32, index: u32) -> Command {
        let mut command = Command { variant: self.random.below(2) == 0, ..Command::default() };
        let seeded = !self.hardware.verify_only || self.random.below(8) == 0;
        let opcode = match self.random.below(if seeded { 24 } else { 10 }) {
            0..2 => self.hash(&mut command),
            2..5 => self.chains(&mut command),
            5..7 => self.joins(&mut command),
            7..10 => self.verify(&mut command),
            10 => self.leaves(&mut command),
            11 => self.subtree(&mut command),
            _ => self.signer(&mut command, status, index),
        };
        command.opcode = opcode as u32;

        match self.random.below(32) {
            0 => command.opcode = [0, 12, 15][self.random.below(3) as usize],
            1 => command.writes.push((regs::SCHEME + 4 * self.random.below(4) as u16, 26)),
            2 => {
                let operands =
                    [regs::LEAF, regs::COUNT, regs::FLOOR, regs::DATA_LEN, regs::POSITION];
                let value = [1 << 28, !0][self.random.below(2) as usize];
                command.writes.push((operands[self.random.below(5) as usize], value));
            }
            _ => {}
        }
        command
    }

    fn on_tree(&mut self, command: &mut Command, builds: bool) -> Tree {
        let tree = Tree::draw(&mut self.random, &self.hardware, builds);
        command.words(regs::SCHEME, &tree.0);
        command.words(regs::SEED, &self.noise::<8>());
        command.writes.push((regs::LEAF, self.random.below(1 << tree.height())));
        tree
    }

    fn hash(&mut self, command: &mut Command) -> Opcode {
        let keccak = self.hardware.hash == HashCore::Keccak;
        let len = if keccak { 136 } else { 64 } * (1 + self.random.below(5));
        if keccak && command.variant {
            command.input.push((regs::RANDOMIZER_ADDR, self.bytes(200)));
        }
        command.words(regs::VALUE, &self.noise::<8>());
        command.writes.push((regs::DATA_LEN, len));
        command.input.push((regs::DATA_ADDR, self.bytes(len as usize)));
        Opcode::Hash
    }

    fn chains(&mut self, command: &mut Command) -> Opcode {
        let tree = self.on_tree(command, false);
        command.variant &= !self.hardware.verify_only || self.random.below(8) == 0;
        let most = if self.random.below(8) == 0 { 200 } else { 12 };
        let count = 1 + self.random.below(most);
        let mut records = Vec::new();
        for _ in 0..count {
            let to = self.random.below((1 << tree.0[2]).min(if count > 12 { 3 } else { 256 }));
            let from = if command.variant { 0 } else { to.saturating_sub(self.random.below(20)) };
            let chain = match self.random.below(100) {
                0 if count <= 12 => tree.chains(),
                1..6 if !tree.is_xmss() => 0xFFFD + self.random.below(3),
                _ => self.random.below(tree.chains()),
            };
            records.extend((chain << 16 | from << 8 | to).to_be_bytes());
            records.extend(self.bytes(if command.variant { 0 } else { tree.n() }));
        }
        command.writes.push((regs::COUNT, count));
        command.input.push((regs::DATA_ADDR, records));
        Opcode::Chains
    }

    fn joins(&mut self, command: &mut Command) -> Opcode {
        let tree = self.on_tree(command, false);
        command.variant &= tree.is_xmss() || self.random.below(8) == 0;
        let height = if command.variant { 7 } else { tree.height() };
        let floor = self.random.below(height);
        let parents = 1 << (height - floor - 1);
        let first = self.random.below(parents);
        let most = if self.random.below(8) == 0 { 40 } else { 8 };
        let count = 1 + self.random.below((parents - first).min(most));
        command.words(regs::COUNT, &[count, floor]);
        command.writes.push((regs::POSITION, first));
        command.input.push((regs::DATA_ADDR, self.bytes(2 * count as usize * tree.n())));
        Opcode::Joins
    }

    fn verify(&mut self, command: &mut Command) -> Opcode {
        let tree = self.on_tree(command, false);
        command.words(regs::VALUE, &self.noise::<8>());
        command.words(regs::MESSAGE_INDEX_HI, &self.noise::<2>());
        if !command.variant {
            let message = self.message(command);
            command.input = vec![(regs::RANDOMIZER_ADDR, self.bytes(tree.n())), message];
        }
        command.input.push((regs::OTS_ADDR, self.bytes(tree.chains() as usize * tree.n())));
        command.input.push((regs::PATH_ADDR, self.bytes(tree.height() as usize * tree.n())));
        Opcode::Verify
    }

    fn leaves(&mut self, command: &mut Command) -> Opcode {
        let tree = self.on_tree(command, true);
        let count = 1 + self.random.below(if tree.is_xmss() { 2 } else { 4 });
        let leaves = (0..count).flat_map(|_| self.random.below(1 << tree.height()).to_be_bytes());
        command.input.push((regs::DATA_ADDR, leaves.collect()));
        command.writes.push((regs::COUNT, count));
        Opcode::Leaves
    }

    fn subtree(&mut self, command: &mut Command) -> Opcode {
        let tree = self.on_tree(command, true);
        let height = self.random.below(if tree.is_xmss() { 2 } else { 4 }).min(tree.height());
        let first = self.random.below(1 << tree.height()) >> height << height;
        command.words(regs::LEAF, &[first, height, self.random.below(height + 1)]);
        Opcode::Subtree
    }

    /// Mostly the next step in a key's life: load, build or import, sign, export, and load again.
    fn signer(&mut self, command: &mut Command, word: u32, index: u32) -> Opcode {
        let spent = index >> self.key.tree.height() != 0;
        let resumable = !self.key.exported.is_empty() && !self.key.root.is_empty();
        let opcode = match self.random.below(16) {
            _ if self.key.tree.height() == 0 => Opcode::LoadKey,
            0 => [Opcode::Build, Opcode::Sign, Opcode::Export, Opcode::Import]
                [self.random.below(4) as usize],
            _ if !status::KEY_LOADED.is_set(word) || spent => Opcode::LoadKey,
            1..12 if !status::KEY_READY.is_set(word) && resumable => Opcode::Import,
            _ if !status::KEY_READY.is_set(word) => Opcode::Build,
            1..3 => Opcode::LoadKey,
            3..6 => Opcode::Export,
            _ => Opcode::Sign,
        };
        let mut next = index;
        if opcode == Opcode::LoadKey && (spent || !resumable || self.random.below(4) == 0) {
            let mut tree = Tree::draw(&mut self.random, &self.hardware, true);
            tree.0[3] =
                if tree.is_xmss() { 1 + self.random.below(2) } else { 2 + self.random.below(4) };
            next = self.random.below(2) * self.random.below(1 << tree.height());
            self.key = Key { tree, secrets: self.noise(), ..Key::default() };
        }
        command.words(regs::SCHEME, &self.key.tree.0);
        command.variant &= opcode == Opcode::LoadKey;
        match opcode {
            Opcode::LoadKey => {
                command.writes.push((regs::LEAF, next + self.random.below(2)));
                if command.variant {
                    command.sideload = self.key.secrets.into();
                } else {
                    command.words(regs::SEED, &self.key.secrets);
                }
            }
            Opcode::Sign => {
                let durable = index + [0, 1, 1, 1, 1, 1, 1, 5][self.random.below(8) as usize];
                command.writes.push((regs::DURABLE, durable));
                command.input = vec![self.message(command)];
            }
            Opcode::Import => {
                let mut state: Vec<_> =
                    self.key.exported.iter().flat_map(|w| w.to_be_bytes()).collect();
                // A state that is too short would leave the device waiting for the rest.
                let height = self.key.tree.height();
                state.resize(
                    4 * (24 + 40 * height + (8 << height.min(self.hardware.bds_k))) as usize,
                    0,
                );
                if self.random.below(5) == 0 {
                    let at = self.random.below(state.len() as u32);
                    state[at as usize] ^= 1;
                }
                command.words(regs::VALUE, &self.key.root);
                command.input.push((regs::DATA_ADDR, state));
            }
            _ => {}
        }
        opcode
    }
}
