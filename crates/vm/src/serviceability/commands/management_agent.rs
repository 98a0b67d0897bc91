//! Starts and stops the JDK's JMX agent, which JConsole and VisualVM connect to.

use super::{Arguments, Output};
use crate::class::ensure_initialized;
use crate::loader::{LoaderId, load_class};
use crate::object::{Value, new_string};
use crate::{JavaThread, args, known};

known! {
    MODULES = "jdk/internal/module/Modules" {
        methods { LOAD_MODULE = "loadModule" "(Ljava/lang/String;)Ljava/lang/Module;" }
    }
}

pub fn start_local(thread: &mut JavaThread) -> Output {
    call(thread, "startLocalManagementAgent", "()V", &[])
}

pub fn start(thread: &mut JavaThread, given: &Arguments) -> Output {
    let settings: Vec<_> =
        given.0.iter().map(|(name, value)| format!("com.sun.management.{name}={value}")).collect();
    let settings = new_string(thread, &settings.join(","))?;
    call(thread, "startRemoteManagementAgent", "(Ljava/lang/String;)V", args![settings])
}

pub fn stop(thread: &mut JavaThread) -> Output {
    call(thread, "stopRemoteManagementAgent", "()V", &[])
}

pub fn status(thread: &mut JavaThread) -> Output {
    call(thread, "getManagementAgentStatus", "()Ljava/lang/String;", &[])
}

/// Gives the string that the method returns, if any.
fn call(thread: &mut JavaThread, name: &str, descriptor: &str, arguments: &[Value]) -> Output {
    super::require_java_thread(thread)?;
    let module = new_string(thread, "jdk.management.agent")?;
    LOAD_MODULE.call(thread, args![module])?;
    let agent = load_class(thread, LoaderId::BOOT, b"jdk/internal/agent/Agent")?;
    ensure_initialized(thread, agent)?;
    let method = agent.find_class_method(name.as_bytes(), descriptor.as_bytes());
    let result = thread.call(method.ok_or_else(|| format!("this JDK has no Agent.{name}"))?, arguments)?;
    let text = if descriptor.ends_with('V') { None } else { thread.deref(result.handle()) };
    Ok(text.map(|text| text.string_text()).unwrap_or_default())
}
