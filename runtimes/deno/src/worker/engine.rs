//! Loads handlers and calls them.

use std::collections::HashMap;
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

use anyhow::Result;
use deno_core::error::CoreError;
use deno_core::{JsRuntime, RuntimeOptions, scope, v8};
use kite_protocol::{ErrorCode, RpcError};
use serde_json::value::RawValue;
use url::Url;

use super::failure;
use super::link::{self, Link};
use super::loader::Loader;
use super::ops::{self, Invoke, Variables};
use crate::wire::{Handler, Job, Kind, Outcome};

type Function = v8::Global<v8::Value>;

pub struct Engine {
    /// Before `runtime`, which they must not outlive.
    handlers: HashMap<Url, Exports>,
    invoke: v8::Global<v8::Function>,
    runtime: JsRuntime,
    loader: Rc<Loader>,
    memory_mb: u32,
    /// A failed load or a full heap leaves the engine in no state to go on.
    is_sound: bool,
}

#[derive(Clone)]
struct Exports {
    check_permission: Option<Function>,
    main: Function,
}

impl Engine {
    pub fn start(link: Arc<Link>, memory_mb: u32) -> Result<Self> {
        let loader = Rc::new(Loader::new(link.clone()));
        let heap = v8::CreateParams::default().heap_limits(0, (memory_mb as usize) << 20);
        let mut runtime = JsRuntime::try_new(RuntimeOptions {
            module_loader: Some(loader.clone()),
            extensions: vec![ops::extension(link)],
            create_params: Some(heap),
            ..Default::default()
        })?;
        let running = loader.clone();
        runtime.add_near_heap_limit_callback(move |_, _| {
            let error = failure::out_of_memory(memory_mb, &running.handler_name());
            let _ = link::finish(Err(error), false);
            std::process::exit(1)
        });
        let Invoke(invoke) = runtime.op_state().borrow_mut().take();
        Ok(Self { handlers: HashMap::new(), invoke, runtime, loader, memory_mb, is_sound: true })
    }

    pub async fn run(&mut self, Job { handler, call, variables }: Job) -> Outcome {
        self.runtime.op_state().borrow_mut().put(Variables(variables));
        self.loader.serve(handler.clone());
        let Exports { check_permission, main } =
            self.exports(&handler).await.inspect_err(|_| self.is_sound = false)?;
        let Some(call) = call else { return Ok(RawValue::NULL.to_owned()) };

        if let Some(check) = check_permission {
            let verdict = self.invoke("check", check, &call).await;
            let refusal = |error| RpcError { code: ErrorCode::FORBIDDEN, ..error };
            verdict.map_err(|error| refusal(self.explain(error, &handler)))??;
        }
        self.invoke("run", main, &call).await.map_err(|error| self.explain(error, &handler))?
    }

    /// Whether the last job has left nothing behind that could run, or fail, during the next.
    pub async fn is_reusable(&mut self) -> bool {
        if !self.is_sound {
            return false;
        }
        let turn = poll_fn(|cx| Poll::Ready(self.runtime.poll_event_loop(cx, Default::default())));
        match turn.await {
            Poll::Ready(Ok(())) => true,
            Poll::Ready(Err(error)) => {
                eprintln!("after its call had ended: {error}");
                false
            }
            Poll::Pending => false,
        }
    }

    async fn exports(&mut self, handler: &Handler) -> Result<Exports, RpcError> {
        if let Some(exports) = self.handlers.get(&handler.file) {
            return Ok(exports.clone());
        }
        let module = self.load(&handler.file).await.map_err(|it| self.explain(it, handler))?;
        scope!(scope, self.runtime);
        let module = v8::Local::new(scope, module);
        let export = |name| {
            let found = module.get(scope, v8::String::new(scope, name)?.into())?;
            (!found.is_undefined()).then(|| v8::Global::new(scope, found))
        };
        let (name, parameters, check_permission) = match handler.kind {
            Kind::Tool => (
                "execute",
                "args",
                export("check_permission").or_else(|| export("checkPermission")),
            ),
            Kind::Hook => ("handle", "data", None),
        };
        let main = export(name).filter(|it| v8::Local::new(scope, it).is_function());
        let main = main.ok_or_else(|| {
            let (fix, file) =
                (format!("export function {name}({parameters}, context)"), handler.name());
            RpcError::failed(format!("TypeError: there is no `{name}`; write `{fix}` ({file}:1)"))
        })?;
        let exports = Exports { check_permission, main };
        self.handlers.insert(handler.file.clone(), exports.clone());
        Ok(exports)
    }

    async fn load(&mut self, file: &Url) -> Result<v8::Global<v8::Object>, CoreError> {
        let id = self.runtime.load_side_es_module(file).await?;
        let evaluated = Box::pin(self.runtime.mod_evaluate(id));
        self.runtime.with_event_loop_promise(evaluated, Default::default()).await?;
        self.runtime.get_module_namespace(id)
    }

    /// See `invoke` in js/main.js.
    async fn invoke(
        &mut self,
        step: &str,
        function: Function,
        call: &RawValue,
    ) -> Result<Outcome, CoreError> {
        let arguments = {
            scope!(scope, self.runtime);
            let [step, call] = [step, call.get()].map(|text| {
                let text = v8::String::new(scope, text).unwrap_or_else(|| v8::String::empty(scope));
                v8::Global::new(scope, text.cast::<v8::Value>())
            });
            [step, function, call]
        };
        let returned = Box::pin(self.runtime.call_with_args(&self.invoke, &arguments));
        let returned = self.runtime.with_event_loop_promise(returned, Default::default()).await?;
        scope!(scope, self.runtime);
        let json = v8::Local::new(scope, returned).to_rust_string_lossy(scope);
        Ok(serde_json::from_str(&json).map_err(std::io::Error::from)?)
    }

    fn explain(&mut self, error: CoreError, handler: &Handler) -> RpcError {
        let error = failure::explain(error, handler, self.memory_mb);
        self.is_sound &= error.code != ErrorCode::OVER_LIMIT;
        error
    }
}
