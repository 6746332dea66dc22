//! Tests of the whole product, as far as it needs no plugin.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

#[tokio::test]
async fn smoke() {
    let mut kite = kite_harness::Kite::running().await;
    assert_eq!(kite.chat("hi\nthere\n").await, "echo: hi\necho: there\n");
    kite.stop().await;
}
