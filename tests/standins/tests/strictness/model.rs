use base64::prelude::{BASE64_STANDARD, Engine};
use kite_standins::model::{Model, Provider, Reply};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::{client, outcome};

fn request(model: &Model, provider: Provider, key: &str, body: &Value) -> RequestBuilder {
    let post = |path| client().post(format!("{}{path}", model.base_url(provider))).json(body);
    match provider {
        Provider::OpenAi => post("/chat/completions").bearer_auth(key),
        Provider::Anthropic => {
            post("/messages").header("x-api-key", key).header("anthropic-version", "2023-06-01")
        }
        Provider::Gemini => post("/models/stand-in:generateContent").header("x-goog-api-key", key),
        Provider::Ollama => post("/api/chat"),
    }
}

/// A request that the provider takes.
fn greeting(provider: Provider) -> Value {
    let system = json!({"role": "system", "content": "be brief"});
    let user = json!({"role": "user", "content": "hi"});
    match provider {
        Provider::OpenAi | Provider::Ollama => {
            json!({"model": Model::NAME, "stream": false, "messages": [system, user]})
        }
        Provider::Anthropic => {
            json!({"model": Model::NAME, "max_tokens": 9, "system": "be brief", "messages": [user]})
        }
        Provider::Gemini => json!({
            "systemInstruction": {"parts": [{"text": "be brief"}]},
            "contents": [{"role": "user", "parts": [{"text": "hi"}]}],
        }),
    }
}

#[tokio::test]
async fn each_provider_echoes_and_checks_its_key() {
    let model = Model::start().await;
    for (provider, text, status_for_a_wrong_key) in [
        (Provider::OpenAi, "/choices/0/message/content", 401),
        (Provider::Anthropic, "/content/0/text", 401),
        (Provider::Gemini, "/candidates/0/content/parts/0/text", 400),
        (Provider::Ollama, "/message/content", 200),
    ] {
        let ask = |key| outcome(request(&model, provider, key, &greeting(provider)));
        assert_eq!(ask(Model::KEY).await.1.pointer(text).unwrap(), "echo: hi");
        let seen = model.requests().next_where(|seen| seen.provider == provider).await;
        assert_eq!((seen.system.as_str(), seen.user_texts()), ("be brief", vec!["hi"]));
        assert_eq!(ask("wrong").await.0, status_for_a_wrong_key);
    }
}

#[tokio::test]
async fn each_provider_refuses_its_own_flaws() {
    let model = Model::start().await;
    for (provider, field, value, status) in [
        (Provider::OpenAi, "/model", json!("other"), 404),
        (Provider::OpenAi, "/messages/1/content", Value::Null, 400),
        (Provider::Anthropic, "/max_tokens", Value::Null, 400),
        (Provider::Anthropic, "/messages/0/role", json!("system"), 400),
        (Provider::Anthropic, "/messages/0/content", json!(" "), 400),
        (Provider::Gemini, "/contents/0/role", json!("assistant"), 400),
        (Provider::Gemini, "/contents/0/parts", json!([]), 400),
        (Provider::Ollama, "/messages/1/content", json!([{"text": "hi"}]), 400),
    ] {
        let mut body = greeting(provider);
        *body.pointer_mut(field).unwrap() = value;
        assert_eq!(outcome(request(&model, provider, Model::KEY, &body)).await.0, status, "{body}");
        assert!(model.requests().next().await.refusal.is_some());
    }
}

#[tokio::test]
async fn a_held_request_is_answered_on_release_or_seen_abandoned() {
    let model = Model::start().await;
    let hold = model.hold(|_| true);
    let body = greeting(Provider::Anthropic);
    let ask = || tokio::spawn(outcome(request(&model, Provider::Anthropic, Model::KEY, &body)));
    let (impatient, patient) = (ask(), ask());
    hold.held().at_least(2).await;
    impatient.abort();
    hold.abandoned().next().await;

    model.answer_next(Reply::Error(529));
    hold.release();
    assert_eq!(patient.await.unwrap().1["error"]["type"], "overloaded_error");
    assert_eq!(hold.abandoned().len(), 1);
}

#[tokio::test]
async fn each_provider_takes_a_whole_picture_in_its_own_form() {
    let (model, whole) = (Model::start().await, kite_standins::png(3, 2));
    for (bytes, declared, is_taken) in [
        (&whole[..], "image/png", true),
        (&whole[..40], "image/png", false),
        (&whole, "image/jpeg", false),
    ] {
        let data = BASE64_STANDARD.encode(bytes);
        let url = format!("data:{declared};base64,{data}");
        let source = json!({"type": "base64", "media_type": declared, "data": data});
        // Ollama is told no type, and refuses a `data:` address.
        let bare = if declared == "image/png" { &data } else { &url };
        for (provider, field, value) in [
            (
                Provider::OpenAi,
                "/messages/1/content",
                json!([{"type": "image_url", "image_url": {"url": url}}]),
            ),
            (
                Provider::Anthropic,
                "/messages/0/content",
                json!([{"type": "image", "source": source}]),
            ),
            (
                Provider::Gemini,
                "/contents/0/parts/0",
                json!({"inlineData": {"mimeType": declared, "data": data}}),
            ),
            (Provider::Ollama, "/messages/1", json!({"role": "user", "images": [bare]})),
        ] {
            let mut body = greeting(provider);
            *body.pointer_mut(field).unwrap() = value;
            let (status, _) = outcome(request(&model, provider, Model::KEY, &body)).await;
            let expected = if is_taken { (200, vec![(3, 2)]) } else { (400, vec![]) };
            assert_eq!((status, model.requests().next().await.pictures()), expected, "{body}");
        }
    }
}
