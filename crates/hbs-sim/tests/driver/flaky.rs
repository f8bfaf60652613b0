//! A transport that fails when it is told to.

use hbs_hal::Transport;

pub struct Flaky<T> {
    inner: T,
    /// The transfers so far.
    pub accesses: u64,
    first_failure: u64,
    last_failure: u64,
    /// Whether a failing transfer still reaches the device.
    lands: bool,
}

impl<T: Transport> Flaky<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, accesses: 0, first_failure: u64::MAX, last_failure: 0, lands: false }
    }

    /// Fails after `good` more transfers. `kind` picks whether the transfer still takes effect, and
    /// whether the transport stays down until it is mended.
    pub fn fail(&mut self, good: u64, kind: usize) {
        self.first_failure = self.accesses + good;
        self.last_failure = if kind & 2 == 0 { self.first_failure } else { u64::MAX };
        self.lands = kind & 1 == 1;
    }

    pub fn has_failed(&self) -> bool {
        self.accesses > self.first_failure
    }

    pub fn mend(&mut self) {
        self.first_failure = u64::MAX;
        self.last_failure = 0;
    }

    fn transfer(&mut self, go: impl FnOnce(&mut T) -> Result<(), T::Error>) -> Outcome<T> {
        let fails = (self.first_failure..=self.last_failure).contains(&self.accesses);
        if !fails || self.lands && self.accesses == self.first_failure {
            go(&mut self.inner).map_err(Some)?;
        }
        self.accesses += 1;
        if fails { Err(None) } else { Ok(()) }
    }
}

type Outcome<T> = Result<(), Option<<T as Transport>::Error>>;

impl<T: Transport> Transport for Flaky<T> {
    type Error = Option<T::Error>;

    fn read(&mut self, offset: u16, words: &mut [u32]) -> Outcome<T> {
        self.transfer(|inner| inner.read(offset, words))
    }

    fn write(&mut self, offset: u16, words: &[u32]) -> Outcome<T> {
        self.transfer(|inner| inner.write(offset, words))
    }

    fn read_stream(&mut self, offset: u16, words: &mut [u32]) -> Outcome<T> {
        self.transfer(|inner| inner.read_stream(offset, words))
    }

    fn write_stream(&mut self, offset: u16, words: &[u32]) -> Outcome<T> {
        self.transfer(|inner| inner.write_stream(offset, words))
    }

    fn wait(&mut self, cycles: u64) -> Result<u64, Self::Error> {
        self.inner.wait(cycles).map_err(Some)
    }

    fn map(&mut self, bytes: &[u8]) -> Option<u32> {
        self.inner.map(bytes)
    }

    fn unmap(&mut self) {
        self.inner.unmap();
    }

    fn is_on_chip(&self) -> bool {
        self.inner.is_on_chip()
    }
}
