//! The answer as data. docs/sizing.md lists the fields.

use hbs_emu::device::Stall;
use hbs_sizing::{Candidate, Operation};
use serde_json::{Map, Value, json};

use super::study::Study;

fn flags(candidate: &Candidate) -> Value {
    candidate.hardware.to_string().split(' ').collect()
}

/// A candidate's place in one operation's chart.
fn point(candidate: &Candidate, operation: Operation) -> Value {
    let area = candidate.area;
    let timing = candidate.worst[&operation];
    json!({
        "hardware": flags(candidate),
        "cores": candidate.hardware.cores,
        "chains": candidate.hardware.chains,
        "lanes": candidate.hardware.lanes,
        "image_core": candidate.hardware.image_core,
        "bds_k": candidate.hardware.bds_k,
        "lut": area.lut,
        "ff": area.ff,
        "bram": area.bram,
        "worst_cycles": timing.cycles,
        "extrapolated": timing.extrapolated,
    })
}

fn by_operation(study: &Study, value: impl Fn(Operation) -> Value) -> Value {
    let field = |operation| {
        let built = study.question.operations().contains(&operation);
        (operation.to_string(), if built { value(operation) } else { Value::Null })
    };
    Map::from_iter([Operation::Keygen, Operation::Sign, Operation::Verify].map(field)).into()
}

fn whole(study: &Study, candidate: &Candidate, tightest: Operation) -> Value {
    let mut value = point(candidate, tightest);
    value["fits"] = candidate.fits().into();
    value["misses"] = candidate.misses().map(|limit| limit.to_string()).collect();
    value["operations"] = by_operation(study, |operation| {
        let timing = candidate.worst[&operation];
        let stall = |cause| (format!("{cause:?}").to_lowercase(), timing.stalled(cause).into());
        json!({
            "worst_cycles": timing.cycles,
            "seconds": study.seconds(timing.cycles),
            "extrapolated": timing.extrapolated,
            "utilisation": candidate.utilisation(operation),
            "stalls": Map::from_iter(Stall::ALL.map(stall)),
        })
    });
    value
}

pub fn of(study: &Study) -> Value {
    let Study { question, answer, .. } = study;
    let tightest = study.answer.tightest();
    let whole = |candidate| whole(study, candidate, tightest);
    let points = |candidates: Vec<&Candidate>, operation| -> Value {
        candidates.into_iter().map(|candidate| point(candidate, operation)).collect()
    };
    json!({
        "params": question.params.to_string(),
        "clock_hz": study.clock.0,
        "fabric": question.fabric,
        "transport": question.link,
        "image_bytes": question.image_bytes,
        "memory": {
            "bytes_per_second": study.memory_rate(),
            "latency_cycles": question.memory.latency,
            "sets_the_pace": answer.memory_sets_the_pace(),
        },
        "software_suffices": question.software_suffices().is_some(),
        "limits": {
            "cycles": by_operation(study, |operation| question.deadlines.get(&operation).copied().into()),
            "lut": question.budget.lut,
            "ff": question.budget.ff,
            "bram": question.budget.bram,
        },
        "operation": tightest,
        "best": answer.best().map(whole),
        "nearest": whole(answer.nearest()),
        "candidates": Value::from_iter(answer.candidates().iter().map(whole)),
        "front": by_operation(study, |operation| points(answer.front(operation), operation)),
        "optimum": by_operation(study, |operation| point(answer.optimum(operation), operation)),
        "bds_options": points(answer.bds_options(), Operation::Sign),
        "image_cycles": answer.serial_image_cycles,
        "image_core_cycles": answer.nearest().hardware.image_core.then_some(answer.image.cycles),
        "cortex_m4_instructions": by_operation(study, |operation| study.instructions(operation).into()),
    })
}
