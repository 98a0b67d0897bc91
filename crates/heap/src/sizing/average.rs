//! A moving average that also knows how far samples stray.

#[derive(Clone, Copy, Default)]
pub struct Average {
    mean: f64,
    deviation: f64,
    samples: u32,
}

impl Average {
    pub fn add(&mut self, sample: f64) {
        // The first samples count for more, so that the start at zero is soon forgotten.
        self.samples = (self.samples + 1).min(4);
        let weight = 1.0 / f64::from(self.samples);
        self.mean += weight * (sample - self.mean);
        self.deviation += weight * ((sample - self.mean).abs() - self.deviation);
    }

    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// A value that the next sample is unlikely to pass.
    pub fn padded(&self) -> f64 {
        self.mean + 3.0 * self.deviation
    }
}
