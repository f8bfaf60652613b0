//! An update for slot B that fails its self-test, so that the bootloader falls back.
#![no_std]
#![no_main]

#[cortex_m_rt::entry]
fn main() -> ! {
    hbs_examples::application::main(false)
}
