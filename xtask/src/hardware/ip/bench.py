"""An exported hbs_ip under Icarus, between cocotbext-axi's bus models, which pause at random.

Run by `cargo xtask cocotb`, in a folder that holds an export which requires privileged and secure
accesses, and the files `key`, `message` and `signature`. The register map comes from the SVD file.
"""

import hashlib
import logging
import os
import random
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cocotb
from cmsis_svd.parser import SVDParser
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiProt, AxiReadBus, AxiResp, AxiSlaveRead

PAGE = 0x1000
MEMORY_END = 0x8000
LONGEST_BURST = 16
ALLOWED = AxiProt.PRIVILEGED
REFUSED = [AxiProt(0), AxiProt.NONSECURE, AxiProt.NONSECURE | AxiProt.PRIVILEGED]

# LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W1
N, W, HEIGHT, CHAINS = 24, 1, 5, 200

DEVICE = SVDParser.for_xml_file("hbs_ip.svd").get_device(xml_validation=True)
REGISTERS = {register.name: register for register in DEVICE.get_peripherals()[0].get_registers()}


def field(register: str, name: str) -> Any:
    return next(field for field in REGISTERS[register].get_fields() if field.name == name)


def bit(register: str, name: str) -> int:
    return 1 << int(field(register, name).bit_offset)


def encoding(register: str, name: str, member: str) -> int:
    values = field(register, name).enumerated_values[0].enumerated_values
    return next(int(value.value) for value in values if value.name == member)


def pauses() -> Iterator[bool]:
    """Mostly short pauses, and now and then a long one."""
    while True:
        yield from [False] * random.randint(1, 6)
        yield from [True] * random.choice([1, 1, 2, 3, 20])


def padded(message: bytes) -> bytes:
    zeros = bytes(-(len(message) + 9) % 64)
    return message + b"\x80" + zeros + struct.pack(">Q", 8 * len(message))


class Memory:
    """Answers with an error above MEMORY_END, and notes reads of words that hold no input."""

    def __init__(self) -> None:
        self.bytes = bytearray(random.randbytes(MEMORY_END))
        self.input_words: set[int] = set()
        self.stray_reads: list[int] = []

    def place(self, address: int, data: bytes) -> int:
        self.bytes[address : address + len(data)] = data
        self.input_words.update(range(address - address % 4, address + len(data), 4))
        return address

    async def read(self, address: int, length: int) -> bytes:
        if address >= MEMORY_END:
            raise IndexError("no memory here")
        if address not in self.input_words:
            self.stray_reads.append(address)
        return bytes(self.bytes[address : address + length])


class Bench:
    def __init__(self, dut: Any) -> None:
        self.dut = dut
        self.memory = Memory()
        self.bursts: list[range] = []
        for prefix in ["s_axi", "m_axi"]:
            logging.getLogger(f"cocotb.hbs_ip.{prefix}").setLevel(logging.ERROR)
        wiring = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
        self.host = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), **wiring)
        port = AxiSlaveRead(AxiReadBus.from_prefix(dut, "m_axi"), target=self.memory, **wiring)
        writes, reads = self.host.write_if, self.host.read_if
        channels = [writes.aw_channel, writes.w_channel, writes.b_channel]
        channels += [reads.ar_channel, reads.r_channel, port.ar_channel, port.r_channel]
        for channel in channels:
            channel.set_pause_generator(pauses())

    async def start(self) -> None:
        """Resets the device, every flip-flop of which starts as X, and waits for its wipe."""
        self.dut.aresetn.value = 0
        self.dut.s_axis_key_tvalid.value = 0
        self.dut.s_axis_key_tdata.value = 0
        Clock(self.dut.aclk, 10, unit="ns").start(start_high=False)
        await ClockCycles(self.dut.aclk, 4)
        self.dut.aresetn.value = 1
        cocotb.start_soon(self.watch_bursts())
        assert await self.read("ID") == REGISTERS["ID"].reset_value
        await self.write(CONFIG=bit("CONFIG", "irq_done"))
        await self.finish()

    async def watch_bursts(self) -> None:
        dut = self.dut
        while True:
            await RisingEdge(dut.m_axi_arvalid)
            await RisingEdge(dut.aclk)
            offered = dut.m_axi_araddr.value, dut.m_axi_arlen.value
            while not dut.m_axi_arready.value:
                await RisingEdge(dut.aclk)
                assert dut.m_axi_arvalid.value
                assert (dut.m_axi_araddr.value, dut.m_axi_arlen.value) == offered
            address, more = map(int, offered)
            burst = range(address, address + 4 * (more + 1), 4)
            assert len(burst) <= LONGEST_BURST and burst[0] // PAGE == burst[-1] // PAGE
            assert int(dut.m_axi_arprot.value) == ALLOWED
            self.bursts.append(burst)

    async def try_read(self, register: str, prot: AxiProt) -> tuple[AxiResp, int]:
        answer = await self.host.read(REGISTERS[register].address_offset, 4, prot=prot)
        return answer.resp, int.from_bytes(answer.data, "little")

    async def try_write(self, register: str, word: int, prot: AxiProt) -> AxiResp:
        data = word.to_bytes(4, "little")
        return (await self.host.write(REGISTERS[register].address_offset, data, prot=prot)).resp

    async def read(self, register: str) -> int:
        response, word = await self.try_read(register, ALLOWED)
        assert response == AxiResp.OKAY
        return word

    async def write(self, **words: int) -> None:
        for register, word in words.items():
            assert await self.try_write(register, word, ALLOWED) == AxiResp.OKAY

    async def status(self, name: str) -> int:
        bits = field("STATUS", name)
        return int(await self.read("STATUS") >> bits.bit_offset & (1 << bits.bit_width) - 1)

    async def command(self, opcode: str, **operands: int) -> None:
        word = encoding("COMMAND", "opcode", opcode) | bit("COMMAND", "dma")
        await self.write(**operands, COMMAND=word)

    async def finish(self, fault: str = "none") -> None:
        if not self.dut.irq.value:
            await RisingEdge(self.dut.irq)
        assert await self.status("fault") == encoding("STATUS", "fault", fault)
        assert not self.dut.m_axi_arvalid.value and not self.dut.m_axi_rvalid.value
        assert not self.memory.stray_reads

    async def output(self) -> bytes:
        words = [await self.read("DATA_OUT") for _ in range(await self.status("out_level"))]
        return struct.pack(f">{len(words)}I", *words)

    async def start_hash(self, address: int, message: bytes) -> None:
        blocks = padded(message)
        self.memory.place(address, blocks)
        await self.command("hash", DATA_ADDR=address, DATA_LEN=len(blocks))

    async def check_hash(self, address: int, length: int) -> None:
        message = random.randbytes(length)
        await self.start_hash(address, message)
        await self.finish()
        assert await self.output() == hashlib.sha256(message).digest()


