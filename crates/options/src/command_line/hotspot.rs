//! Options that HotSpot knows, or once knew, and that have no effect here.

/// The names of the `-XX` flags of HotSpot 6 to 17.
const FLAG_NAMES: &str = include_str!("hotspot_flags.txt");

/// Prefixes of HotSpot's other options.
const OPTIONS: &str = "-Xcheck:jni -Xfuture -Xincgc -Xnoincgc -Xnoagent -Xdebug -Xprof -Xoss \
    -Xmaxf -Xminf -Xmaxjitcodesize -Xconcgc -Xnoconcgc -Xsqnopause -Xoptimize -Xlog:async -splash: \
    -verbose:jni -verbose:module --illegal-access=";

/// The collectors that Tenure lacks. Each selects the parallel collector.
pub(super) const COLLECTORS: [&str; 4] = ["UseG1GC", "UseZGC", "UseShenandoahGC", "UseEpsilonGC"];

pub(super) fn flag_names() -> impl Iterator<Item = &'static str> {
    FLAG_NAMES.split_ascii_whitespace()
}

pub(super) fn knows_option(option: &str) -> bool {
    OPTIONS.split(' ').any(|prefix| option.starts_with(prefix))
}
