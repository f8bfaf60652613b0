//! The benchmarks' share of key generation and signing. The host compiles this file too, and checks
//! the firmware's result against its own.

use hbs_core::engine::{Chains, Preamble, Span, Subtree, Tree, ladder};
use hbs_core::{HashEngine, VerifyingKey};

use super::layout::{Job, task};

const SEED: [u8; 32] = [0x5E; 32];
const CHAINS: usize = 67;

/// Does a job in the tree of `key`, and returns the first word of its result.
pub fn run<E: HashEngine>(
    engine: &mut E,
    job: &Job,
    key: &VerifyingKey,
    message: &[u8],
) -> Result<u32, E::Error> {
    let (tree, mut value) = (Tree::new(key.top(), key.id()), [0; 32]);
    if job.task == task::SUBTREE {
        let subtree = Subtree { height: job.size as u8, position: 0, lowest: 0 };
        engine.subtree(&tree, &SEED, subtree, &mut |node| {
            if node.height == subtree.height {
                value.copy_from_slice(node.value);
            }
        })?;
    } else {
        let mut stream = engine.begin(key.top().hash())?;
        if job.task == task::ONE_TIME_SIGNATURE {
            let preamble = Preamble { index: 0, root: key.root() };
            ladder::preamble(engine, &mut stream, &tree, preamble, &[0; 32])?;
        }
        engine.update(&mut stream, message)?;
        engine.finish(&mut stream, &mut value)?;
    }
    if job.task == task::ONE_TIME_SIGNATURE {
        let (mut spans, mut values) = ([Span::default(); CHAINS], [[0; 32]; CHAINS]);
        spans.iter_mut().zip(ladder::digits(key.top(), &value)).for_each(|(span, to)| span.to = to);
        let chains = Chains { leaf: 0, first: 0, spans: &spans, seed: Some(&SEED) };
        engine.chains(&tree, chains, values.as_flattened_mut())?;
        value = values[CHAINS - 1];
    }
    Ok(u32::from_be_bytes([value[0], value[1], value[2], value[3]]))
}
