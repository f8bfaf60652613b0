//! The program whose flash and instructions are subtracted from each measurement.
#![no_std]
#![no_main]

hbs_mcu_bench::measure!(|_| false);
