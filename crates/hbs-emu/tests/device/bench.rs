use hbs_core::sign::{Cache, Traversal, VolatileStore};
use hbs_core::{Family, HashFn, Params, SecretKey, SigningKey, SoftEngine, TreeParams};
use hbs_emu::device::{Device, Memory, Reply};
use hbs_emu::{Hardware, HashCore};
use hbs_hal::regs::{self, Fault, Opcode, command, status};

pub const LMS: &str = "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4";
pub const VARIANT: u32 = 1 << 5;

/// Answers only for words that hold a byte of an input, so that reading too far is a fault.
#[derive(Default)]
pub struct Inputs {
    pub strings: Vec<(u32, Vec<u8>)>,
    pub slow: bool,
}

impl Memory for Inputs {
    fn read(&mut self, address: u32) -> Reply {
        let bytes = [0, 1, 2, 3].map(|i| {
            let mut strings = self.strings.iter();
            strings.find_map(|(at, bytes)| bytes.get((address + i).checked_sub(*at)? as usize))
        });
        let word = u32::from_le_bytes(bytes.map(|byte| byte.copied().unwrap_or(0xa5)));
        let wait = if self.slow { address / 4 } else { 0 };
        let data = bytes.iter().any(Option::is_some).then_some(word);
        Reply { data, latency: wait % 7, stall: wait % 3 }
    }
}

pub struct Bench {
    pub device: Device<Inputs>,
    pub dma: bool,
    /// Rises with each input, to try every alignment.
    offset: u32,
}

pub fn bytes(len: usize, salt: u8) -> Vec<u8> {
    (0..len).map(|i| (i * i / 3 + 37 * i) as u8 ^ salt).collect()
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    let word = |part: &[u8]| std::array::from_fn(|i| part.get(i).copied().unwrap_or(0x5a));
    bytes.chunks(4).map(word).map(u32::from_be_bytes).collect()
}

impl Bench {
    pub fn new(hardware: Hardware) -> Self {
        let mut device = Device::new(&hardware, Inputs::default()).unwrap();
        device.write(regs::CONFIG, 3);
        assert!(device.run_until_irq(20_000));
        Self { device, dma: true, offset: 0 }
    }

    pub fn set(&mut self, operands: &[(u16, u32)]) {
        for &(offset, value) in operands {
            self.device.write(offset, value);
        }
    }

    pub fn set_bytes(&mut self, offset: u16, bytes: &[u8]) {
        for (i, word) in words(bytes).into_iter().enumerate() {
            self.device.write(offset + 4 * i as u16, word);
        }
    }

    pub fn set_key(&mut self, key: &Key) {
        let tree = key.tree;
        self.set(&[
            (regs::SCHEME, (tree.family() == Family::Xmss).into()),
            (regs::N, tree.n() as u32),
            (regs::W, tree.w().into()),
            (regs::HEIGHT, tree.height().into()),
        ]);
        self.set_bytes(regs::IDENTIFIER, &key.id);
        self.set_bytes(regs::SEED, &key.seed);
        self.set_bytes(regs::PRF_KEY, &key.prf);
    }

    /// Starts a command. Each input comes with the operand that takes its address.
    pub fn start(&mut self, code: u32, inputs: &[(u16, &[u8])]) {
        self.device.memory_mut().strings.clear();
        for (i, &(operand, bytes)) in inputs.iter().enumerate() {
            self.offset += 1;
            let address = 0x10_0000 * (i as u32 + 1) + self.offset % 7;
            self.device.memory_mut().strings.push((address, bytes.to_vec()));
            self.device.write(operand, address);
        }
        self.device.write(regs::COMMAND, code | command::DMA.put(self.dma.into()));
    }

    pub fn run(&mut self, code: u32, inputs: &[(u16, &[u8])]) -> Result<Vec<u8>, Fault> {
        self.start(code, inputs);
        let window = inputs.iter().filter(|_| !self.dma).flat_map(|(_, bytes)| words(bytes));
        self.finish(window.collect())
    }

    pub fn finish(&mut self, window: Vec<u32>) -> Result<Vec<u8>, Fault> {
        let mut window = window.into_iter();
        let mut output = Vec::new();
        loop {
            let state = self.device.read(regs::STATUS);
            let free = if status::BUSY.is_set(state) { status::IN_FREE.get(state) } else { 0 };
            for word in window.by_ref().take(free as usize) {
                self.device.write(regs::DATA_IN, word);
            }
            for _ in 0..status::OUT_LEVEL.get(state) {
                output.extend(self.device.read(regs::DATA_OUT).to_be_bytes());
            }
            if !status::BUSY.is_set(state) {
                return match Fault::from_bits(status::FAULT.get(state)).unwrap() {
                    Fault::None => Ok(output),
                    fault => Err(fault),
                };
            }
            if window.len() == 0 {
                assert!(self.device.run_until_irq(1 << 32), "the device hangs");
            }
        }
    }

