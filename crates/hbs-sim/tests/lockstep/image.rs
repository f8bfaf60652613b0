//! The host's use of the image core, in between its accesses for a command.

use hbs_emu::bench::{Model, Random};
use hbs_hal::regs::{self, ImageState, image_control, image_status};

const BLOCK_WORDS: u32 = 16;
const QUEUE_WORDS: u32 = 32;

pub struct ImageHost {
    random: Random,
    /// Whether the open hash has had a fetch.
    has_fetched: bool,
    /// The states that the image core has shown.
    states: Vec<ImageState>,
    /// How often a hash value was read after a fetch.
    fetched_hashes: u32,
}

impl ImageHost {
    pub fn new(seed: u64) -> Self {
        Self { random: Random(seed), has_fetched: false, states: Vec::new(), fetched_hashes: 0 }
    }

    /// Whether every state has come up, and a fair number of fetches have led to a hash value.
    pub fn covers_all(&self) -> bool {
        use ImageState::{Closed, Misused, Open, ReadFailed};
        [Closed, Open, ReadFailed, Misused].iter().all(|state| self.states.contains(state))
            && self.fetched_hashes >= 20
    }

    /// Takes a few steps, most of them sound.
    pub fn act(&mut self, models: &mut impl Model) {
        for _ in 0..self.random.below(5) {
            self.step(models);
            let pause = self.random.delay() * self.random.below(8);
            models.run_until_irq(pause.into());
        }
    }

    fn step(&mut self, models: &mut impl Model) {
        let word = models.read(regs::IMAGE_STATUS);
        let state = ImageState::from_bits(image_status::STATE.get(word)).unwrap();
        let is_busy = image_status::BUSY.is_set(word);
        let free = image_status::IN_FREE.get(word);
        if !self.states.contains(&state) {
            self.states.push(state);
        }
        match self.random.below(32) {
            0 => self.stray_write(models),
            1 => self.open(models),
            2..5 => {
                let enable = self.random.below(2);
                models.write(regs::IMAGE_CONTROL, image_control::IRQ_IDLE.put(enable));
            }
            _ if state != ImageState::Open && !is_busy => self.open(models),
            5..14 => {
                self.read_hash(models);
                self.fetched_hashes += u32::from(self.has_fetched && !is_busy);
            }
            14..24 if free == QUEUE_WORDS && !is_busy => self.fetch(models),
            choice => {
                // Mostly up to the end of a block.
                let words = if choice == 31 { self.random.below(free + 1) } else { free };
                let words = if choice % 2 == 0 && !is_busy { words % BLOCK_WORDS } else { words };
                (0..words).for_each(|_| models.write(regs::IMAGE_DATA, self.random.word()));
            }
        }
    }

    fn open(&mut self, models: &mut impl Model) {
        models.write(regs::IMAGE_CONTROL, image_control::OPEN.put(1));
        self.has_fetched = false;
        match self.random.below(3) {
            0 => self.read_hash(models),
            1 => models.write(regs::IMAGE_DATA, self.random.word()),
            _ => {}
        }
    }

    fn read_hash(&mut self, models: &mut impl Model) {
        for word in 0..regs::IMAGE_HASH_WORDS as u16 {
            models.read(regs::IMAGE_HASH + 4 * word);
        }
    }

    fn fetch(&mut self, models: &mut impl Model) {
        let most = if self.random.below(4) == 0 { 60 } else { 4 };
        let last_block = self.random.below(most);
        let bytes = hbs_testkit::bytes(self.random.word().into(), 64 * (last_block as usize + 1));
        let address = models.with_ram(|ram| ram.map(&bytes)).unwrap();
        let astray = (self.random.below(30) == 0).then(|| !self.random.below(64));
        models.write(regs::IMAGE_ADDR, astray.unwrap_or(address));
        models.write(regs::IMAGE_FETCH, last_block);
        self.has_fetched = true;
    }

    fn stray_write(&mut self, models: &mut impl Model) {
        let offsets = [regs::IMAGE_ADDR, regs::IMAGE_FETCH, regs::IMAGE_DATA, regs::IMAGE_HASH];
        models.write(offsets[self.random.below(4) as usize], self.random.word());
    }
}
