//! What the bootloader and the application agree on.
#![no_std]

pub mod partitions;

use hbs_examples::map;
