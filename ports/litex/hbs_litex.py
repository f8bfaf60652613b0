"""The LMS and XMSS accelerator as a LiteX module, around the file that `cargo xtask export` writes."""

from pathlib import Path
from types import SimpleNamespace

from litex.build.generic_platform import GenericPlatform
from litex.gen import LiteXModule
from litex.soc.integration.soc import SoC, SoCRegion
from litex.soc.interconnect import axi, stream
from migen import ClockSignal, Instance, ResetSignal, Signal

REGISTER_ADDRESS_BITS = 9
# Linux maps whole pages.
REGION_SIZE = 0x1000


class HBS(LiteXModule):
    """`hbs_ip`, in the `sys` clock domain.

    `bus` is the registers, and `dma` the read-only manager. `irq` is a level interrupt. `key` takes
    a sideloaded seed, and may be left open.
    """

    def __init__(self, platform: GenericPlatform, export: str | Path) -> None:
        verilog = Path(export) / "hbs_ip.v"
        if not verilog.is_file():
            raise FileNotFoundError(f"no {verilog}; write it with `cargo xtask export --out DIR`")
        platform.add_source(str(verilog))

        self.bus = bus = axi.AXILiteInterface(data_width=32, address_width=32)
        self.dma = dma = axi.AXIInterface(data_width=32, address_width=32, id_width=1)
        self.key = key = stream.Endpoint([("data", 32)])
        self.irq = Signal()
        # LiteX looks for an interrupt here. CONFIG already masks it, so it needs no EventManager.
        self.ev = SimpleNamespace(irq=self.irq)

        self.specials += Instance(
            "hbs_ip",
            i_aclk=ClockSignal(),
            i_aresetn=~ResetSignal(),
            o_irq=self.irq,
            i_s_axis_key_tvalid=key.valid,
            o_s_axis_key_tready=key.ready,
            i_s_axis_key_tdata=key.data,
            i_s_axi_awvalid=bus.aw.valid,
            o_s_axi_awready=bus.aw.ready,
            i_s_axi_awaddr=bus.aw.addr[:REGISTER_ADDRESS_BITS],
            i_s_axi_awprot=bus.aw.prot,
            i_s_axi_wvalid=bus.w.valid,
            o_s_axi_wready=bus.w.ready,
            i_s_axi_wdata=bus.w.data,
            i_s_axi_wstrb=bus.w.strb,
            o_s_axi_bvalid=bus.b.valid,
            i_s_axi_bready=bus.b.ready,
            o_s_axi_bresp=bus.b.resp,
            i_s_axi_arvalid=bus.ar.valid,
            o_s_axi_arready=bus.ar.ready,
            i_s_axi_araddr=bus.ar.addr[:REGISTER_ADDRESS_BITS],
            i_s_axi_arprot=bus.ar.prot,
            o_s_axi_rvalid=bus.r.valid,
            i_s_axi_rready=bus.r.ready,
            o_s_axi_rdata=bus.r.data,
            o_s_axi_rresp=bus.r.resp,
            o_m_axi_arvalid=dma.ar.valid,
            i_m_axi_arready=dma.ar.ready,
            o_m_axi_arid=dma.ar.id,
            o_m_axi_araddr=dma.ar.addr,
            o_m_axi_arlen=dma.ar.len,
            o_m_axi_arsize=dma.ar.size,
            o_m_axi_arburst=dma.ar.burst,
            o_m_axi_arlock=dma.ar.lock,
            o_m_axi_arcache=dma.ar.cache,
            o_m_axi_arprot=dma.ar.prot,
            i_m_axi_rvalid=dma.r.valid,
            o_m_axi_rready=dma.r.ready,
            i_m_axi_rid=dma.r.id,
            i_m_axi_rdata=dma.r.data,
            i_m_axi_rresp=dma.r.resp,
            i_m_axi_rlast=dma.r.last,
        )


def add_hbs(soc: SoC, export: str | Path, name: str = "hbs", origin: int | None = None) -> HBS:
    """Puts the accelerator on a system's main bus, with DMA and, if the CPU has any, an interrupt.

    Without `origin`, LiteX chooses the registers' address.
    """
    hbs = HBS(soc.platform, export)
    soc.add_module(name=name, module=hbs)
    soc.bus.add_slave(name, hbs.bus, SoCRegion(origin=origin, size=REGION_SIZE, cached=False))
    # A system with coherent DMA has a bus for that.
    getattr(soc, "dma_bus", soc.bus).add_master(f"{name}_dma", hbs.dma)
    if soc.irq.enabled:
        soc.irq.add(name, use_loc_if_exists=True)
    return hbs
