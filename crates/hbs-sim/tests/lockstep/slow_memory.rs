//! What the sizing says of a slow memory, against the RTL behind that memory.

use hbs_core::{HashEngine, HashFn, Params};
use hbs_emu::bench::{Direct, Model};
use hbs_emu::measure::digests::{climb_levels, slowest_climbs};
use hbs_emu::{Hardware, Preset};
use hbs_hal::Accelerator;
use hbs_sim::{Design, Rtl};
use hbs_sizing::{Operation, Question};

const BLOCKS: [u8; 8192] = [0x5A; 8192];
const REST: [u8; 8] = [0x5A; 8];

/// The slowest check of the image on the RTL.
fn simulate(question: &Question, hardware: &Hardware) -> u64 {
    let mut rtl = Rtl::new(&Design::new("hbs_core", hardware).unwrap()).unwrap();
    rtl.with_ram(|ram| ram.set_timing(question.memory));
    let driver = &mut Accelerator::new(Direct::new(rtl)).unwrap();
    let levels = slowest_climbs(driver, &question.params, &mut Direct::take_span).unwrap();
    if hardware.image_core {
        let start = driver.transport_mut().cycle();
        let (header, body) = BLOCKS.split_first_chunk().unwrap();
        assert!(driver.begin_image(header, body).unwrap());
        climb_levels(driver, &levels).unwrap();
        driver.finish_image(&REST, &mut [0; 32]).unwrap();
        return driver.transport_mut().cycle() - start;
    }
    let mut stream = driver.begin(HashFn::Sha256).unwrap();
    driver.update(&mut stream, &[&BLOCKS[..], &REST].concat()).unwrap();
    driver.finish(&mut stream, &mut [0; 32]).unwrap();
    climb_levels(driver, &levels).unwrap();
    driver.transport_mut().take_span()
}

#[test]
fn rtl_behind_a_slow_memory_takes_the_cycles_of_the_sizing() {
    // At 100 MHz: 200 MB/s; 45 MB/s, which is no whole number of cycles a word; and 12.5 MB/s.
    for (cycles_per_kib, latency) in [(512, 3), (2276, 20), (8192, 100)] {
        for hardware in [Preset::Verifier, Preset::Boot].map(Hardware::preset) {
            let mut question = Question::new(Params::named("5/2"));
            question.image_bytes = Some((BLOCKS.len() + REST.len()) as u64);
            question.memory.cycles_per_kib = cycles_per_kib;
            question.memory.latency = latency;
            let answer = question.answer_among(&[hardware], &|| ()).unwrap();
            let cycles = answer.nearest().worst[&Operation::Verify].cycles;
            println!("{hardware}, {cycles_per_kib} cycles a KiB: {cycles} cycles");
            assert_eq!(cycles, simulate(&question, &hardware), "{hardware}");
            assert!(answer.verify_without_wait_states.unwrap().cycles < cycles);
        }
    }
}
