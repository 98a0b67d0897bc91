//! Calls from the runtime into Java.

use smallvec::SmallVec;

use crate::class::{Dispatch, Method};
use crate::metaspace::Meta;
use crate::object::{Handle, Value, new_instance};
use crate::{JResult, JavaThread, interpreter, link};

impl JavaThread {
    /// Runs exactly `method`, whose class the caller has initialised. The receiver comes first in `args`.
    pub fn call(&mut self, method: Meta<Method>, args: &[Value]) -> JResult<Value> {
        assert_eq!(
            args.len(),
            usize::from(method.argument_count),
            "the wrong number of arguments for {method}"
        );
        let registers: SmallVec<[u64; 8]> = args.iter().map(|value| value.to_register(self)).collect();
        let result = interpreter::call(self, method, &registers)?;
        // SAFETY: the method has just returned this value of its type.
        Ok(unsafe { Value::from_register(self, method.return_type, result) })
    }

    /// Runs the version of `method` that the receiver selects, or a static method.
    pub fn call_virtual(&mut self, method: Meta<Method>, args: &[Value]) -> JResult<Value> {
        if method.is_static() {
            return self.call(method, args);
        }
        let Some(receiver) = args[0].handle() else { return Err(self.throw_null_pointer()) };
        let class = receiver.class(self);
        let selected = match method.dispatch {
            Dispatch::Virtual(_) if !class.is_subtype_of(method.class) => {
                Err(crate::class::NoTarget::NotImplemented)
            }
            _ => class.select(method),
        };
        let selected = selected.map_err(|reason| link::throw_no_target(self, class, method, reason))?;
        self.call(selected, args)
    }

    /// Makes an instance of the constructor's class, which the caller has initialised.
    pub fn construct(&mut self, constructor: Meta<Method>, args: &[Value]) -> JResult<Handle> {
        let object = new_instance(self, constructor.class)?;
        let all: SmallVec<[Value; 8]> = std::iter::once(object.into()).chain(args.iter().copied()).collect();
        self.call(constructor, &all).map(|_| object)
    }
}
