pub fn install_signal_handlers() {}
pub fn load_base_library() -> Result<(), String> {
    Ok(())
}
pub fn call(
    _: &mut crate::JavaThread,
    _: crate::metaspace::Meta<crate::class::Method>,
    _: &[u64],
) -> crate::JResult<u64> {
    unimplemented!()
}
