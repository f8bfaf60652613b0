//! Keys that many machines sign with at once.
//!
//! [`KeyFile::share`](crate::KeyFile::share) moves unused indices into a [`SharedStore`], such as a
//! database, and writes a [`SharedKey`]: the seed without any index. A signer then leases indices
//! from the key's [`Pool`] in that store. The crate `hbs-postgres` has a store, and an example.

mod account;
mod key;
mod pool;
mod share;
mod signer;
mod store;

pub use self::account::{Account, Doubt, SharedRange};
pub use self::key::SharedKey;
pub use self::pool::Pool;
pub use self::signer::SharedSigner;
pub use self::store::{SharedStore, StoredCache};
