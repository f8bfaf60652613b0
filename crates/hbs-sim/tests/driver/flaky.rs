//! A transport that fails when it is told to. It also hides the type of the real one, so that the
//! suite is compiled once.

use hbs_hal::Transport;

type Outcome<T = ()> = Result<T, String>;

/// Passes every method on: transfers through `$transfer`, and the rest to `self.inner`.
macro_rules! forward {
    ($transfer:ident) => {
        type Error = String;

        fn read(&mut self, offset: u16, words: &mut [u32]) -> Outcome {
            self.$transfer(|inner| inner.read(offset, words))
        }

        fn write(&mut self, offset: u16, words: &[u32]) -> Outcome {
            self.$transfer(|inner| inner.write(offset, words))
        }

        fn read_stream(&mut self, offset: u16, words: &mut [u32]) -> Outcome {
            self.$transfer(|inner| inner.read_stream(offset, words))
        }

        fn write_stream(&mut self, offset: u16, words: &[u32]) -> Outcome {
            self.$transfer(|inner| inner.write_stream(offset, words))
        }

        fn wait(&mut self, cycles: u64) -> Outcome<u64> {
            self.inner.wait(cycles).map_err(|error| format!("{error:?}"))
        }

        fn map(&mut self, bytes: &[u8]) -> Option<u32> {
            self.inner.map(bytes)
        }

        fn map_capacity(&self) -> usize {
            self.inner.map_capacity()
        }

        fn unmap(&mut self) {
            self.inner.unmap();
        }

        fn is_on_chip(&self) -> bool {
            self.inner.is_on_chip()
        }
    };
}

struct Erased<T> {
    inner: T,
}

impl<T: Transport> Erased<T> {
    fn plainly(&mut self, go: impl FnOnce(&mut T) -> Result<(), T::Error>) -> Outcome {
        go(&mut self.inner).map_err(|error| format!("{error:?}"))
    }
}

impl<T: Transport> Transport for Erased<T> {
    forward!(plainly);
}

type Inner<'a> = Box<dyn Transport<Error = String> + 'a>;

pub struct Flaky<'a> {
    inner: Inner<'a>,
    /// The transfers so far.
    pub accesses: u64,
    first_failure: u64,
    last_failure: u64,
    /// Whether a failing transfer still reaches the device.
    lands: bool,
}

impl<'a> Flaky<'a> {
    pub fn new(inner: impl Transport + 'a) -> Self {
        let inner = Box::new(Erased { inner });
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

    fn unreliably(&mut self, go: impl FnOnce(&mut Inner<'a>) -> Outcome) -> Outcome {
        let fails = (self.first_failure..=self.last_failure).contains(&self.accesses);
        if !fails || self.lands && self.accesses == self.first_failure {
            go(&mut self.inner)?;
        }
        self.accesses += 1;
        if fails { Err("injected".into()) } else { Ok(()) }
    }
}

impl Transport for Flaky<'_> {
    forward!(unreliably);
}
