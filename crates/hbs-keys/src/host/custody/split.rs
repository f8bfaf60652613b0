//! Moving unused indices into a second key file.

use std::path::Path;

use hbs_core::State;

use super::notice::INDIVISIBLE;
use super::{KeyFile, cache_path};
use crate::host::contents;
use crate::host::disk::{self, Access, Staged};
use crate::{Error, KeyInfo, Result};

impl KeyFile {
    /// Moves the top `count` unused indices to a new key file at `to`, under the same passphrase.
    ///
    /// This file shrinks first, so a crash halfway may lose those indices and never doubles them.
    pub fn split(&mut self, count: u64, to: &Path) -> Result<KeyInfo> {
        self.check()?;
        if self.contents.generation + 1 == u32::MAX {
            return Err(Error::Request("this part has been split too often to split again".into()));
        }
        let indices = self.split_point(count)?..self.contents.state.end();
        let _lock = self.custody.claim(to)?;
        let staged = Staged::locked(to, Access::Owner)?;

        let mut kept = self.contents.clone();
        kept.state.truncate(indices.start);
        let mut moved = self.contents.clone();
        moved.state = State::new(indices.clone());
        moved.origin = indices.clone();
        moved.generation += 1;
        let bytes = moved.encode();
        // A full or failing disk shows itself here, while that still costs nothing.
        Staged::new(to, Access::Owner)?.fill(&vec![0; bytes.len()])?;
        // The witness comes last, so that trouble with it cannot cost the indices.
        let done = self.save_before_witness(kept).and_then(|witness| {
            staged.fill(&bytes)?.create_new()?;
            self.witness.commit(witness)
        });
        let has_shrunk = self.contents.state.end() == indices.start;
        done.map_err(|source| match has_shrunk {
            true => Error::SplitCut { indices, source: Box::new(source) },
            false => source,
        })?;

        // Without a cache the new file would first have to build its top tree.
        if let Some(cache) = self.read_cache() {
            self.custody.save_cache(to, &cache);
        }
        Ok(moved.info())
    }

    /// The bytes of this file's cache, unless it cannot be read or has the wrong length.
    pub(crate) fn read_cache(&self) -> Option<Vec<u8>> {
        let params = &self.contents.params;
        let length =
            contents::traversal(params, self.contents.cache_levels).ok()?.cache_len(params);
        disk::read_public(&cache_path(&self.path), length).ok().filter(|it| it.len() == length)
    }

    /// The first of the top `count` unused indices, if the key can be cut there.
    pub(crate) fn split_point(&self, count: u64) -> Result<u64> {
        let params = &self.contents.params;
        let unused = self.contents.unused();
        let remaining = self.contents.state.remaining();
        if count == 0 || count > remaining {
            return Err(Error::Request(format!(
                "the count must be from 1 to {remaining}, the number of unused indices"
            )));
        }
        let start = unused.end - count;
        let above = contents::top_leaf_boundary(params, start);
        if above == start {
            return Ok(start);
        }
        let Some(span) = params.top_leaf_span() else {
            return Err(Error::Request(format!("{INDIVISIBLE}; make a second key instead")));
        };
        let below = start - start % span;
        let nearest: Vec<_> = [above, below]
            .into_iter()
            .filter(|at| unused.contains(at))
            .map(|at| (unused.end - at).to_string())
            .collect();
        let remedy = match nearest.is_empty() {
            true => "no unused one is left".to_owned(),
            false => format!("move {} indices", nearest.join(" or ")),
        };
        Err(Error::Request(format!(
            "a key of several levels splits only between top-level leaves; {remedy}"
        )))
    }
}
