"""Turns the SystemRDL description into Rust, a C header, a manual page or the RTL's opcodes.

Run by `cargo xtask regs` as: regs.py DESCRIPTION.rdl rust|c|markdown|opcodes
"""

import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from systemrdl.compiler import RDLCompiler
from systemrdl.node import AddrmapNode, FieldNode, Node, RegfileNode, RegNode

NOTICE = "Generated from rtl/hbs.rdl by `cargo xtask regs`. Do not edit."


@dataclass(frozen=True)
class Member:
    name: str
    value: int
    desc: str


@dataclass(frozen=True)
class Enum:
    name: str
    width: int
    members: tuple[Member, ...]


@dataclass
class Field:
    name: str
    lsb: int
    width: int
    access: str
    reset: int | None
    desc: str
    enum: Enum | None

    @property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.lsb


@dataclass
class Register:
    name: str
    offset: int
    words: int
    access: str
    desc: str
    fields: list[Field]

    @property
    def is_word(self) -> bool:
        """Whether the register has no inner structure."""
        return all(field.width == 32 for field in self.fields)


def prose(text: object) -> str:
    return " ".join(str(text or "").split())


def describe(node: Node) -> str:
    return prose(node.get_property("desc") or "The value.")


def camel(name: str) -> str:
    return "".join(part.capitalize() for part in name.split("_"))


def access(readable: bool, writable: bool) -> str:
    return "R" * readable + "W" * writable


def read_field(node: FieldNode) -> Field:
    encode = node.get_property("encode")
    reset = node.get_property("reset")
    enum = None
    if encode is not None:
        members = (Member(m.name.lower(), m.value, prose(m.rdl_desc or m.name)) for m in encode)
        enum = Enum(encode.type_name.removesuffix("_e"), node.width, tuple(members))
    rights = access(node.is_sw_readable, node.is_sw_writable)
    value = reset if isinstance(reset, int) else None
    return Field(node.inst_name.lower(), node.lsb, node.width, rights, value, describe(node), enum)


def read_registers(top: AddrmapNode) -> Iterator[Register]:
    for node in top.descendants():
        if isinstance(node, RegNode):
            fields = [read_field(field) for field in node.fields()]
            rights = access(node.has_sw_readable, node.has_sw_writable)
            name = node.inst_name.lower()
            words = node.total_size // 4
            yield Register(name, node.raw_absolute_address, words, rights, describe(node), fields)


def enums(registers: list[Register]) -> list[Enum]:
    found = {f.enum.name: f.enum for r in registers for f in r.fields if f.enum}
    return list(found.values())


def comment(prefix: str, text: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=prefix, subsequent_indent=prefix)


def rust(top: AddrmapNode) -> Iterator[str]:
    registers = list(read_registers(top))
    yield f"// {NOTICE}\n\nuse super::Field;"
    for register in registers:
        name = register.name.upper()
        yield ""
        yield from comment("/// ", register.desc)
        yield f"pub const {name}: u16 = {register.offset:#05x};"
        if register.words > 1:
            yield f"/// The length of [`{name}`].\npub const {name}_WORDS: usize = {register.words};"
        for field in register.fields:
            if field.reset:
                prefix = name if register.is_word else f"{name}_{field.name.upper()}"
                yield f"/// The value of `{register.name}.{field.name}` after reset."
                yield f"pub const {prefix}_RESET: u32 = {field.reset:#x};"
        if not register.is_word:
            yield f"/// The fields of [`{name}`].\npub mod {register.name} {{\n    use super::Field;\n"
            for field in register.fields:
                yield from comment("    /// ", field.desc)
                value = f"Field::new({field.lsb}, {field.width})"
                yield f"    pub const {field.name.upper()}: Field = {value};"
            yield "}"
    for enum in enums(registers):
        yield f"\n/// The values of a field of type `{enum.name}`."
        yield "#[derive(Clone, Copy, Debug, PartialEq, Eq)]\n#[repr(u32)]\n#[non_exhaustive]"
        yield f"pub enum {camel(enum.name)} {{"
        for member in enum.members:
            yield from comment("    /// ", member.desc)
            yield f"    {camel(member.name)} = {member.value},"
        yield f"}}\n\nimpl {camel(enum.name)} {{\n    /// The value that `bits` encode, if any."
        yield "    pub const fn from_bits(bits: u32) -> Option<Self> {\n        match bits {"
        for member in enum.members:
            yield f"            {member.value} => Some(Self::{camel(member.name)}),"
        yield "            _ => None,\n        }\n    }\n}"


