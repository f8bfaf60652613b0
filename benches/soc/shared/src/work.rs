//! The parts of key generation and signing that the benchmark times. The host runs them too, and
//! checks the firmware's result against its own.

use hbs_core::engine::{Chains, Preamble, Span, Subtree, Tree, ladder};
use hbs_core::{HashEngine, VerifyingKey};

use crate::{Job, Task};

/// The length of a hash value, and the number of chains, in both of the firmware's sets.
const N: usize = 32;
const CHAINS: usize = 67;

const SEED: [u8; N] = [0x5E; N];
const RANDOMIZER: [u8; N] = [0; N];

/// Does a job in the tree of `key`, and returns the first word of its result.
pub fn run<E: HashEngine>(
    engine: &mut E,
    job: &Job,
    key: &VerifyingKey,
    message: &[u8],
) -> Result<u32, E::Error> {
    let tree = Tree::new(key.top(), key.id());
    let mut value = [0; N];
    if job.task == Task::Subtree {
        let subtree = Subtree { height: job.size as u8, position: 0, lowest: 0 };
        engine.subtree(&tree, &SEED, subtree, &mut |node| {
            if node.height == subtree.height {
                value.copy_from_slice(node.value);
            }
        })?;
    } else {
        let mut stream = engine.begin(key.top().hash())?;
        if job.task == Task::OneTimeSignature {
            let preamble = Preamble { index: 0, root: key.root() };
            ladder::preamble(engine, &mut stream, &tree, preamble, &RANDOMIZER)?;
        }
        engine.update(&mut stream, message)?;
        engine.finish(&mut stream, &mut value)?;
    }
    if job.task == Task::OneTimeSignature {
        let mut spans = [Span::default(); CHAINS];
        for (span, digit) in spans.iter_mut().zip(ladder::digits(key.top(), &value)) {
            span.to = digit;
        }
        let mut values = [[0; N]; CHAINS];
        let chains = Chains { leaf: 0, first: 0, spans: &spans, seed: Some(&SEED) };
        engine.chains(&tree, chains, values.as_flattened_mut())?;
        value = values[CHAINS - 1];
    }
    Ok(u32::from_be_bytes([value[0], value[1], value[2], value[3]]))
}
