fn main() -> std::process::ExitCode {
    kite_sdk::app!().run()
}
