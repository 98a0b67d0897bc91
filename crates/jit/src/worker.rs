//! The compiler's threads, which give each task saved code or new.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tenure_vm::compiler::SavedCode;
use tenure_vm::{JavaThread, heap, thread};

use crate::backend::{Backend, Target};
use crate::builder::{Bodies, Miss, Tape};
use crate::cache::Task;
use crate::job::{Job, refuse};
use crate::reuse::{self, Candidate};
use crate::runtime::{dispatch, stubs};
use crate::{flags, jit, log};

const STACK_SIZE: usize = 8 << 20;
const MAX_WORKERS: u32 = 4;
/// An idle worker gives its buffers back after this long.
const IDLE: Duration = Duration::from_secs(1);
/// How long parked code has to show that it is wanted, and the least time between sweeps of a full cache.
const SWEEP_INTERVAL: Duration = Duration::from_millis(200);
/// A cache with less room than this is full.
const MIN_ROOM: usize = 16 << 10;

/// Returns whether any could be started.
pub fn start_all() -> bool {
    let count = (flags().active_processor_count / 2).clamp(1, MAX_WORKERS);
    (0..count).filter(|_| thread::spawn_internal("Compiler", STACK_SIZE, run).is_ok()).count() > 0
}

struct Worker {
    backend: Backend,
    bodies: Bodies,
    last_sweep: Instant,
}

fn run(thread: &mut JavaThread) {
    let paths = heap().fast_paths();
    let target = Target {
        arguments_offset: stubs::ARGUMENTS as i32,
        entry_offset: dispatch::ENTRY_OFFSET as i32,
        logs_fields: paths.logged.is_some(),
    };
    let backend = Backend::new(target, flags().verify_compiler, flags().use_avx)
        .expect("Cranelift supports this processor");
    let mut worker = Worker { backend, bodies: Bodies::default(), last_sweep: Instant::now() };
    let queue = &jit().queue;
    loop {
        thread.blocking(|| {
            if !queue.await_work(Some(IDLE)) {
                worker.backend.release_memory();
                worker.bodies = Bodies::default();
                queue.await_work(None);
            }
        });
        let has_room = worker.make_room(thread);
        if let Some(task) = queue.take() {
            worker.serve(thread, task, has_room);
            queue.finish(task);
        }
    }
}

fn is_wanted(task: Task) -> bool {
    let is_hot = jit().histories.lock().of(task).is_hot();
    jit().cache.lock().current(task).is_none_or(|code| code.is_provisional && is_hot)
}

impl Worker {
    fn make_room(&mut self, thread: &mut JavaThread) -> bool {
        let mut cache = jit().cache.lock();
        let sweeps = cache.is_worth_sweeping()
            || (cache.room() < MIN_ROOM && self.last_sweep.elapsed() > SWEEP_INTERVAL);
        if sweeps {
            drop(cache);
            thread.mutator().stop_the_world(|pause| jit().cache.lock().sweep(pause));
            cache = jit().cache.lock();
        }
        if cache.look_for_cold_code() || sweeps {
            self.last_sweep = Instant::now();
        }
        cache.room() >= MIN_ROOM
    }

    fn serve(&mut self, thread: &mut JavaThread, task: Task, has_room: bool) {
        let chosen = Candidate::chosen(task);
        if !has_room || !is_wanted(task) {
            return chosen.into_iter().for_each(|candidate| candidate.settle(Err(Miss::Early)));
        }
        // A method that asked only for saved code has no profile yet.
        let is_due = chosen.is_none() || jit().cache.lock().current(task).is_some();
        let candidate = chosen.or_else(|| Candidate::best(task));
        if !candidate.is_some_and(|candidate| self.reuse(thread, task, &candidate)) && is_due {
            self.compile(thread, task);
        }
    }

    fn compile(&mut self, thread: &mut JavaThread, task: Task) {
        let history = jit().histories.lock().of(task);
        let tape = SavedCode::get().map_or(Tape::Off, |_| Tape::Recording(Default::default()));
        let started = Instant::now();
        let mut job = match Job::build(thread, task, history, &tape, &mut self.bodies) {
            Ok(job) => job,
            Err(refusal) => return refuse(task, &refusal, started),
        };
        let recording = tape.into_recording().map(|recording| (recording, job.fingerprint(&self.backend)));
        if let Some(machine) = job.translate(thread, &mut self.backend) {
            if let Some((recording, fingerprint)) = recording {
                reuse::save(task, history, recording, fingerprint, &machine);
            }
            job.install(machine, "");
        }
    }

    /// Returns false if the version does not fit this run. No safepoint has been reached then.
    fn reuse(&mut self, thread: &mut JavaThread, task: Task, candidate: &Candidate) -> bool {
        let reject = |miss| {
            log(task, format_args!("saved code not used: {miss:?}"));
            candidate.settle(Err(miss));
            false
        };
        let Some(saved) = candidate.contents() else { return reject(Miss::Astray) };
        let tape = Tape::playing(saved.tape);
        let Ok(mut job) = Job::build(thread, task, saved.history, &tape, &mut self.bodies) else {
            return reject(Miss::Astray);
        };
        let fingerprint = job.fingerprint(&self.backend);
        let machine = saved.machine_code(fingerprint);
        if let Some(miss) = tape.miss(machine.is_some()) {
            return reject(miss);
        }
        candidate.settle(Ok(()));
        task.method.state.has_proved_hot.fetch_or(task.osr_pc.is_none() && saved.history.is_hot(), Relaxed);
        if let Some(machine) = machine {
            job.install(machine, ", reused");
        } else if let Some(machine) = job.translate(thread, &mut self.backend) {
            candidate.replace(&saved, fingerprint, &machine);
            job.install(machine, ", as guessed before");
        }
        true
    }
}
