//! What the VM uses each part of its address space for. It keeps no books for this, so it costs nothing.

use crate::jdk::Object;
use crate::{JavaThread, code, heap, known, metaspace};

known! {
    BITS = "java/nio/Bits" { fields { BITS_RESERVED: Object = "RESERVED_MEMORY" } }
    ATOMIC_LONG = "java/util/concurrent/atomic/AtomicLong" { fields { ATOMIC_VALUE: i64 = "value" } }
}

/// Each line is `area: 0xstart 0xend`, or `area: bytes` for what comes from `malloc`.
pub fn list(thread: &mut JavaThread) -> String {
    let mut ranges = heap().reservations();
    ranges.push(("Metadata", metaspace::base()..metaspace::base() + metaspace::usage().reserved));
    // No thread ends during a pause.
    thread.stop_the_world(|pause, _| {
        for thread in JavaThread::stopped(pause) {
            ranges.extend(
                [Some(thread.native_stack.clone()), thread.stack.addresses()]
                    .into_iter()
                    .flatten()
                    .map(|range| ("Stacks", range)),
            );
        }
    });
    let lines = ranges.iter().map(|(area, range)| format!("{area}: {:#x} {:#x}\n", range.start, range.end));
    format!(
        "{}Code: {}\nDirect buffers: {}\n",
        lines.collect::<String>(),
        code::usage(),
        direct_bytes(thread)
    )
}

fn direct_bytes(thread: &JavaThread) -> i64 {
    let total = BITS.if_loaded().and_then(|bits| BITS_RESERVED.get(bits.mirror(thread)));
    total.map_or(0, |total| ATOMIC_VALUE.get(total))
}
