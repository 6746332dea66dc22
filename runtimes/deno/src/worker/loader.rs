//! Gets each imported file from the module's process.

use std::cell::RefCell;
use std::sync::Arc;

use deno_core::{
    ModuleLoadOptions, ModuleLoadReferrer, ModuleLoadResponse, ModuleLoader, ModuleSource,
    ModuleSourceCode, ModuleType, RequestedModuleType, ResolutionKind, resolve_import,
};
use deno_error::JsErrorBox;
use url::Url;

use super::link::Link;
use crate::wire::{Ask, Handler};

const BYTE_ORDER_MARK: char = '\u{feff}';

pub struct Loader {
    link: Arc<Link>,
    handler: RefCell<Option<Handler>>,
}

impl Loader {
    pub fn new(link: Arc<Link>) -> Self {
        Self { link, handler: RefCell::default() }
    }

    /// Names the handler that runs from now on.
    pub fn serve(&self, handler: Handler) {
        self.handler.replace(Some(handler));
    }

    pub fn handler_name(&self) -> String {
        self.handler.borrow().as_ref().map(Handler::name).unwrap_or_default()
    }

    fn place_of(&self, import: &ModuleLoadReferrer) -> Option<String> {
        let file = self.handler.borrow().as_ref()?.own_file(import.specifier.as_str())?;
        Some(format!("{file}:{}", import.line_number))
    }
}

impl ModuleLoader for Loader {
    /// A package's name is taken for npm's, so that it is refused in `load`, which knows the line.
    fn resolve(&self, name: &str, referrer: &str, _: ResolutionKind) -> Result<Url, JsErrorBox> {
        let package = |_| Url::parse(&format!("npm:{name}"));
        resolve_import(name, referrer).or_else(package).map_err(JsErrorBox::from_err)
    }

    fn load(
        &self,
        url: &Url,
        import: Option<&ModuleLoadReferrer>,
        options: ModuleLoadOptions,
    ) -> ModuleLoadResponse {
        let place = import.and_then(|it| self.place_of(it));
        let place = place.map(|it| format!(" ({it})")).unwrap_or_default();
        let (url, source) = (url.clone(), self.link.ask(Ask::Import(url.clone()), &[]));
        ModuleLoadResponse::Async(Box::pin(async move {
            let source = source.await.map_err(|it| JsErrorBox::generic(format!("{it}{place}")))?;
            let code = String::from_utf8_lossy(&source.bytes);
            let code = code.trim_start_matches(BYTE_ORDER_MARK).to_owned();
            let is_json = url.path().ends_with(".json");
            if is_json != (options.requested_module_type == RequestedModuleType::Json) {
                let fix = r#"import .json files, and only those, `with { type: "json" }`"#;
                return Err(JsErrorBox::generic(format!("TypeError: {fix}{place}")));
            }
            let kind = if is_json { ModuleType::Json } else { ModuleType::JavaScript };
            Ok(ModuleSource::new(kind, ModuleSourceCode::String(code.into()), &url, None))
        }))
    }
}
