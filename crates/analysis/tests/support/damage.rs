//! Seeded fuzzing by mutation. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a longer or another run.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};

/// Hands `check` copies of `original` with bytes changed, runs copied over, and runs cut out.
pub fn fuzz(original: &[u8], check: impl Fn(&[u8])) {
    let defaults = ProptestConfig::default();
    let rng_seed = if defaults.rng_seed == RngSeed::Random { RngSeed::Fixed(7) } else { defaults.rng_seed };
    let config = ProptestConfig { rng_seed, failure_persistence: None, ..defaults };
    let edits = prop::collection::vec((0..5, any::<[Index; 2]>(), 1..24usize, any::<u8>()), 1..6);
    let outcome = TestRunner::new(config).run(&edits, |edits| {
        let mut bytes = original.to_vec();
        for (kind, places, length, byte) in edits {
            let [at, from] = places.map(|place| place.index(bytes.len() - length));
            match kind {
                0 => bytes[at] = byte,
                1 => bytes[at..at + length].fill([0, 0xff, b'9'][usize::from(byte) % 3]),
                2 => bytes.copy_within(from..from + length, at),
                3 => bytes[at] ^= 8 << (byte % 3),
                _ => drop(bytes.drain(at..at + length)),
            }
        }
        check(&bytes);
        Ok(())
    });
    outcome.unwrap();
}
