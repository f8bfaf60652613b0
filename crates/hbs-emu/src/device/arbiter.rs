//! `hbs_dma_arbiter.sv`: shares the DMA port between the engine and the image core.

use std::collections::VecDeque;

use super::dma::Port;
use super::memory::{DmaPort, Memory};

#[derive(Default)]
pub(super) struct Arbiter {
    /// For each read under way, whether it is the image core's.
    is_images: VecDeque<bool>,
    image_waits: bool,
}

impl Arbiter {
    /// One cycle, in which each side may ask for an address. Returns the port as the engine sees
    /// it, and as the image core does.
    pub fn tick<M: Memory>(
        &mut self,
        port: &mut DmaPort<M>,
        now: u64,
        engine: Option<u32>,
        image: Option<u32>,
    ) -> [Port; 2] {
        let images_turn = self.image_waits || engine.is_none();
        let Port { granted, answer } =
            Port::serve(port, now, if images_turn { image } else { engine });
        self.image_waits = images_turn && image.is_some() && !granted;

        let mut sides = [Port::default(); 2];
        if let Some(is_images) = self.is_images.pop_front_if(|_| answer.is_some()) {
            sides[usize::from(is_images)].answer = answer;
        }
        if granted {
            sides[usize::from(images_turn)].granted = true;
            self.is_images.push_back(images_turn);
        }
        sides
    }
}
