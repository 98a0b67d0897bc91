//! Makes the executable stand in for `libjvm.so`, which the JDK's native libraries link against.

use std::path::Path;

const EXPORTS: [&str; 3] = ["JVM_*", "JNI_*", "jio_*"];
/// The version that the libraries ask of each symbol.
const SYMBOL_VERSION: &str = "SUNWprivate_1.1";

fn main() -> std::io::Result<()> {
    let script = Path::new(&std::env::var_os("OUT_DIR").expect("cargo sets it")).join("libjvm.map");
    std::fs::write(&script, format!("{SYMBOL_VERSION} {{ global: {}; }};\n", EXPORTS.join("; ")))?;
    println!("cargo::rerun-if-changed=build.rs");
    // A start-up image is tied to the build that made it.
    println!("cargo::rustc-link-arg=-Wl,--build-id");
    println!("cargo::rustc-link-arg=-Wl,-soname,libjvm.so");
    println!("cargo::rustc-link-arg=-Wl,--version-script={}", script.display());
    for pattern in EXPORTS {
        println!("cargo::rustc-link-arg=-Wl,--export-dynamic-symbol={pattern}");
    }
    Ok(())
}
