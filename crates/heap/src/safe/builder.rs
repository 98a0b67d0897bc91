//! Chooses a heap's size and collector.

use super::heap::Heap;
use crate::{Collector, Config, ConfigError, GcEvent};

pub(super) type Listener = Box<dyn Fn(&GcEvent) + Send + Sync>;

/// Describes a heap. By default it is collected in parallel, starts at 8 MiB, and grows, up to 4 GiB, until
/// a bigger heap saves too little time to be worth its memory. A higher [`Config::gc_time_ratio`] lets it grow more.
///
/// ```
/// use tenure_heap::{Collector, Heap};
///
/// let heap = Heap::builder()
///     .max_size(64 << 20)
///     .collector(Collector::Serial)
///     .on_collection(|event| println!("{:?} pause of {:?}", event.kind, event.pause))
///     .build()?;
/// heap.attach().collect();
/// assert_eq!(heap.statistics().full_count, 1);
/// # Ok::<(), tenure_heap::ConfigError>(())
/// ```
#[must_use]
pub struct Builder {
    config: Config,
    listener: Option<Listener>,
}

impl Default for Builder {
    fn default() -> Self {
        let threads = Config::threads_for(crate::sys::cpu::processors());
        let (initial_size, max_size) = (8 << 20, 4 << 30);
        let config = Config {
            collector: Collector::Parallel,
            threads,
            initial_size,
            max_size,
            gc_time_ratio: 14,
            ..Config::default()
        };
        Builder { config, listener: None }
    }
}

impl Builder {
    /// The most bytes that the heap grows to. Only addresses are reserved for them.
    pub fn max_size(self, bytes: usize) -> Self {
        self.configure(|config| {
            (config.max_size, config.initial_size) = (bytes, config.initial_size.min(bytes))
        })
    }

    /// The capacity at the start, in bytes, and the least that the heap shrinks to.
    pub fn initial_size(self, bytes: usize) -> Self {
        self.configure(|config| config.initial_size = bytes)
    }

    /// The collector.
    pub fn collector(self, collector: Collector) -> Self {
        self.configure(|config| config.collector = collector)
    }

    /// Changes any other setting.
    pub fn configure(mut self, change: impl FnOnce(&mut Config)) -> Self {
        change(&mut self.config);
        self
    }

    /// Calls `listener` after each collection, on a mutator's thread, when the program is running again.
    pub fn on_collection(self, listener: impl Fn(&GcEvent) + Send + Sync + 'static) -> Self {
        Builder { listener: Some(Box::new(listener)), ..self }
    }

    /// Makes the heap.
    ///
    /// # Errors
    /// If a setting is out of range, or the system refuses the address space.
    pub fn build(self) -> Result<Heap, ConfigError> {
        Heap::with(self.config, self.listener)
    }
}
