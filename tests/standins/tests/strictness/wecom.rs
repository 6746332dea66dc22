use std::collections::HashMap;

use axum::Json;
use axum::extract::Query;
use kite_standins::WeCom;
use kite_standins::wecom::{Failure, Incoming, cipher};
use serde_json::{Value, json};

use crate::webhook;

/// What a person sees of a bot that finishes its answer when asked again, and then does `spoil`.
async fn answer_of_bot(spoil: fn(&mut Value)) -> Result<String, Failure> {
    let bot = async move |query: Query<HashMap<String, String>>, body: Json<Value>| {
        let callback = body["encrypt"].as_str().and_then(cipher::unseal).expect("a callback");
        let finish = serde_json::from_str::<Value>(&callback).expect("JSON")["msgtype"] == "stream";
        let content = if finish { "你好" } else { "wait" };
        let stream = json!({"id": "1", "finish": finish, "content": content});
        let sealed = cipher::seal(&json!({"msgtype": "stream", "stream": stream}).to_string());
        let signature = cipher::sign(WeCom::TOKEN, "7", &query["nonce"], &sealed);
        let mut envelope = json!({
            "encrypt": sealed, "msgsignature": signature, "timestamp": 7, "nonce": query["nonce"],
        });
        spoil(&mut envelope);
        Json(envelope)
    };
    let wecom = WeCom::at(&webhook(axum::routing::post(bot)).await);
    wecom.receive(&Incoming::private("alice", "hi")).await
}

#[tokio::test]
async fn a_stream_is_asked_for_until_it_is_finished() {
    assert_eq!(answer_of_bot(|_| {}).await.unwrap(), "你好");
}

#[tokio::test]
async fn an_answer_must_be_sealed_and_signed_for_its_callback() {
    let spoilers: [(fn(&mut Value), _); 3] = [
        (|it| *it = json!({"msgtype": "stream"}), "not an encrypted envelope"),
        (|it| it["nonce"] = "other".into(), "not the callback's nonce"),
        (|it| it["timestamp"] = 8.into(), "a wrong signature"),
    ];
    for (spoil, reason) in spoilers {
        assert_eq!(answer_of_bot(spoil).await, Err(Failure::Invalid(reason)));
    }
}

#[tokio::test]
async fn an_address_that_does_not_decrypt_the_challenge_is_refused() {
    let wecom = WeCom::at(&webhook(axum::routing::get(async || "ok")).await);
    assert!(matches!(wecom.verify().await, Err(Failure::Invalid(_))));
}
