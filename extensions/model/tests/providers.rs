//! Every provider, against the strict stand-in.
#![cfg(test)]

use std::fs;

use kite_home::{Home, Settings};
use kite_model::{Failure, FailureKind, Models};
use kite_protocol::model::{Complete, Completion, Message, ToolDefinition, Usage};
use kite_standins::Model;
use kite_standins::model::{Provider, Reply};
use serde_json::{Value, json};
use tempfile::TempDir;

const HOSTED: [Provider; 3] = [Provider::OpenAi, Provider::Anthropic, Provider::Gemini];
const ALL: [Provider; 4] = [HOSTED[0], HOSTED[1], HOSTED[2], Provider::Ollama];

struct Rig {
    server: Model,
    models: Models,
    home: Home,
    _folder: TempDir,
}

impl Rig {
    async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let home = Home::at(folder.path());
        Self { server: Model::start().await, models: Models::new(&home), home, _folder: folder }
    }

    fn set(&self, provider: Provider, changes: Value) {
        let mut model = json!({
            "provider": provider,
            "model": Model::NAME,
            "base_url": self.server.base_url(provider),
            "api_key": Model::KEY,
        });
        model.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.save(&json!({"models": {"default": model}}).to_string());
    }

    /// Through a new file, so that two saves in one tick of the clock differ.
    fn save(&self, text: &str) {
        let draft = self.home.root().join("draft");
        fs::write(&draft, text).unwrap();
        fs::rename(draft, self.home.settings_file()).unwrap();
    }

    async fn ask(&self) -> Result<Completion, Failure> {
        let messages = vec![
            Message::System { content: "Be brief.".into() },
            Message::user("one"),
            Message::assistant("two"),
            Message::user("三 🙂"),
        ];
        self.models.complete(Complete { messages, ..Complete::default() }).await
    }

    async fn fails_as(&self, kind: FailureKind) -> String {
        let failure = self.ask().await.unwrap_err();
        assert_eq!(failure.kind, kind, "{failure}");
        failure.message
    }
}

#[tokio::test]
async fn each_provider_gets_the_conversation_and_gives_text_and_usage() {
    let rig = Rig::new().await;
    for provider in ALL {
        rig.set(provider, json!({"max_tokens": 77}));
        let completion = rig.ask().await.unwrap();
        assert_eq!(completion.speech.content, "echo: 三 🙂");
        assert_eq!(completion.usage, Usage { input_tokens: 10, output_tokens: 5 });
        let request = rig.server.requests().next().await;
        assert_eq!((request.provider, request.system.trim()), (provider, "Be brief."));
        assert_eq!(request.messages.len(), 3);
        assert!(request.raw.contains(":77"), "{}", request.raw);
    }
}

#[tokio::test]
async fn a_base_url_works_with_or_without_its_version_and_slash() {
    let rig = Rig::new().await;
    let root = rig.server.base_url(Provider::Ollama);
    for provider in ALL {
        let version = if provider == Provider::Gemini { "/v1beta" } else { "/v1" };
        for end in ["", "/", version, &format!("{version}/")] {
            rig.set(provider, json!({"base_url": format!("{root}{end}")}));
            assert!(rig.ask().await.is_ok(), "{provider:?} {end}");
        }
    }
}

#[tokio::test]
async fn inline_reasoning_is_no_part_of_the_answer() {
    let rig = Rig::new().await;
    for provider in ALL {
        rig.set(provider, json!({}));
        rig.server.answer_next(Reply::text("<think>secret</think>\nHello"));
        assert_eq!(rig.ask().await.unwrap().speech.content, "Hello");
        rig.server.answer_next(Reply::text("<think>only thought"));
        let failure = rig.ask().await.unwrap_err();
        assert_eq!((failure.kind, failure.usage.total()), (FailureKind::EmptyAnswer, 15));
    }
}

#[tokio::test]
async fn lasting_failures_are_named_and_not_retried() {
    let rig = Rig::new().await;
    for provider in HOSTED {
        rig.set(provider, json!({"api_key": "wrong-key"}));
        assert!(rig.fails_as(FailureKind::BadKey).await.contains("Check `api_key`"));
        rig.set(provider, json!({"api_key": null}));
        assert!(rig.fails_as(FailureKind::BadKey).await.contains("Add `api_key`"));
        rig.set(provider, json!({}));
        rig.server.answer_next(Reply::Error(400));
        rig.fails_as(FailureKind::TooLong).await;
    }
    for provider in ALL {
        rig.set(provider, json!({"model": "absent"}));
        assert!(rig.fails_as(FailureKind::UnknownModel).await.contains("`absent`"));
    }
    assert_eq!(rig.server.requests().len(), 13);
}

