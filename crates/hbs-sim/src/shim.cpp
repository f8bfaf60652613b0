// A C interface to one Verilator model. All bus behaviour is in Rust, which reaches the pins
// through the addresses that hbs_pin returns. pins.inc lists them, as PIN(name).

#include <cstring>
#include <memory>

#include "Vtop.h"
#include "verilated.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

struct Simulation {
    VerilatedContext context;
    std::unique_ptr<Vtop> top;
#if VM_TRACE
    VerilatedVcdC waveform;
#endif

    void step(bool clock) {
        // A failed assertion is counted in the context that the thread names.
        Verilated::threadContextp(&context);
        top->clk_i = clock;
        top->eval();
#if VM_TRACE
        waveform.dump(context.time());
        context.timeInc(5);
#endif
    }
};

#define EXPORT extern "C" __attribute__((visibility("default")))

// Every flip-flop and RAM starts from noise, so that a missing reset shows.
EXPORT Simulation* hbs_new(int seed, [[maybe_unused]] const char* waveform) {
    auto* simulation = new Simulation;
    simulation->context.threads(1);
    simulation->context.fatalOnError(false);
    simulation->context.randReset(2);
    simulation->context.randSeed(seed);
    simulation->context.traceEverOn(VM_TRACE);
    simulation->top = std::make_unique<Vtop>(&simulation->context);
#if VM_TRACE
    simulation->top->trace(&simulation->waveform, 99);
    simulation->waveform.open(waveform);
#endif
    return simulation;
}

EXPORT void hbs_delete(Simulation* simulation) {
    Verilated::threadContextp(&simulation->context);
    simulation->top->final();
    delete simulation;
}

EXPORT void* hbs_pin(Simulation* simulation, const char* name, size_t* size) {
#define PIN(pin)                              \
    if (std::strcmp(name, #pin) == 0) {       \
        *size = sizeof(simulation->top->pin); \
        return &simulation->top->pin;         \
    }
#include "pins.inc"
    return nullptr;
}

// Returns the size of all modules' variables, and copies them to `out` unless it is null.
EXPORT size_t hbs_state(Simulation* simulation, void* out) {
    if (out) std::memcpy(out, simulation->top->rootp->vlSymsp, sizeof(Vtop__Syms));
    return sizeof(Vtop__Syms);
}

EXPORT void hbs_settle(Simulation* simulation) { simulation->step(false); }

// Returns false once an assertion has failed. Verilator has then printed its name.
EXPORT bool hbs_rise(Simulation* simulation) {
    simulation->step(true);
    return !simulation->context.gotError();
}
