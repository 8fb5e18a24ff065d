//! Keeps the library mapped after `dlclose`, since its threads and its fork handler outlive that, and says whether
//! the target has the entry points of `src/handover/trampoline.rs`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(trampolines)");
    let target = |key| std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("OS") == "linux" {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
        let is_known = matches!(&*target("ARCH"), "x86_64" | "aarch64");
        if is_known && target("POINTER_WIDTH") == "64" && target("ENDIAN") == "little" {
            println!("cargo::rustc-cfg=trampolines");
        }
    }
}
