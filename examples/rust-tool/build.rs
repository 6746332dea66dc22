fn main() -> std::io::Result<()> {
    kite_sdk_build::find_handlers()
}
