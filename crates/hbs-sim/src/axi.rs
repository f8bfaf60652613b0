//! An AXI4-Lite manager that checks the subordinate's side of each handshake.

use crate::{Pin, Verilated};

/// An AXI channel towards the device. Its payload is noise except while it is valid.
struct Request {
    valid: Pin,
    ready: Pin,
    payload: Vec<(Pin, u32, u32)>,
    /// The cycles until it is offered; `None` once it has been taken.
    delay: Option<u32>,
}

/// An AXI read or write, with a delay on each of its channels.
pub struct Transfer {
    requests: Vec<Request>,
    /// Valid, ready, data and response; a write has its response for data.
    response: [Pin; 4],
    /// The cycles for which a response is left waiting.
    delay: u32,
    /// The data and the response.
    pub offered: Option<(u64, u64)>,
    pub done: bool,
}

impl Transfer {
    const ADDRESS_MASK: u32 = 0x1FF;

    pub fn read(delay: &mut impl FnMut() -> u32, pins: [Pin; 7], offset: u16) -> Self {
        let [valid, ready, address, response @ ..] = pins;
        let payload = vec![(address, offset.into(), Self::ADDRESS_MASK)];
        let requests = vec![Request { valid, ready, payload, delay: Some(delay()) }];
        Self { requests, response, delay: delay(), offered: None, done: false }
    }

    pub fn write(
        delay: &mut impl FnMut() -> u32,
        pins: [Pin; 10],
        offset: u16,
        word: u32,
        strobe: u8,
    ) -> Self {
        let [awvalid, awready, awaddr, wvalid, wready, wdata, wstrb, bvalid, bready, bresp] = pins;
        let requests = [
            (awvalid, awready, vec![(awaddr, offset.into(), Self::ADDRESS_MASK)]),
            (wvalid, wready, vec![(wdata, word, !0), (wstrb, strobe.into(), 0xF)]),
        ];
        let request =
            |(valid, ready, payload)| Request { valid, ready, payload, delay: Some(delay()) };
        let requests = requests.map(request).into();
        let response = [bvalid, bready, bresp, bresp];
        Self { requests, response, delay: delay(), offered: None, done: false }
    }

    pub fn drive(&mut self, sim: &mut Verilated) {
        for request in &self.requests {
            let valid = request.delay == Some(0);
            sim.set(request.valid, valid);
            for &(pin, value, mask) in &request.payload {
                sim.set(pin, if valid { value } else { value ^ mask });
            }
        }
        sim.set(self.response[1], self.delay == 0 && !self.done);
    }

    pub fn sample(&mut self, sim: &Verilated) {
        let [valid, ready, data, response] = self.response;
        let offered = sim.is(valid).then(|| (sim.get(data), sim.get(response)));
        if self.done || self.requests.iter().any(|request| request.delay.is_some()) {
            assert_eq!(offered, None, "an AXI response without a request");
        } else {
            assert!(self.offered.is_none() || offered == self.offered, "an AXI response changed");
            self.offered = offered;
            self.done = offered.is_some() && sim.is(ready);
            self.delay = self.delay.saturating_sub(offered.is_some().into());
        }
        for request in &mut self.requests {
            request.delay = match request.delay {
                Some(0) if sim.is(request.ready) => None,
                delay => delay.map(|delay| delay.saturating_sub(1)),
            };
        }
    }
}