#[tokio::test]
async fn a_passing_fault_is_retried_twice() {
    let rig = Rig::new().await;
    rig.set(Provider::Anthropic, json!({}));
    rig.server.answer_next(Reply::Error(529));
    assert!(rig.ask().await.is_ok());

    rig.server.answer_with(|_| Reply::Error(429));
    rig.fails_as(FailureKind::RateLimit).await;
    assert_eq!(rig.server.requests().len(), 2 + 3);
}

#[tokio::test]
async fn a_name_that_ends_like_a_reasoning_effort_is_sent_whole() {
    let rig = Rig::new().await;
    rig.set(Provider::OpenAi, json!({"model": "qwen-max"}));
    rig.fails_as(FailureKind::UnknownModel).await;
    let body = rig.server.requests().next().await.json();
    assert_eq!((&body["model"], &body["reasoning_effort"]), (&json!("qwen-max"), &Value::Null));
}

#[tokio::test]
async fn settings_are_explained_when_missing_or_broken_and_apply_when_saved() {
    let rig = Rig::new().await;
    assert!(rig.fails_as(FailureKind::NoModel).await.contains("kite.json"));
    rig.save("{\n\"Models\": {}}");
    let message = rig.fails_as(FailureKind::BadConfig).await;
    assert!(message.contains("kite.json:2") && message.contains("`models`"), "{message}");

    rig.set(Provider::OpenAi, json!({}));
    assert!(rig.ask().await.is_ok());
    rig.save("{ broken");
    assert!(rig.ask().await.is_ok());
    rig.server.answer_next(Reply::Error(401));
    assert!(rig.fails_as(FailureKind::BadKey).await.contains("do not load"));
}

#[tokio::test]
async fn the_check_for_set_up_makes_one_request() {
    let rig = Rig::new().await;
    let check = async || {
        let settings = Settings::load(&rig.home).unwrap();
        kite_model::check(&settings.models["default"]).await.map_err(|failure| failure.kind)
    };
    for provider in ALL {
        rig.set(provider, json!({}));
        assert_eq!(check().await, Ok(()));
    }
    rig.set(Provider::Gemini, json!({"api_key": "wrong-key"}));
    assert_eq!(check().await, Err(FailureKind::BadKey));
    assert_eq!(rig.server.requests().len(), 5);
}

#[tokio::test]
async fn tools_of_any_name_are_called_and_the_history_suits_every_provider() {
    let rig = Rig::new().await;
    let names = ["a.b", "a_b", "查天气", "shop/order", "codeExecution", &"long".repeat(25)];
    let parameters = json!({"anyOf": [{"properties": {"all": {"type": "array"}}}]});
    let define = |name: &str| ToolDefinition {
        name: name.into(),
        description: name.into(),
        parameters: parameters.clone(),
    };
    rig.server.answer_with(|request| match request.results().len() {
        0 => Reply::calls(request.tools.iter().map(|tool| (tool.name.as_str(), json!({"n": 1})))),
        count => Reply::text(format!("{count} results")),
    });

    for first in ALL {
        rig.set(first, json!({}));
        let messages = vec![Message::user("go")];
        let mut request = Complete { model: None, messages, tools: names.map(define).into() };
        let speech = rig.models.complete(request.clone()).await.unwrap().speech;
        let calls = speech.tool_calls.clone();
        assert_eq!(calls.iter().map(|call| &call.name).collect::<Vec<_>>(), names, "{first:?}");
        assert_eq!((speech.content.as_str(), &calls[0].args), ("", &json!({"n": 1})));

        request.messages.push(Message::Assistant(speech));
        request.messages.extend(calls.into_iter().map(|call| Message::Tool {
            call_id: call.id,
            name: call.name,
            content: "done".into(),
        }));
        for second in ALL {
            rig.set(second, json!({}));
            let answer = rig.models.complete(request.clone()).await.unwrap();
            assert_eq!(answer.speech.content, "6 results");
            let has_reasoning =
                rig.server.requests().all().pop().unwrap().raw.contains(Model::REASONING);
            assert_eq!(has_reasoning, first == second && first != Provider::Ollama);
        }
    }
}
