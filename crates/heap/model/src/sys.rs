//! Stands in for the heap's `sys`.

pub mod cpu {
    pub fn accelerated<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
}

pub mod table {
    use std::ops::{Deref, Range};
    use std::sync::atomic::Ordering::Relaxed;

    use super::sync::AtomicU8;

    pub struct Table<T>(Vec<T>);

    impl Table<AtomicU8> {
        pub fn new(len: usize) -> Option<Self> {
            Some(Table((0..len).map(|_| AtomicU8::new(0)).collect()))
        }

        pub fn reservation(&self) -> Range<usize> {
            0..self.len()
        }

        pub fn drain(&self, range: Range<usize>, mut visit: impl FnMut(usize)) {
            for index in range.filter(|&index| self[index].load(Relaxed) != 0) {
                self[index].store(0, Relaxed);
                visit(index);
            }
        }
    }

    impl<T> Deref for Table<T> {
        type Target = [T];

        fn deref(&self) -> &[T] {
            &self.0
        }
    }
}

pub mod sync {
    use std::collections::VecDeque;
    use std::ops::{Deref, DerefMut};
    use std::sync::Arc;
    use std::sync::atomic::Ordering::Relaxed;

    pub use loom::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, AtomicUsize};

    pub mod thread {
        pub use loom::thread::JoinHandle;

        /// Loom's own takes a stack's size in words, and would allocate eight times too much on every run.
        pub struct Builder;

        impl Builder {
            pub fn new() -> Self {
                Builder
            }

            pub fn name(self, _: String) -> Self {
                self
            }

            pub fn stack_size(self, _: usize) -> Self {
                self
            }

            pub fn spawn(self, work: impl FnOnce() + Send + 'static) -> std::io::Result<JoinHandle<()>> {
                Ok(loom::thread::spawn(work))
            }
        }
    }

    #[derive(Default)]
    pub struct Backoff(());

    impl Backoff {
        pub fn wait(&mut self) {
            loom::thread::yield_now();
        }
    }

    /// Loom's lock with parking_lot's interface.
    #[derive(Default)]
    pub struct Mutex<T>(loom::sync::Mutex<T>);

    pub struct MutexGuard<'a, T>(Option<loom::sync::MutexGuard<'a, T>>);

    impl<T> Mutex<T> {
        pub fn new(value: T) -> Self {
            Mutex(loom::sync::Mutex::new(value))
        }

        pub fn lock(&self) -> MutexGuard<'_, T> {
            MutexGuard(self.0.lock().ok())
        }

        pub fn get_mut(&mut self) -> &mut T {
            self.0.get_mut().unwrap()
        }

        pub fn into_inner(self) -> T {
            self.0.into_inner().unwrap()
        }
    }

    impl<T> Deref for MutexGuard<'_, T> {
        type Target = T;

        fn deref(&self) -> &T {
            self.0.as_ref().unwrap()
        }
    }

    impl<T> DerefMut for MutexGuard<'_, T> {
        fn deref_mut(&mut self) -> &mut T {
            self.0.as_mut().unwrap()
        }
    }

    #[derive(Default)]
    pub struct Condvar(loom::sync::Condvar);

    impl Condvar {
        pub fn wait_while<T>(&self, guard: &mut MutexGuard<'_, T>, condition: impl Fn(&mut T) -> bool) {
            while condition(guard) {
                guard.0 = self.0.wait(guard.0.take().unwrap()).ok();
            }
        }

        pub fn notify_one(&self) {
            self.0.notify_one();
        }
    }

    #[derive(Default)]
    pub struct Broadcast(Mutex<()>, Condvar);

    impl Broadcast {
        pub fn wait_while(&self, holds: impl Fn() -> bool) {
            self.1.wait_while(&mut self.0.lock(), |()| holds());
        }

        pub fn notify_all(&self) {
            drop(self.0.lock());
            self.1.0.notify_all();
        }
    }

    /// What crossbeam's deque promises: each operation is atomic, and `is_empty` may be out of date.
    pub struct Worker<T>(Arc<(Mutex<VecDeque<T>>, AtomicUsize)>);
    pub type Stealer<T> = Worker<T>;
    pub struct Steal<T>(Option<T>);

    impl<T> Worker<T> {
        pub fn new_lifo() -> Self {
            Worker(Arc::new((Mutex::new(VecDeque::new()), AtomicUsize::new(0))))
        }

        pub fn stealer(&self) -> Stealer<T> {
            Worker(Arc::clone(&self.0))
        }

        pub fn is_empty(&self) -> bool {
            self.0.1.load(Relaxed) == 0
        }

        pub fn push(&self, item: T) {
            self.change(|items| items.push_back(item));
        }

        pub fn pop(&self) -> Option<T> {
            self.change(VecDeque::pop_back)
        }

        pub fn steal(&self) -> Steal<T> {
            Steal(self.change(VecDeque::pop_front))
        }

        fn change<R>(&self, operation: impl FnOnce(&mut VecDeque<T>) -> R) -> R {
            let mut items = self.0.0.lock();
            let result = operation(&mut items);
            self.0.1.store(items.len(), Relaxed);
            result
        }
    }

    impl<T> Steal<T> {
        pub fn success(self) -> Option<T> {
            self.0
        }
    }
}
