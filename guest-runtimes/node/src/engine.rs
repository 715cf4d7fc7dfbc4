//! `guildhall:engine`: compiles code, and lets JavaScript decide what a module's name means.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::CString;

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Error, Function, Module, Persistent, Result, Runtime, Value, qjs};

thread_local! {
    static HOOKS: RefCell<BTreeMap<String, Persistent<Function<'static>>>> =
        const { RefCell::new(BTreeMap::new()) };
    /// The contexts that `node:vm` has made. They last as long as the process.
    static REALMS: RefCell<Vec<*mut qjs::JSContext>> = const { RefCell::new(Vec::new()) };
}

/// The function that JavaScript has registered under `name`.
pub(crate) fn hook<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Function<'js>> {
    let hook = HOOKS.with_borrow(|hooks| hooks.get(name).cloned());
    hook.ok_or_else(|| Error::new_loading(name))?.restore(ctx)
}

pub(crate) fn attach(runtime: &Runtime) {
    runtime.set_loader(Modules, Modules);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, handled| {
        let told = hook(&ctx, "rejection").and_then(|it| it.call((promise, reason, handled)));
        // Only a full stack fails the hook, and QuickJS expects no exception from here.
        if let Err::<(), _>(Error::Exception) = told {
            ctx.catch();
        }
    })));
}

unsafe extern "C" {
    /// Our patch adds this to QuickJS.
    fn JS_LastMatch() -> qjs::JSValue;
}

struct Modules;

impl Resolver for Modules {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        importer: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        // The first module imports only native ones, and then registers the hook.
        hook(ctx, "resolve").map_or(Ok(name.into()), |resolve| resolve.call((name, importer)))
    }
}

impl Loader for Modules {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        declare(ctx, name, hook(ctx, "load")?.call((name,))?)
    }
}

fn declare<'js>(ctx: &Ctx<'js>, name: &str, source: String) -> Result<Module<'js>> {
    // This call takes a C string. A NUL can only be in a literal or a comment, where this is equal.
    let module = Module::declare(ctx.clone(), name, source.replace('\0', "\\x00"))?;
    hook(ctx, "describe")?.call::<_, ()>((name, module.meta()?))?;
    Ok(module)
}

/// Takes ownership of what a call into QuickJS returned.
///
/// # Safety
///
/// `value` is of this context's runtime, and nothing else will free it.
pub(crate) unsafe fn own<'js>(ctx: &Ctx<'js>, value: qjs::JSValue) -> Result<Value<'js>> {
    // SAFETY: as the caller promises.
    let value = unsafe { Value::from_raw(ctx.clone(), value) };
    if value.is_exception() { Err(Error::Exception) } else { Ok(value) }
}

fn script<'js>(
    ctx: &Ctx<'js>,
    realm: Option<usize>,
    name: String,
    mut source: String,
    flags: u32,
) -> Result<Value<'js>> {
    let raw = realm.map_or(ctx.as_raw().as_ptr(), |realm| REALMS.with_borrow(|all| all[realm]));
    let (name, length) = (CString::new(name)?, source.len());
    source.push('\0');
    let text = source.as_ptr().cast();
    // SAFETY: both strings end with a NUL, as QuickJS requires, and the result is ours.
    unsafe { own(ctx, qjs::JS_Eval(raw, text, length as _, name.as_ptr(), flags as _)) }
}

#[rquickjs::module]
pub(crate) mod native {
    use rquickjs::convert::List;
    use rquickjs::function::Opt;
    use rquickjs::{Ctx, Error, Function, Persistent, Promise, Result, Value, qjs};

    use super::{HOOKS, REALMS, declare, own, script};

