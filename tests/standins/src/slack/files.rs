//! Files: the three steps of an upload, and downloads.

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use serde_json::{Value, json};

use super::methods::required;
use super::workspace::Workspace;
use super::{Answer, Shared, Slack};
use crate::Upload;
use crate::params::{Params, bearer};

pub(super) const HOST: &str = "files.slack.com";

pub(super) struct File {
    name: String,
    length: usize,
    bytes: Option<Bytes>,
    is_complete: bool,
    channel: Option<String>,
}

impl File {
    pub fn upload(&self) -> Option<Upload> {
        Some(Upload { name: self.name.clone(), bytes: self.bytes.clone()? })
    }

    fn media_type(&self) -> &'static str {
        match self.name.rsplit('.').next() {
            Some("png") => "image/png",
            Some("jpg") => "image/jpeg",
            Some("txt") => "text/plain",
            _ => "application/octet-stream",
        }
    }

    fn to_json(&self, id: &str) -> Value {
        let url = format!("https://{HOST}/files-pri/{id}/{}", self.name);
        let shared_in =
            |kind| Vec::from_iter(self.channel.iter().filter(|it| it.starts_with(kind)));
        json!({
            "id": id, "name": self.name, "title": self.name, "mimetype": self.media_type(),
            "size": self.length, "url_private": url, "url_private_download": url,
            "channels": shared_in('C'), "ims": shared_in('D'),
        })
    }
}

impl Workspace {
    /// Keeps a file that a person shares, and returns its object.
    pub fn attach(&mut self, channel: &str, name: &str, bytes: Bytes) -> Value {
        let (id, file) = self.add_file(name, bytes.len());
        (file.bytes, file.is_complete, file.channel) = (Some(bytes), true, Some(channel.into()));
        file.to_json(&id)
    }

    pub fn begin_upload(&mut self, params: &Params) -> Answer {
        let length = params.json("length").as_u64().filter(|length| *length > 0);
        let length = length.ok_or("invalid_arguments")? as usize;
        let (id, _) = self.add_file(required(params, "filename")?, length);
        Ok(json!({"file_id": id, "upload_url": format!("https://{HOST}/upload/v1/{id}")}))
    }

    pub fn complete_upload(&mut self, params: &Params) -> Answer {
        let channel = params.text("channel_id");
        channel.map(|channel| self.conversation(channel)).transpose()?;
        let mut files = Vec::new();
        for wanted in params.json("files").as_array().ok_or("invalid_arguments")? {
            let id = wanted["id"].as_str().ok_or("invalid_arguments")?;
            let file = self.files.get_mut(id).filter(|it| it.bytes.is_some() && !it.is_complete);
            let file = file.ok_or("file_not_found")?;
            (file.is_complete, file.channel) = (true, channel.map(Into::into));
            files.push(file.to_json(id));
        }
        if let Some(channel) = channel {
            let text = params.text("initial_comment").unwrap_or_default();
            self.send(channel, params.text("thread_ts"), json!({"text": text, "files": files}))?;
        }
        Ok(json!({"files": files}))
    }

    pub fn file_info(&self, id: &str) -> Answer {
        let file = self.files.get(id).filter(|file| file.is_complete).ok_or("file_not_found")?;
        Ok(json!({"file": file.to_json(id)}))
    }

    fn add_file(&mut self, name: &str, length: usize) -> (String, &mut File) {
        let id = format!("F{:010}", self.files.len() + 1);
        let file =
            File { name: name.into(), length, bytes: None, is_complete: false, channel: None };
        (id.clone(), self.files.entry(id).or_insert(file))
    }
}

pub(super) async fn upload(
    State(workspace): State<Shared>,
    Path(id): Path<String>,
    bytes: Bytes,
) -> StatusCode {
    workspace.update(|workspace| match workspace.files.get_mut(&id) {
        Some(file) if file.bytes.is_none() && file.length == bytes.len() => {
            file.bytes = Some(bytes);
            StatusCode::OK
        }
        _ => StatusCode::BAD_REQUEST,
    })
}

pub(super) async fn download(
    State(workspace): State<Shared>,
    Path((id, _name)): Path<(String, String)>,
    headers: HeaderMap,
) -> Response {
    // Slack's refusal looks like a success.
    if bearer(&headers) != Some(Slack::BOT_TOKEN) {
        return Html("<!DOCTYPE html><title>Sign in | Slack</title>").into_response();
    }
    let content = workspace.read(|workspace| {
        let file = workspace.files.get(&id)?;
        Some(([(CONTENT_TYPE, file.media_type())], file.bytes.clone()?))
    });
    content.ok_or(StatusCode::NOT_FOUND).into_response()
}
