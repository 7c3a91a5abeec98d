//! The `yello` program.

fn main() -> std::process::ExitCode {
    yello::cli::main()
}
