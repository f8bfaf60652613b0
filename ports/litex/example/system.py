"""A VexRiscv and the accelerator in LiteX's simulator. `cargo xtask litex` runs it."""

import argparse
from pathlib import Path
from typing import ClassVar

from hbs_litex import add_hbs
from litex.build.generic_platform import Pins, Subsignal
from litex.build.io import CRG
from litex.build.sim import SimPlatform
from litex.build.sim.config import SimConfig
from litex.build.sim.platform import SimFinish
from litex.soc.integration.soc_core import SoCCore
from migen import Finish, If, Signal

CLOCK_HZ = 1_000_000
# Ends a run whose firmware hangs.
MOST_CYCLES = 2_000_000

SERIAL = [
    Subsignal(f"{side}_{name}", Pins(width))
    for side in ["source", "sink"]
    for name, width in [("valid", 1), ("ready", 1), ("data", 8)]
]


class System(SoCCore):
    # The firmware has these numbers too.
    csr_map: ClassVar[dict[str, int]] = {"uart": 0, "finish": 1}
    interrupt_map: ClassVar[dict[str, int]] = {"hbs": 1}

    def __init__(self, export: Path, firmware: Path) -> None:
        platform = SimPlatform("SIM", [("sys_clk", 0, Pins(1)), ("serial", 0, *SERIAL)])
        self.crg = CRG(platform.request("sys_clk"))
        super().__init__(
            platform,
            CLOCK_HZ,
            cpu_variant="imac",
            integrated_rom_init=str(firmware),
            integrated_sram_size=0x8000,
            uart_name="sim",
            with_timer=False,
        )
        add_hbs(self, export, origin=0x8001_0000)

        self.finish = SimFinish()
        cycles = Signal(32)
        self.sync += [cycles.eq(cycles + 1), If(cycles == MOST_CYCLES, Finish())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path, help="the folder that `cargo xtask export` wrote")
    parser.add_argument("firmware", type=Path, help="a flat binary for the ROM")
    args = parser.parse_args()

    config = SimConfig()
    config.add_clocker("sys_clk", freq_hz=CLOCK_HZ)
    config.add_module("serial2console", "serial")
    system = System(args.export, args.firmware)
    system.build(sim_config=config, interactive=False, opt_level="O0", jobs=1)


if __name__ == "__main__":
    main()
