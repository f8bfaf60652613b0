"""Turns the SystemRDL description into a CMSIS-SVD file.

Run by `cargo xtask export` as: svd.py DESCRIPTION.rdl BASE_ADDRESS [INTERRUPT]
"""

import sys
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from regs import Field, Register, describe, read_registers
from systemrdl.compiler import RDLCompiler
from systemrdl.node import AddrmapNode

ACCESS = {"R": "read-only", "W": "write-only", "RW": "read-write"}
REGISTER_SPACE = 0x200


def fill(element: Element, **children: object) -> Element:
    for tag, text in children.items():
        SubElement(element, tag).text = str(text)
    return element


def add(parent: Element, tag: str, **children: object) -> Element:
    return fill(SubElement(parent, tag), **children)


def add_field(fields: Element, field: Field) -> None:
    element = add(fields, "field", name=field.name, description=field.desc)
    fill(element, bitOffset=field.lsb, bitWidth=field.width, access=ACCESS[field.access])
    if field.enum:
        values = add(element, "enumeratedValues")
        for member in field.enum.members:
            value = add(values, "enumeratedValue", name=member.name)
            fill(value, description=member.desc, value=member.value)


def add_register(registers: Element, register: Register) -> None:
    element = add(registers, "register")
    name = register.name.upper()
    if register.words > 1:
        fill(element, dim=register.words, dimIncrement=4)
        name += "[%s]"
    fill(element, name=name, description=register.desc, addressOffset=hex(register.offset))
    fill(element, access=ACCESS[register.access])
    fill(
        element,
        resetValue=hex(sum((field.reset or 0) << field.lsb for field in register.fields)),
        resetMask=hex(sum(field.mask for field in register.fields if field.reset is not None)),
    )
    if name == "DATA_OUT":
        # This keeps a debugger's register view from taking words off the queue.
        fill(element, readAction="modifyExternal")
    if not register.is_word:
        fields = add(element, "fields")
        for field in register.fields:
            add_field(fields, field)


def device(top: AddrmapNode, base: int, interrupt: int | None) -> Element:
    root = Element("device", schemaVersion="1.1")
    fill(root, name="hbs_ip", version="1", description=top.get_property("name"))
    fill(root, addressUnitBits=8, width=32, size=32)
    peripheral = add(add(root, "peripherals"), "peripheral", name="HBS")
    fill(peripheral, description=describe(top), baseAddress=hex(base))
    add(peripheral, "addressBlock", offset=0, size=hex(REGISTER_SPACE), usage="registers")
    if interrupt is not None:
        add(peripheral, "interrupt", name="HBS", value=interrupt)
    registers = add(peripheral, "registers")
    for register in read_registers(top):
        add_register(registers, register)
    return root


def main() -> None:
    description, base, *interrupt = sys.argv[1:]
    compiler = RDLCompiler()
    compiler.compile_file(description)
    root = device(compiler.elaborate().top, int(base), int(interrupt[0]) if interrupt else None)
    indent(root)
    print('<?xml version="1.0" encoding="utf-8"?>')
    print("<!-- Generated from rtl/hbs.rdl by `cargo xtask export`. Do not edit. -->")
    print(tostring(root, encoding="unicode"))


if __name__ == "__main__":
    main()
