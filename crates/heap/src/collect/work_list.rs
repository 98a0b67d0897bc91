//! One worker's pending tasks: a stack, with a short queue after it that gives prefetches time to land.

use crate::object::reference::RawRef;

const QUEUE: usize = 32;

/// A slice of an array, or else an even payload that the tracer defines.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Task(pub u64);

impl Task {
    const SLICE: u64 = 1;

    /// The payload of a tracer whose tasks are objects.
    #[inline(always)]
    pub fn of(object: RawRef) -> Task {
        Task(u64::from(object.0) << 32)
    }

    /// The object of such a task, or the array of a slice.
    #[inline(always)]
    pub fn object(self) -> RawRef {
        RawRef((self.0 >> 32) as u32)
    }

    /// One slice of a reference array.
    pub fn slice(array: RawRef, index: usize) -> Task {
        Task(u64::from(array.0) << 32 | (index as u64) << 1 | Task::SLICE)
    }

    #[inline(always)]
    pub fn as_slice(self) -> Option<(RawRef, usize)> {
        (self.0 & Task::SLICE != 0).then_some((self.object(), (self.0 as u32 >> 1) as usize))
    }
}

pub enum When {
    Now,
    /// Once its prefetch has had time to land.
    Later,
    Never,
}

#[derive(Default)]
pub struct WorkList {
    stack: Vec<Task>,
    queue: [Task; QUEUE],
    entered: usize,
    left: usize,
}

/// A work list's stack for a tight loop. It cannot grow, and so can stay in registers.
pub struct Stack<'a> {
    tasks: *mut Task,
    len: usize,
    capacity: usize,
    owner: &'a mut Vec<Task>,
}

impl Stack<'_> {
    #[inline(always)]
    pub fn top(&self) -> Option<Task> {
        // SAFETY: the first `len` tasks are initialised.
        self.len.checked_sub(1).map(|last| unsafe { self.tasks.add(last).read() })
    }

    #[inline(always)]
    pub fn pop(&mut self) {
        self.len = self.len.saturating_sub(1);
    }

    #[inline(always)]
    pub fn push(&mut self, task: Task) {
        assert!(self.len < self.capacity, "room was reserved");
        // SAFETY: within the owner's allocation.
        unsafe { self.tasks.add(self.len).write(task) };
        self.len += 1;
    }
}

impl Drop for Stack<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: that many are initialised, within the capacity.
        unsafe { self.owner.set_len(self.len) };
    }
}

impl WorkList {
    #[inline(always)]
    pub fn push(&mut self, task: Task) {
        self.stack.push(task);
    }

    /// Pushes without a branch on `wanted`, which a processor could not predict.
    #[inline(always)]
    pub fn push_if(&mut self, wanted: bool, task: Task) {
        let len = self.stack.len();
        self.stack.push(task);
        // SAFETY: the length is at most that after the push.
        unsafe { self.stack.set_len(len + usize::from(wanted)) };
    }

    /// The next task. `prefetch` is shown each task first, and says when it is to run.
    #[inline(always)]
    pub fn pop(&mut self, mut prefetch: impl FnMut(Task) -> When) -> Option<Task> {
        while let Some(task) = self.stack.pop() {
            if task.as_slice().is_some() {
                return Some(task);
            }
            match prefetch(task) {
                When::Now => return Some(task),
                When::Later => {}
                When::Never => continue,
            }
            let oldest = std::mem::replace(&mut self.queue[self.entered % QUEUE], task);
            self.entered += 1;
            if self.entered - self.left > QUEUE {
                self.left += 1;
                return Some(oldest);
            }
        }
        (self.left != self.entered).then(|| {
            self.left += 1;
            self.queue[(self.left - 1) % QUEUE]
        })
    }

    /// The newest task, which need not be the next.
    #[inline(always)]
    pub fn top(&self) -> Option<Task> {
        self.stack.last().copied()
    }

    /// The stack alone, with room for `more` tasks.
    #[inline(always)]
    pub fn lend(&mut self, more: usize) -> Stack<'_> {
        self.stack.reserve(more);
        Stack {
            tasks: self.stack.as_mut_ptr(),
            len: self.stack.len(),
            capacity: self.stack.capacity(),
            owner: &mut self.stack,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.stack.is_empty() && self.left == self.entered
    }

    /// Takes over all of another list's tasks.
    pub fn absorb(&mut self, mut other: WorkList) {
        self.stack.append(other.all());
    }

    /// Every task. Those that have been shown to `prefetch` will be again.
    pub fn all(&mut self) -> &mut Vec<Task> {
        self.stack.extend((self.left..self.entered).map(|index| self.queue[index % QUEUE]));
        self.left = self.entered;
        &mut self.stack
    }

    /// Whether there is enough to give some away.
    pub fn has_surplus(&self) -> bool {
        self.stack.len() >= 2
    }

    /// Takes every other one of the oldest tasks, which tend to lead to the most work.
    pub fn split(&mut self) -> Vec<Task> {
        const MOST: usize = 4096;
        let count = (self.stack.len() / 2).min(MOST);
        let given = (0..count).map(|index| self.stack[2 * index]).collect();
        if count == MOST {
            // Order matters little in a deep stack, and closing the gaps from the top takes constant time.
            (0..count).for_each(|index| _ = self.stack.swap_remove(2 * (count - 1 - index)));
        } else {
            let mut index = 0;
            self.stack.retain(|_| {
                index += 1;
                index % 2 == 0 || index > 2 * count
            });
        }
        given
    }

    pub fn extend(&mut self, tasks: Vec<Task>) {
        self.stack.extend(tasks);
    }
}
