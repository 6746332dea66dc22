//! `kite login`.

use kite_harness::assert_has;
use serde_json::json;

use crate::parrot::Aviary;

#[tokio::test]
async fn a_channel_that_is_not_logged_in_says_so_and_connects_once_it_is() {
    let mut aviary = Aviary::new(&["parrot"]).await;
    aviary.stage.configure(json!({ "parrot": { "needsLogin": true } }));
    aviary.stage.kite.start().await;
    let kite = &aviary.stage.kite;
    let failed = kite.wait_for_account("parrot", "default", "failed").await;
    assert!(failed["detail"].as_str().unwrap().ends_with(" login parrot"), "{failed}");

    assert_has(&kite.fail(&["login", "parot"]).await, "did you mean `parrot/default`?");
    let said = kite.run(&["login", "parrot"]).await;
    assert_eq!(said, "Scan this:\n▄▀▄\nparrot/default is logged in, and connects now.\n");
    kite.wait_until_connected().await;
    assert_eq!(aviary.tell_parrot("hello").await, "echo: hello");
    assert_has(&kite.fail(&["login", "parrot"]).await, "is connected");
}
