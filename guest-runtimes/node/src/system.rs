//! `guildhall:system`: the process's surroundings.

#[rquickjs::module]
pub(crate) mod native {
    use rquickjs::convert::List;

    use crate::guildhall::expert::system;
    use crate::wasi::cli::{environment, exit as exiting};
    use crate::wasi::clocks::monotonic_clock;

    #[rquickjs::function]
    pub fn argv() -> Vec<String> {
        environment::get_arguments()
    }

    #[rquickjs::function]
    pub fn variables() -> Vec<List<(String, String)>> {
        environment::get_environment().into_iter().map(List).collect()
    }

    #[rquickjs::function]
    pub fn initial_cwd() -> Option<String> {
        environment::initial_cwd()
    }

    #[rquickjs::function]
    pub fn exit(status: i32) {
        exiting::exit_with_code(status as u8);
    }

    #[rquickjs::function]
    pub fn missing(name: String) {
        system::missing(&name);
    }

    /// QuickJS's own generator is seeded before the snapshot.
    #[rquickjs::function]
    pub fn random() -> f64 {
        rand::random()
    }

    /// Milliseconds on a clock that never goes back.
    #[rquickjs::function]
    pub fn now() -> f64 {
        monotonic_clock::now() as f64 / 1e6
    }

    /// The size of the process's memory, in bytes.
    #[rquickjs::function]
    pub fn memory() -> f64 {
        std::arch::wasm32::memory_size::<0>() as f64 * 65536.0
    }
}
