//! The hashing and verification tests of the blocking suite, through the async driver.

use hbs_core::{HashEngine, HashFn, Rejection, SoftEngine, Source, VerifyError};
use hbs_hal::asynch::{Accelerator, Transport};
use hbs_hal::regs::Fault;
use hbs_hal::{Error, Lack};
use hbs_testkit::bytes;
use hbs_testkit::conformance::ReadOnce;

use super::executor::{block_on, poll_times};
use super::stepped::Stepped;
use crate::suite::{HASHED_LENGTHS, SIGNED, Signed};

pub type Driver<T> = Accelerator<Stepped<T>>;
pub type Verdict<E = String> = Result<(), VerifyError<Error<E>>>;

/// How a future ends before it is done.
#[derive(Clone, Copy)]
pub enum End {
    Drop,
    Forget,
}

/// Where the suite ends each future before it lets one finish.
#[derive(Clone, Copy)]
pub struct Cuts {
    pub end: End,
    /// 1 for every await. A slow back end leaves some out.
    pub stride: usize,
}

impl Cuts {
    pub const DROP_AT_EACH: Self = Self { end: End::Drop, stride: 1 };
}

pub fn run<T: Transport>(transport: T, cuts: Cuts) {
    let driver = block_on(Accelerator::new(Stepped::new(transport))).unwrap();
    let suite = &mut Suite { driver, cuts, ended: 0 };
    suite.hashing_matches_software();
    suite.a_hash_that_lost_a_piece_gives_nothing();
    suite.signatures_get_the_right_verdict();
    suite.a_stop_can_be_cut_short_too();
    suite.an_unreadable_signature_leaves_the_device_usable();
    suite.failed_transfers_give_no_verdict();
    println!("{} futures were ended early", suite.ended);
}

pub async fn hash<T: Transport>(
    driver: &mut Accelerator<T>,
    parts: &[&[u8]],
) -> Result<[u8; 32], Error<T::Error>> {
    let mut hash = driver.hash(driver.capabilities().hash)?;
    for part in parts {
        hash.update(part).await?;
    }
    let mut digest = [0; 32];
    hash.finish(&mut digest).await.map(|()| digest)
}

pub fn soft_hash(hash: HashFn, message: &[u8]) -> [u8; 32] {
    let mut engine = SoftEngine::new();
    let mut digest = [0; 32];
    let Ok(mut stream) = engine.begin(hash);
    let Ok(()) = engine.update(&mut stream, message);
    let Ok(()) = engine.finish(&mut stream, &mut digest);
    digest
}

pub async fn verify<T: Transport>(
    driver: &mut Accelerator<T>,
    signed: &Signed,
) -> Verdict<T::Error> {
    driver.verify(&signed.public.verifying_key(), &signed.message, &signed.signature[..]).await
}

/// With the message in pieces, and a signature that is not mapped and gives no byte twice.
pub async fn verify_in_pieces<T: Transport>(
    driver: &mut Accelerator<T>,
    signed: &Signed,
) -> Verdict<T::Error> {
    let key = signed.public.verifying_key();
    let mut verifier = driver.begin(&key, ReadOnce::new(&signed.signature)).await?;
    for piece in signed.message.chunks(700) {
        verifier.update(piece).await?;
    }
    verifier.finish().await
}

struct Suite<T: Transport> {
    driver: Driver<T>,
    cuts: Cuts,
    ended: usize,
}

impl<T: Transport> Suite<T> {
    fn serves(&self, signed: &Signed) -> bool {
        self.driver.capabilities().admit(signed.public.verifying_key().top()).is_ok()
    }