    pub fn plain(&mut self, opcode: Opcode) -> Result<Vec<u8>, Fault> {
        self.run(opcode as u32, &[])
    }

    pub fn load(&mut self, key: &Key, index: u32) {
        self.set_key(key);
        self.set(&[(regs::LEAF, index)]);
        self.plain(Opcode::LoadKey).unwrap();
    }

    /// Makes the next index durable, and signs.
    pub fn sign(&mut self, message: &[u8]) -> Result<Vec<u8>, Fault> {
        let index = self.device.read(regs::INDEX);
        self.set(&[(regs::DURABLE, index + 1), (regs::DATA_LEN, message.len() as u32)]);
        self.run(Opcode::Sign as u32, &[(regs::DATA_ADDR, message)])
    }

    /// The root that a signature, as SIGN lays it out, leads to.
    pub fn verify(&mut self, key: &Key, root: &[u8], message: &[u8], signature: &[u8]) -> Vec<u8> {
        let index = words(&signature[..4])[0];
        let n = key.tree.n();
        let (randomizer, rest) = signature[4..].split_at(n);
        let (values, path) = rest.split_at(n * key.tree.chains());
        self.set_bytes(regs::VALUE, root);
        self.set(&[(regs::LEAF, index), (regs::MESSAGE_INDEX_LO, index)]);
        self.set(&[(regs::DATA_LEN, message.len() as u32)]);
        let inputs = [
            (regs::RANDOMIZER_ADDR, randomizer),
            (regs::DATA_ADDR, message),
            (regs::OTS_ADDR, values),
            (regs::PATH_ADDR, path),
        ];
        self.run(Opcode::Verify as u32, &inputs).unwrap()
    }
}

pub struct Key {
    params: Params,
    pub tree: TreeParams,
    pub id: Vec<u8>,
    pub seed: Vec<u8>,
    pub prf: Vec<u8>,
}

/// The same key in software.
pub struct Reference(SigningKey<SoftEngine, VolatileStore, Vec<u8>>);

impl Key {
    pub fn new(name: &str) -> Self {
        let params = Params::parse(name).unwrap();
        let tree = params.tree(0);
        let params = params.bare().unwrap_or(params);
        let prf = bytes(if tree.family() == Family::Xmss { tree.n() } else { 0 }, 3);
        Self { params, tree, id: bytes(tree.id_len(), 1), seed: bytes(tree.n(), 2), prf }
    }

    /// A device with the cores that serve this key.
    pub fn hardware(&self, cores: u32, chains: u32) -> Hardware {
        let mut hardware = Hardware::new(cores, chains);
        if self.tree.hash() == HashFn::Shake256 {
            hardware.hash = HashCore::Keccak;
        }
        hardware
    }

    pub fn with_id(self, id: Vec<u8>) -> Self {
        Self { id, ..self }
    }

    pub fn reference(&self) -> Reference {
        let seed = [&self.seed[..], &self.prf, &self.id].concat();
        let secret = SecretKey::new(self.params, &seed).unwrap();
        let traversal = Traversal::Stored { levels: 10 };
        let cache = Cache::new(traversal, vec![0; traversal.cache_len(&self.params)]);
        let engine = SoftEngine::default();
        let store = VolatileStore::new();
        Reference(SigningKey::generate(secret, engine, store, cache).unwrap())
    }
}

impl Reference {
    pub fn root(&self) -> Vec<u8> {
        self.0.public_key().verifying_key().root().to_vec()
    }

    /// The next signature, without LMS's typecodes.
    pub fn sign(&mut self, message: &[u8]) -> Vec<u8> {
        let tree = self.0.params().tree(0);
        let mut signature = vec![0; self.0.params().signature_len()];
        self.0.sign(message, &mut signature).unwrap();
        if tree.family() == Family::Lms {
            signature.drain(4..8);
            let path = 4 + tree.n() * (1 + tree.chains());
            signature.drain(path..path + 4);
        }
        signature
    }
}

/// For both hashes and both lengths: every width of LMS at height 5, and XMSS.
pub fn all_sets() -> Vec<Key> {
    let mut names = Vec::new();
    for ((lms, xmss), n) in [("SHA256", "SHA2"), ("SHAKE", "SHAKE256")]
        .into_iter()
        .flat_map(|tags| [(tags, 24), (tags, 32)])
    {
        names.extend([1, 2, 4, 8].map(|w| format!("LMS_{lms}_M{n}_H5/LMOTS_{lms}_N{n}_W{w}")));
        names.push(format!("XMSS-{xmss}_10_{}", 8 * n));
    }
    names.iter().map(|name| Key::new(name)).collect()
}
