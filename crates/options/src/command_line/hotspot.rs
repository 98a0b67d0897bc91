//! Options that HotSpot knows, or once knew, and that have no effect here.

/// The names of the `-XX` flags of HotSpot 6 to 17.
const FLAG_NAMES: &str = include_str!("hotspot_flags.txt");

/// Prefixes of HotSpot's other options.
const OPTIONS: &str = "-Xcheck:jni -Xfuture -Xnoagent -Xdebug -Xprof -Xoss \
    -Xmaxf -Xminf -Xmaxjitcodesize -Xsqnopause -Xoptimize -Xlog:async -splash: \
    -verbose:jni -verbose:module --illegal-access=";

/// The collectors that Tenure lacks. Epsilon selects the parallel collector, and the others the regional one.
pub(super) const COLLECTORS: [&str; 4] = ["UseG1GC", "UseZGC", "UseShenandoahGC", "UseEpsilonGC"];

/// JDK 8's log flags that Tenure's table lacks, and what they select.
pub(super) const LOG_FLAGS: [(&str, &str); 7] = [
    ("PrintReferenceGC", "gc+ref=debug"),
    ("PrintFLSStatistics", "gc+freelist"),
    ("PrintPromotionFailure", "gc+promotion"),
    ("PrintParallelOldGCPhaseTimes", "gc+phases"),
    ("PrintCMSStatistics", "gc+phases"),
    ("PrintGCApplicationConcurrentTime", "safepoint"),
    ("PrintSafepointStatistics", "safepoint"),
];

pub(super) fn flag_names() -> impl Iterator<Item = &'static str> {
    FLAG_NAMES.split_ascii_whitespace()
}

pub(super) fn knows_option(option: &str) -> bool {
    OPTIONS.split(' ').any(|prefix| option.starts_with(prefix))
}
