//! An async transport that waits before and after each transfer, so that a future can be ended at
//! either point. It also fails when it is told to.

use embassy_futures::yield_now;
use hbs_hal::asynch::Transport;

type Outcome<V = ()> = Result<V, String>;

pub struct Stepped<T> {
    pub inner: T,
    /// The transfers so far.
    pub accesses: u64,
    /// The transfer that fails, and whether it still reaches the device.
    pub failure: Option<(u64, bool)>,
}

impl<T: Transport> Stepped<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, accesses: 0, failure: None }
    }

    async fn transfer(&mut self, go: impl AsyncFnOnce(&mut T) -> Result<(), T::Error>) -> Outcome {
        yield_now().await;
        let failure = self.failure.take_if(|(at, _)| *at == self.accesses);
        self.accesses += 1;
        if failure.is_none_or(|(_, lands)| lands) {
            go(&mut self.inner).await.map_err(|error| format!("{error:?}"))?;
        }
        yield_now().await;
        failure.map_or(Ok(()), |_| Err("injected".into()))
    }
}

impl<T: Transport> Transport for Stepped<T> {
    type Error = String;

    async fn read(&mut self, offset: u16, words: &mut [u32]) -> Outcome {
        self.transfer(async |inner| inner.read(offset, words).await).await
    }

    async fn write(&mut self, offset: u16, words: &[u32]) -> Outcome {
        self.transfer(async |inner| inner.write(offset, words).await).await
    }

    async fn read_stream(&mut self, offset: u16, words: &mut [u32]) -> Outcome {
        self.transfer(async |inner| inner.read_stream(offset, words).await).await
    }

    async fn write_stream(&mut self, offset: u16, words: &[u32]) -> Outcome {
        self.transfer(async |inner| inner.write_stream(offset, words).await).await
    }

    async fn wait(&mut self, cycles: u64) -> Outcome<u64> {
        self.inner.wait(cycles).await.map_err(|error| format!("{error:?}"))
    }

    fn map(&mut self, bytes: &[u8]) -> Option<u32> {
        self.inner.map(bytes)
    }

    fn map_capacity(&self, bytes: &[u8]) -> Option<usize> {
        self.inner.map_capacity(bytes)
    }

    fn unmap(&mut self) {
        self.inner.unmap();
    }

    fn try_write(&mut self, offset: u16, word: u32) {
        self.inner.try_write(offset, word);
    }
}
