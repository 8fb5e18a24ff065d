//! `tessal devices`, which lists the devices and says why a GPU is left out or a backend has
//! none.

use serde::Serialize;
use tessal::device::Info;
use tessal::registry;

use super::{Global, Result, output};

#[derive(Serialize)]
struct Report {
    name: String,
    backend: String,
    model: String,
    architecture: String,
    memory_bytes: u64,
    precisions: Vec<&'static str>,
}

impl From<Info> for Report {
    fn from(info: Info) -> Self {
        let Info { name, backend, model, architecture, memory_bytes, precisions, .. } = info;
        let precisions = precisions.iter().map(|precision| precision.name()).collect();
        Self { name, backend, model, architecture, memory_bytes, precisions }
    }
}

/// Lists every device, or the one that `--device` names.
pub fn run(global: &Global) -> Result<()> {
    let mut devices: Vec<Report> = Vec::new();
    let mut absent = Vec::new();
    if global.device.is_some() {
        devices.push(global.queue()?.info().clone().into());
    } else {
        for backend in registry::backends() {
            let left_out = backend.left_out();
            absent.extend(
                left_out.iter().map(|why| format!("{:<9} left out: {why}", backend.name())),
            );
            match backend.devices() {
                Ok(found) => devices.extend(found.into_iter().map(Report::from)),
                Err(_) if !left_out.is_empty() => {}
                Err(reason) => absent.push(format!("{:<9} no device: {reason}", backend.name())),
            }
        }
    }
    if global.json {
        absent.iter().for_each(output::note);
        return output::print_json(&devices);
    }
    for Report { name, model, memory_bytes, precisions, .. } in devices {
        let gibibytes = memory_bytes as f64 / 1024f64.powi(3);
        let precisions = precisions.join(" ");
        output::print(format_args!("{name:<9} {model}, {gibibytes:.1} GiB, {precisions}"))?;
    }
    absent.iter().try_for_each(output::print)
}
