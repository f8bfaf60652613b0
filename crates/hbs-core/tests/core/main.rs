//! The crate's tests through its public interface, in one program so that they link once.

mod adapters;
mod engines;
mod faults;
mod params;
mod peers;
mod side_by_side;
mod signing;
mod support;
mod vectors;
mod verifying;