    /// The quickest signature that the device can verify.
    fn served(&self) -> &'static Signed {
        SIGNED.iter().find(|signed| self.serves(signed)).unwrap()
    }

    /// Ends `work` before its first poll, then at its first await, and so on, and checks each time
    /// that the next call works. Returns the output of the run that got to its end.
    fn at_each_await<V>(&mut self, work: impl AsyncFn(&mut Driver<T>) -> V) -> V {
        let message = bytes(7, 150);
        let digest = soft_hash(self.driver.capabilities().hash, &message);
        for polls in (0..).step_by(self.cuts.stride) {
            let mut future = Box::pin(work(&mut self.driver));
            if let Some(output) = poll_times(future.as_mut(), polls) {
                return output;
            }
            match self.cuts.end {
                End::Drop => drop(future),
                End::Forget => std::mem::forget(future),
            }
            self.ended += 1;
            // A verification takes longer, so it is the next call less often.
            if self.ended.is_multiple_of(17) {
                let signed = self.served();
                assert_eq!(block_on(verify(&mut self.driver, signed)), Ok(()), "{polls} polls");
            } else {
                let next = block_on(hash(&mut self.driver, &[&message]));
                assert_eq!(next, Ok(digest), "{polls} polls");
            }
        }
        unreachable!("the range has no end")
    }

    fn hashing_matches_software(&mut self) {
        let function = self.driver.capabilities().hash;
        for len in HASHED_LENGTHS {
            let message = bytes(len as u64, len);
            let (head, tail) = message.split_at(len % 7);
            let digest = self.at_each_await(async |driver| hash(driver, &[head, tail]).await);
            assert_eq!(digest, Ok(soft_hash(function, &message)), "{len} bytes");
        }
        let refused = self.driver.hash(HashFn::Sha512).err();
        assert_eq!(refused, Some(Error::Unsupported(Lack::Hash(HashFn::Sha512))));
        let too_long = block_on(self.driver.hash(function).unwrap().finish(&mut [0; 137]));
        assert_eq!(too_long, Err(Error::Fault(Fault::Length)));
    }

    fn a_hash_that_lost_a_piece_gives_nothing(&mut self) {
        let signed = self.served();
        let key = signed.public.verifying_key();
        for polls in [0, 1, 5] {
            let mut hash = self.driver.hash(key.top().hash()).unwrap();
            assert_eq!(poll_times(std::pin::pin!(hash.update(&[0; 300])), polls), None);
            assert_eq!(block_on(hash.update(b"")), Err(Error::BrokenStream));
            assert_eq!(block_on(hash.finish(&mut [0; 32])), Err(Error::BrokenStream));

            // Without the lost piece, the message would be the one that was signed.
            let mut verifier = block_on(self.driver.begin(&key, &signed.signature[..])).unwrap();
            block_on(verifier.update(&signed.message)).unwrap();
            assert_eq!(poll_times(std::pin::pin!(verifier.update(&[0; 300])), polls), None);
            assert_eq!(block_on(verifier.finish()), Err(VerifyError::Engine(Error::BrokenStream)));
        }
    }

    fn signatures_get_the_right_verdict(&mut self) {
        for signed in SIGNED.iter() {
            let whole = self.at_each_await(async |driver| verify(driver, signed).await);
            if !self.serves(signed) {
                assert!(matches!(whole, Err(VerifyError::Unsupported(_))), "{whole:?}");
                continue;
            }
            assert_eq!(whole, Ok(()));
            let pieces = self.at_each_await(async |driver| verify_in_pieces(driver, signed).await);
            assert_eq!(pieces, Ok(()));

            let mut altered = signed.clone();
            *altered.signature.last_mut().unwrap() ^= 1;
            let mismatch = Err(Rejection::Mismatch.into());
            assert_eq!(block_on(verify(&mut self.driver, &altered)), mismatch);
            assert_eq!(block_on(verify_in_pieces(&mut self.driver, &altered)), mismatch);
        }
    }

    /// The second call first stops what the first left, and is itself ended at each await of that.
    fn a_stop_can_be_cut_short_too(&mut self) {
        let signed = self.served();
        for polls in [20, 30, 60] {
            let stopped = self.at_each_await(async |driver| {
                let _ = poll_times(std::pin::pin!(verify(driver, signed)), polls);
                driver.stop().await
            });
            assert_eq!(stopped, Ok(()));
        }
    }

    fn an_unreadable_signature_leaves_the_device_usable(&mut self) {
        let signed = self.served();
        let key = signed.public.verifying_key();
        // In a field that the driver checks, and in what the device hashes.
        for at in [5, 500] {
            let unread = self.at_each_await(async |driver| {
                driver.verify(&key, &signed.message, Damaged(&signed.signature, at)).await
            });
            assert!(matches!(unread, Err(VerifyError::Read(_))), "{unread:?}");
            assert_eq!(block_on(verify(&mut self.driver, signed)), Ok(()));
        }
    }

    fn failed_transfers_give_no_verdict(&mut self) {
        let signed = self.served();
        for point in (0..).step_by(self.cuts.stride) {
            let transport = self.driver.transport_mut();
            transport.failure = Some((transport.accesses + point, point % 2 == 1));
            let verdict = block_on(verify(&mut self.driver, signed));
            if self.driver.transport_mut().failure.take().is_some() {
                assert!(verdict.is_ok() && point > 0, "{verdict:?}");
                return;
            }
            assert_eq!(verdict, Err(VerifyError::Engine(Error::Transport("injected".into()))));
            assert_eq!(block_on(verify(&mut self.driver, signed)), Ok(()));
        }
    }
}

/// A signature whose storage cannot give the byte at this offset.
struct Damaged<'a>(&'a [u8], usize);

impl Source for Damaged<'_> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), hbs_core::ReadError> {
        if (offset..offset + bytes.len()).contains(&self.1) {
            return Err(hbs_core::ReadError);
        }
        self.0.read(offset, bytes)
    }
}
