//! The application, linked for slot B.
#![no_std]
#![no_main]

#[cortex_m_rt::entry]
fn main() -> ! {
    hbs_examples::application::main(true)
}
