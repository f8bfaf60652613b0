# Adds the accelerator's sources to the open Vivado project: source path/to/rtl/vivado.tcl
apply {{rtl} {
    foreach list {core/files.f bus/files.f} {
        set channel [open [file join $rtl $list]]
        foreach line [split [read $channel] "\n"] {
            if {[string match *.sv $line]} {
                read_verilog -sv [list [file join $rtl $line]]
            }
        }
        close $channel
    }
}} [file dirname [file normalize [info script]]]