async def a_real_signature_leads_to_its_root(bench: Bench) -> None:
    key, message, signature = (Path(name).read_bytes() for name in ["key", "message", "signature"])
    # RFC 8554, sections 5.3, 5.4 and 6.
    identifier, root = struct.unpack(f">12x16s{N}s", key)
    leaf, randomizer, chain_values, path = struct.unpack(
        f">4xI4x{N}s{CHAINS * N}s4x{HEIGHT * N}s", signature
    )
    await bench.write(SCHEME=0, N=N, W=W, HEIGHT=HEIGHT, LEAF=leaf, DATA_LEN=len(message))
    for index, word in enumerate(struct.unpack(">4I", identifier)):
        await bench.write(**{f"IDENTIFIER[{index}]": word})
    # Each string has another alignment, and lies across a border.
    await bench.command(
        "verify",
        RANDOMIZER_ADDR=bench.memory.place(1 * PAGE - 8, randomizer),
        DATA_ADDR=bench.memory.place(2 * PAGE - 21, message),
        OTS_ADDR=bench.memory.place(4 * PAGE - 1003, chain_values),
        PATH_ADDR=bench.memory.place(6 * PAGE - 70, path),
    )
    await bench.finish()
    assert await bench.output() == root
    cycles = await bench.read("CYCLES")
    words = sum(map(len, bench.bursts))
    cocotb.log.info(f"verified in {cycles} cycles; {words} words in {len(bench.bursts)} bursts")
    assert words > 4 * len(bench.bursts)


async def a_stream_comes_in_whole_bursts(bench: Bench) -> None:
    bench.bursts.clear()
    await bench.check_hash(PAGE, 8 * 64 - 9)
    lengths = [len(burst) for burst in bench.bursts]
    cocotb.log.info(f"a stream came in bursts of {lengths} words")
    assert sum(lengths) == 8 * 16 and lengths.count(LONGEST_BURST) >= 6


async def a_refused_access_has_no_effect(bench: Bench) -> None:
    await bench.start_hash(PAGE, b"abc")
    await bench.finish()
    for prot in REFUSED:
        assert await bench.try_write("CONTROL", bit("CONTROL", "zeroize"), prot) == AxiResp.SLVERR
        assert await bench.try_read("DATA_OUT", prot) == (AxiResp.SLVERR, 0)
        assert await bench.try_read("ID", prot) == (AxiResp.SLVERR, 0)
    assert await bench.output() == hashlib.sha256(b"abc").digest()


async def a_stop_or_a_bus_error_leaves_no_burst_behind(bench: Bench) -> None:
    for delay in [0, 50, 110]:
        await bench.start_hash(3 * PAGE - 99, bytes(2000))
        await ClockCycles(bench.dut.aclk, delay + 1)
        await bench.write(CONTROL=bit("CONTROL", "stop"))
        await bench.finish("aborted")
        await bench.check_hash(5 * PAGE - random.randrange(128), 100)
    bench.memory.place(MEMORY_END - 40, bytes(40))
    await bench.command("hash", DATA_ADDR=MEMORY_END - 40, DATA_LEN=256)
    await bench.finish("address")
    await bench.check_hash(PAGE - 4, 100)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def exported_block(dut: Any) -> None:
    """The scenarios share one reset, since the wipe after it takes thousands of cycles."""
    bench = Bench(dut)
    await bench.start()
    await a_real_signature_leads_to_its_root(bench)
    await a_stream_comes_in_whole_bursts(bench)
    await a_refused_access_has_no_effect(bench)
    await a_stop_or_a_bus_error_leaves_no_burst_behind(bench)


def main() -> None:
    runner = get_runner("icarus")
    top: dict[str, Any] = {
        "hdl_toplevel": "hbs_ip",
        "build_dir": Path.cwd(),
        "timescale": ("1ns", "1ns"),
    }
    runner.build(sources=["hbs_ip.v"], build_args=["-g2005"], **top)
    seed = os.environ.get("COCOTB_RANDOM_SEED", "1")
    # cocotb would warn of each function in the netlist, and cocotbext-axi of its own calls.
    quiet = {"GPI_LOG_LEVEL": "ERROR", "PYTHONWARNINGS": "ignore::DeprecationWarning"}
    results = runner.test(test_module="bench", seed=seed, extra_env=quiet, **top)
    tests, failures = get_results(results)
    sys.exit(0 if tests > 0 and failures == 0 else 1)


if __name__ == "__main__":
    main()