    #[rquickjs::function]
    pub fn set_hook<'js>(ctx: Ctx<'js>, name: String, hook: Function<'js>) {
        HOOKS.with_borrow_mut(|hooks| hooks.insert(name, Persistent::save(&ctx, hook)));
    }

    /// Runs a sloppy script in the global scope, and returns the value of its last statement.
    #[rquickjs::function]
    pub fn run_script(
        ctx: Ctx<'_>,
        name: String,
        source: String,
        realm: Opt<usize>,
    ) -> Result<Value<'_>> {
        script(&ctx, realm.0, name, source, qjs::JS_EVAL_TYPE_GLOBAL)
    }

    /// Numbers a new global scope, which has only the language's own objects.
    #[rquickjs::function]
    pub fn new_realm(ctx: Ctx<'_>) -> Result<usize> {
        // SAFETY: the context is live.
        let realm = unsafe { qjs::JS_NewContext(qjs::JS_GetRuntime(ctx.as_raw().as_ptr())) };
        if realm.is_null() {
            return Err(Error::Allocation);
        }
        REALMS.with_borrow_mut(|realms| {
            realms.push(realm);
            Ok(realms.len() - 1)
        })
    }

    /// Throws if the source does not parse. A module's imports are resolved and loaded.
    #[rquickjs::function]
    pub fn check(ctx: Ctx<'_>, name: String, source: String, module: bool) -> Result<()> {
        let kind = if module { qjs::JS_EVAL_TYPE_MODULE } else { qjs::JS_EVAL_TYPE_GLOBAL };
        script(&ctx, None, name, source, kind | qjs::JS_EVAL_FLAG_COMPILE_ONLY).map(drop)
    }

    /// Runs a module as far as its first top-level `await`.
    #[rquickjs::function]
    pub fn run_module(ctx: Ctx<'_>, name: String, source: String) -> Result<Promise<'_>> {
        Ok(declare(&ctx, &name, source)?.eval()?.1)
    }

    /// Runs promise reactions and microtasks until there are none, or one throws.
    #[rquickjs::function]
    pub fn run_jobs(ctx: Ctx<'_>) -> Result<()> {
        let mut raw = ctx.as_raw().as_ptr();
        // SAFETY: the context is live.
        let runtime = unsafe { qjs::JS_GetRuntime(raw) };
        loop {
            // SAFETY: as above.
            match unsafe { qjs::JS_ExecutePendingJob(runtime, &raw mut raw) } {
                0 => return Ok(()),
                ..0 => return Err(Error::Exception),
                _ => {}
            }
        }
    }

    /// 0 if the promise is pending, 1 if fulfilled and 2 if rejected, and its result.
    #[rquickjs::function]
    pub fn promise_state(promise: Promise<'_>) -> Result<List<(i32, Value<'_>)>> {
        let (ctx, value) = (promise.ctx(), promise.as_raw());
        let raw = ctx.as_raw().as_ptr();
        // SAFETY: the value is a promise of this context, and its result is ours.
        unsafe {
            let result = own(ctx, qjs::JS_PromiseResult(raw, value))?;
            Ok(List((qjs::JS_PromiseState(raw, value) as _, result)))
        }
    }

    /// The result of the last regular expression that matched, if any has.
    #[rquickjs::function]
    pub fn last_match(ctx: Ctx<'_>) -> Result<Value<'_>> {
        // SAFETY: there is one runtime, and the result is ours.
        unsafe { own(&ctx, super::JS_LastMatch()) }
    }

    /// A proxy's target and handler. Throws if it is revoked.
    #[rquickjs::function]
    pub fn proxy_parts(value: Value<'_>) -> Result<Option<Vec<Value<'_>>>> {
        let (ctx, proxy) = (value.ctx(), value.as_raw());
        let raw = ctx.as_raw().as_ptr();
        // SAFETY: the value is of this context, and both parts are ours.
        unsafe {
            if !qjs::JS_IsProxy(proxy) {
                return Ok(None);
            }
            let target = own(ctx, qjs::JS_GetProxyTarget(raw, proxy))?;
            Ok(Some(vec![target, own(ctx, qjs::JS_GetProxyHandler(raw, proxy))?]))
        }
    }
}
