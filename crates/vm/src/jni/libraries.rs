//! Loading native libraries.

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::CFunction;
use super::entry::in_vm;
use crate::{JavaThread, vm};

/// libjava, which has the natives of the first classes.
static BASE: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

fn open(path: &CStr) -> Result<*mut c_void, String> {
    // SAFETY: loading a library runs its code, which is what the program asked for. The error text belongs
    // to this thread.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
        if library.is_null() {
            Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned())
        } else {
            Ok(library)
        }
    }
}

pub(super) fn open_in_jdk(name: &str) -> Result<*mut c_void, String> {
    let path = vm().launch.jdk.lib_dir().join(name);
    let path = CString::new(path.into_os_string().into_vec()).map_err(|error| error.to_string())?;
    open(&path).map_err(|error| format!("cannot load the JDK's native library: {error}"))
}

pub fn load_base_library() -> Result<(), String> {
    BASE.store(open_in_jdk("libjava.so")?, Ordering::Release);
    Ok(())
}

pub(crate) fn find_in_base_library(name: &str) -> Option<CFunction> {
    let name = CString::new(name).ok()?;
    // SAFETY: the library stays loaded, and exports each native under the name that JNI gives it.
    unsafe {
        let address = libc::dlsym(BASE.load(Ordering::Acquire), name.as_ptr());
        (!address.is_null()).then(|| CFunction::at(address as usize))
    }
}

#[unsafe(export_name = "JVM_LoadZipLibrary")]
extern "C" fn load_zip() -> *mut c_void {
    open_in_jdk("libzip.so").unwrap_or(std::ptr::null_mut())
}

#[unsafe(export_name = "JVM_LoadLibrary")]
unsafe extern "C" fn load(path: *const c_char, throws: bool) -> *mut c_void {
    // SAFETY: libjava passes a string, from a native method.
    unsafe {
        let path = CStr::from_ptr(path);
        open(path).unwrap_or_else(|error| {
            if let Some(thread) = JavaThread::current().filter(|_| throws) {
                let message = format!("{}: {error}", path.to_string_lossy());
                let _ = in_vm(thread.as_ref().jni.as_c(), |thread| {
                    thread.throw("java/lang/UnsatisfiedLinkError", message)
                });
            }
            std::ptr::null_mut()
        })
    }
}

#[unsafe(export_name = "JVM_UnloadLibrary")]
unsafe extern "C" fn unload(library: *mut c_void) {
    // SAFETY: libjava passes a library whose class loader has died.
    unsafe { libc::dlclose(library) };
}

#[unsafe(export_name = "JVM_FindLibraryEntry")]
unsafe extern "C" fn find_entry(library: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the caller passes a loaded library and a string.
    unsafe { libc::dlsym(library, name) }
}
