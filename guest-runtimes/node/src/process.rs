//! `guildhall:process`: starts the sandbox's other commands.

#[rquickjs::module]
pub(crate) mod native {
    use rquickjs::convert::List;
    use rquickjs::{Ctx, Result};

    use crate::guildhall::expert::process::{self, Command, Input, Output, SpawnError};
    use crate::handles::Handle;
    use crate::throw;

    /// Returns the child's handle, and then one for each of its three streams that is piped.
    #[rquickjs::function]
    pub fn spawn(
        ctx: Ctx<'_>,
        argv: Vec<String>,
        cwd: String,
        env: Vec<List<(String, String)>>,
        stdio: List<(String, String, String)>,
    ) -> Result<Vec<Option<u32>>> {
        let List((stdin, stdout, stderr)) = stdio;
        let output = |kind: &str| match kind {
            "inherit" => Output::Inherit,
            "ignore" => Output::Discard,
            _ => Output::Piped,
        };
        let command = Command {
            argv,
            cwd: Some(cwd),
            env: Some(env.into_iter().map(|List(variable)| variable).collect()),
            stdin: match stdin.as_str() {
                "inherit" => Input::Inherit,
                "ignore" => Input::Empty,
                _ => Input::Piped,
            },
            stdout: output(&stdout),
            stderr: Some(output(&stderr)),
        };
        let child = process::spawn(&command).map_err(|error| match error {
            SpawnError::NotFound(why) => throw(&ctx, "ENOENT", &why),
            SpawnError::Denied(why) => throw(&ctx, "EACCES", &why),
            SpawnError::Limit(why) => throw(&ctx, "EAGAIN", &why),
        })?;
        let stdin = child.stdin().map(|stream| Handle::Output(stream, None).keep());
        let [stdout, stderr] = [child.stdout(), child.stderr()]
            .map(|stream| stream.map(|stream| Handle::Input(stream, None).keep()));
        Ok(vec![Some(Handle::Child(child).keep()), stdin, stdout, stderr])
    }

    /// The child's exit status, once it has ended.
    #[rquickjs::function]
    pub fn status(child: u32) -> Option<u8> {
        Handle::with(child, |handle| match handle {
            Handle::Child(child) => child.status(),
            _ => None,
        })
    }
}
