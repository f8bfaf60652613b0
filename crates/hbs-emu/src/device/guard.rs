//! `hbs_index_guard.sv`: the signer's index.

#[derive(Default)]
pub(super) struct Guard {
    pub index: u32,
    /// The second copy, which the RTL keeps inverted.
    copy: u32,
    pub durable: u32,
    pub loaded: bool,
    pub locked: bool,
    pub ready: bool,
    /// The running command has been granted an index.
    pub open: bool,
}

impl Guard {
    pub fn is_durable(&self) -> bool {
        self.index < self.durable
    }

    pub fn mismatch(&self) -> bool {
        self.loaded && self.index != self.copy
    }

    pub fn state(&self) -> u32 {
        super::bits([self.loaded, self.ready, self.locked, self.is_durable()])
    }

    /// Uses up the current index, if it may be released.
    pub fn take(&mut self) -> bool {
        let sound = self.loaded && !self.locked && !self.mismatch();
        let released = sound && self.is_durable() && self.ready && !self.open;
        if released {
            self.index += 1;
            self.copy += 1;
            self.ready = false;
            self.open = true;
        }
        released
    }

    pub fn load(&mut self, index: u32) {
        if !self.loaded {
            self.loaded = true;
            self.index = index;
            self.copy = index;
            self.durable = index;
        }
    }
}
