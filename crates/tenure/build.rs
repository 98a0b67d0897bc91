//! Makes the executable stand in for `libjvm.so`, which the JDK's native libraries link against.

use std::path::Path;

const EXPORTS: [&str; 3] = ["JVM_*", "JNI_*", "jio_*"];
/// The version that the libraries ask of each symbol.
const SYMBOL_VERSION: &str = "SUNWprivate_1.1";

fn main() -> std::io::Result<()> {
    let script = Path::new(&std::env::var_os("OUT_DIR").expect("cargo sets it")).join("libjvm.map");
    std::fs::write(&script, format!("{SYMBOL_VERSION} {{ global: {}; }};\n", EXPORTS.join("; ")))?;
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-bins=-Wl,-soname,libjvm.so");
    println!("cargo::rustc-link-arg-bins=-Wl,--version-script={}", script.display());
    for pattern in EXPORTS {
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={pattern}");
    }
    Ok(())
}