def c_header(top: AddrmapNode) -> Iterator[str]:
    registers = list(read_registers(top))
    yield f"// {NOTICE}\n// Offsets count bytes; every access is one 32-bit word.\n"
    yield "#ifndef HBS_REGS_H\n#define HBS_REGS_H"
    for register in registers:
        name = f"HBS_{register.name.upper()}"
        yield ""
        yield from comment("// ", register.desc)
        yield f"#define {name}_OFFSET {register.offset:#05x}u"
        if register.words > 1:
            yield f"#define {name}_WORDS {register.words}u"
        for field in register.fields:
            prefix = name if register.is_word else f"{name}_{field.name.upper()}"
            if not register.is_word:
                yield f"#define {prefix}_SHIFT {field.lsb}u"
                yield f"#define {prefix}_MASK {field.mask:#010x}u"
            if field.reset:
                yield f"#define {prefix}_RESET {field.reset:#x}u"
    for enum in enums(registers):
        yield f"\nenum hbs_{enum.name} {{"
        for member in enum.members:
            yield from comment("    // ", member.desc)
            yield f"    HBS_{enum.name.upper()}_{member.name.upper()} = {member.value},"
        yield "};"
    yield "\n#endif"


def opcodes(top: AddrmapNode) -> Iterator[str]:
    """A SystemVerilog enum in the style of PeakRDL's own."""
    (enum,) = (e for e in enums(list(read_registers(top))) if e.name == "opcode")
    yield f"\n    typedef enum logic [{enum.width - 1}:0] {{"
    yield ",\n".join(f"        opcode__{m.name.upper()} = 'h{m.value:x}" for m in enum.members)
    yield "    } opcode_e;"


def markdown(top: AddrmapNode) -> Iterator[str]:
    registers = list(read_registers(top))

    def row(*cells: object) -> str:
        return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"

    yield f"<!-- {NOTICE} -->\n\n# Registers\n"
    for node in (top, *top.children()):
        if isinstance(node, AddrmapNode | RegfileNode):
            start = f"From {node.raw_absolute_address:#x}: " if node is not top else ""
            yield textwrap.fill(start + describe(node), 100) + "\n"
    yield "Offsets count bytes. The same definitions are in"
    yield "`hbs_hal::regs` and `rtl/generated/hbs_regs.h`.\n"
    yield "| Offset | Name | Words | Access | Meaning |\n|---|---|---|---|---|"
    for r in registers:
        yield row(f"{r.offset:#05x}", f"`{r.name.upper()}`", r.words, r.access, r.desc)
    for register in (r for r in registers if not r.is_word or any(f.reset for f in r.fields)):
        yield f"\n## {register.name.upper()}\n"
        yield "| Bits | Field | Access | Reset | Meaning |\n|---|---|---|---|---|"
        for f in register.fields:
            bits = f"{f.lsb + f.width - 1}:{f.lsb}" if f.width > 1 else f.lsb
            link = f" See [{f.enum.name}](#values-of-{f.enum.name})." if f.enum else ""
            reset = "" if f.reset is None else f"{f.reset:#x}"
            yield row(bits, f"`{f.name}`", f.access, reset, f.desc + link)
    for enum in enums(registers):
        yield f"\n## Values of {enum.name}\n\n| Value | Name | Meaning |\n|---|---|---|"
        for member in enum.members:
            yield row(member.value, f"`{member.name}`", member.desc)


def main() -> None:
    description, language = sys.argv[1:]
    compiler = RDLCompiler()
    compiler.compile_file(description)
    writers = {"rust": rust, "c": c_header, "markdown": markdown, "opcodes": opcodes}
    print("\n".join(writers[language](compiler.elaborate().top)))


if __name__ == "__main__":
    main()
