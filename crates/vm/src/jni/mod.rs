#[derive(Default)]
pub struct ThreadEnv {}
