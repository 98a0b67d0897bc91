//! Classes, fields and methods of the boot loader that the VM names, each looked up at its first use.

use std::marker::PhantomData;

use crate::class::{Class, Field, Method, ensure_initialized};
use crate::loader::{Loader, LoaderId, load_class};
use crate::metaspace::{AtomicMeta, Meta};
use crate::object::{Handle, Obj, Primitive, Value};
use crate::vm::fatal;
use crate::{JResult, JavaThread, throw};

pub struct KnownClass {
    name: &'static str,
    class: AtomicMeta<Class>,
}

impl KnownClass {
    pub const fn new(name: &'static str) -> Self {
        Self { name, class: AtomicMeta::none() }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    #[inline]
    pub fn load(&self, thread: &mut JavaThread) -> JResult<Meta<Class>> {
        match self.class.get() {
            Some(class) => Ok(class),
            None => Ok(self.class.set_once(load_class(thread, LoaderId::BOOT, self.name.as_bytes())?)),
        }
    }

    #[inline]
    pub fn initialized(&self, thread: &mut JavaThread) -> JResult<Meta<Class>> {
        let class = self.load(thread)?;
        ensure_initialized(thread, class).map(|()| class)
    }

    /// Loads nothing.
    #[inline]
    pub fn if_loaded(&self) -> Option<Meta<Class>> {
        self.class.get().or_else(|| Some(self.class.set_once(Loader::boot().find(self.name.as_bytes())?)))
    }

    #[inline]
    pub fn is(&self, class: Meta<Class>) -> bool {
        self.class
            .get()
            .map_or_else(|| class.loader == LoaderId::BOOT && class.name == self.name, |known| known == class)
    }

    #[inline]
    pub fn has_instance(&self, object: Obj<'_>) -> bool {
        self.if_loaded().is_some_and(|class| object.is_instance_of(class))
    }
}

/// Marks a [`KnownField`] that holds a reference.
pub enum Object {}

/// A field of a class that is loaded by the time it is used. It may be static or injected.
pub struct KnownField<T> {
    class: &'static KnownClass,
    name: &'static str,
    field: AtomicMeta<Field>,
    kind: PhantomData<fn() -> T>,
}

impl<T> KnownField<T> {
    pub const fn new(class: &'static KnownClass, name: &'static str) -> Self {
        Self { class, name, field: AtomicMeta::none(), kind: PhantomData }
    }

    #[inline]
    pub fn field(&self) -> Meta<Field> {
        self.field.get().unwrap_or_else(|| self.look_up())
    }

    #[cold]
    fn look_up(&self) -> Meta<Field> {
        let field = self
            .class
            .if_loaded()
            .and_then(|class| class.fields.metas().find(|field| field.name == self.name));
        let missing = || fatal(format_args!("this JDK has no field {}.{}", self.class.name, self.name));
        self.field.set_once(field.unwrap_or_else(missing))
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.field().offset() as usize
    }

    /// The mirror, which holds a static field.
    pub fn statics<'t>(&self, thread: &'t JavaThread) -> Obj<'t> {
        self.field().class.mirror(thread)
    }
}

impl<T: Primitive> KnownField<T> {
    #[inline]
    pub fn get(&self, object: Obj<'_>) -> T {
        T::from_register(object.primitive_field(&self.field()))
    }

    #[inline]
    pub fn set(&self, object: Obj<'_>, value: T) {
        object.set_primitive_field(&self.field(), value.to_register());
    }
}

impl KnownField<Object> {
    #[inline]
    pub fn get<'t>(&self, object: Obj<'t>) -> Option<Obj<'t>> {
        object.reference_field(&self.field())
    }

    #[inline]
    pub fn set<'t>(&self, object: Obj<'_>, value: impl Into<Option<Obj<'t>>>) {
        object.set_reference_field(&self.field(), value.into());
    }

    /// [`get`](Self::get), from and to handles.
    pub fn read(&self, thread: &JavaThread, object: Handle) -> Option<Handle> {
        thread.root(self.get(object.get(thread)))
    }

    /// [`set`](Self::set), with handles.
    pub fn write(&self, thread: &JavaThread, object: Handle, value: impl Into<Option<Handle>>) {
        self.set(object.get(thread), thread.deref(value.into()));
    }
}

pub struct KnownMethod {
    class: &'static KnownClass,
    name: &'static str,
    descriptor: &'static str,
    method: AtomicMeta<Method>,
}

impl KnownMethod {
    pub const fn new(class: &'static KnownClass, name: &'static str, descriptor: &'static str) -> Self {
        Self { class, name, descriptor, method: AtomicMeta::none() }
    }

    /// Its class's name, its own, and its descriptor.
    pub fn names(&self) -> [&'static str; 3] {
        [self.class.name, self.name, self.descriptor]
    }

    pub fn is_named(&self, class: &[u8], name: &[u8], descriptor: &[u8]) -> bool {
        self.names().map(str::as_bytes) == [class, name, descriptor]
    }

    /// Initialises the class too.
    pub fn resolve(&self, thread: &mut JavaThread) -> JResult<Meta<Method>> {
        let class = self.class.initialized(thread)?;
        let found = self.method.get().or_else(|| {
            Some(self.method.set_once(class.find_method(self.name.as_bytes(), self.descriptor.as_bytes())?))
        });
        let Some(method) = found else {
            throw!(thread, NoSuchMethodError, "{class}.{}{}", self.name, self.descriptor)
        };
        Ok(method)
    }

    /// Calls a static method, or the receiver's own version of an instance method.
    pub fn call(&self, thread: &mut JavaThread, args: &[Value]) -> JResult<Value> {
        let method = self.resolve(thread)?;
        thread.call_virtual(method, args)
    }

    /// Makes an instance with this constructor.
    pub fn construct(&self, thread: &mut JavaThread, args: &[Value]) -> JResult<Handle> {
        let constructor = self.resolve(thread)?;
        thread.construct(constructor, args)
    }
}

/// Declares statics for what the VM uses of the class library:
///
/// ```text
/// known! {
///     pub THREAD = "java/lang/Thread" {
///         fields { THREAD_NAME: Object = "name", THREAD_ID: i64 = "tid" }
///         methods { THREAD_RUN = "run" "()V" }
///     }
/// }
/// ```
#[macro_export]
macro_rules! known {
    ($($visibility:vis $class:ident = $name:literal {
        $(fields { $($field:ident: $kind:ty = $field_name:literal),* $(,)? })?
        $(methods { $($method:ident = $method_name:literal $descriptor:literal),* $(,)? })?
    })*) => {$(
        $visibility static $class: $crate::jdk::KnownClass = $crate::jdk::KnownClass::new($name);
        $($($visibility static $field: $crate::jdk::KnownField<$kind> = $crate::jdk::KnownField::new(&$class, $field_name);)*)?
        $($($visibility static $method: $crate::jdk::KnownMethod =
            $crate::jdk::KnownMethod::new(&$class, $method_name, $descriptor);)*)?
    )*};
}
