fn main() -> std::process::ExitCode {
    guildhall_cli::main(&guildhall::GUESTS)
}
