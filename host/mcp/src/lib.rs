//! The MCP server: a thin front end on `guildhall-app`, over standard input and output.
//!
//! A client gets what one member has. It answers no approval, and no tool changes policy.

mod team;

use std::sync::Arc;

use guildhall_app::{Host, RunOptions, Skill, ToolSpec, Workbench};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, Implementation, ListPromptsResult, ListResourcesResult,
    ListToolsResult, PaginatedRequestParams, Prompt, PromptArgument, PromptMessage,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource,
    ResourceContents, Role, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

const PERSONA: &str = "persona";
const MARKDOWN: &str = "text/markdown";

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

struct Server {
    host: Host,
    bench: Arc<Workbench>,
    options: RunOptions,
}

/// Serves until the client leaves, or `stop` is ready. `options` are for a run of the whole team.
pub async fn serve(
    host: Host,
    bench: Workbench,
    options: RunOptions,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let bench = Arc::new(bench);
    let server = Server { host, bench: bench.clone(), options };
    let served = tokio::select! {
        served = async { anyhow::Ok(server.serve(rmcp::transport::stdio()).await?.waiting().await.map(drop)?) } => served,
        () = stop => Ok(()),
    };
    bench.close()?;
    served
}

impl Server {
    fn tools(&self) -> Vec<ToolSpec> {
        self.bench
            .tools()
            .into_iter()
            .chain(self.bench.can_run().then(|| team::spec(self.bench.package())))
            .collect()
    }

    /// A command's own name, unless the persona has that.
    fn prompt_name(&self, command: &Skill) -> String {
        if command.name == PERSONA {
            format!("{}:{PERSONA}", self.bench.package())
        } else {
            command.name.clone()
        }
    }

    fn uri(&self, skill: &Skill) -> String {
        let [package, name] = [self.bench.package(), &skill.name]
            .map(|it| percent_encoding::utf8_percent_encode(it, IN_URI));
        format!("skill://{package}/{name}/SKILL.md")
    }
}

const IN_URI: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_prompts()
            .enable_resources()
            .enable_tools()
            .build();
        let instructions =
            format!(include_str!("../templates/instructions.md"), package = self.bench.package());
        let own = Implementation::new("guildhall", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(capabilities).with_server_info(own).with_instructions(instructions)
    }

    async fn list_tools(&self, _: Page, _: Context) -> Result<ListToolsResult, ErrorData> {
        let tool = |ToolSpec { name, description, parameters }| {
            let hints = ToolAnnotations::new()
                .read_only(["Read", "Glob", "Grep", "TaskOutput"].contains(&&*name));
            Tool::new(name, description, parameters.as_object().cloned().unwrap_or_default())
                .with_annotations(hints)
        };
        Ok(ListToolsResult::with_all_items(self.tools().into_iter().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, arguments) =
            (request.name.into_owned(), Value::Object(request.arguments.unwrap_or_default()));
        let called = match name.as_str() {
            team::NAME if self.bench.can_run() => {
                team::run(&self.host, &self.options, &arguments, &context).await
            }
            _ => tokio::select! {
                called = self.bench.call(context.id.to_string(), name, arguments) => called,
                () = context.ct.cancelled() => Ok(("It was cancelled.".into(), true)),
            },
        };
        let (text, failed) = called.unwrap_or_else(|error| (format!("Error: {error}"), true));
        let content = vec![ContentBlock::text(text)];
        Ok(if failed { CallToolResult::error(content) } else { CallToolResult::success(content) }
            .into())
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Result<ListPromptsResult, ErrorData> {
        let optional = |name: &str| Some(vec![PromptArgument::new(name).with_required(false)]);
        let persona = Prompt::new(
            PERSONA,
            Some(format!("Work as {}", self.bench.member())),
            optional("request"),
        );
        let commands = self.bench.commands().iter().map(|it| {
            Prompt::new(self.prompt_name(it), Some(&it.description), optional("arguments"))
        });
        Ok(ListPromptsResult::with_all_items([persona].into_iter().chain(commands).collect()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let given = |name: &str| {
            request.arguments.as_ref().and_then(|all| all.get(name)?.as_str()).unwrap_or_default()
        };
        let texts = match self
            .bench
            .commands()
            .iter()
            .find(|it| self.prompt_name(it) == request.name)
        {
            Some(command) => tokio::select! {
                text = self.bench.expand(&command.name, given("arguments")) => {
                    vec![text.map_err(|error| ErrorData::invalid_request(error.to_string(), None))?]
                }
                () = context.ct.cancelled() => Vec::new(),
            },
            None if request.name == PERSONA => {
                vec![self.bench.prompt().into(), given("request").into()]
            }
            None => {
                return Err(ErrorData::invalid_params(
                    format!("there is no prompt {}", request.name),
                    None,
                ));
            }
        };
        let messages = texts
            .into_iter()
            .filter(|text| !text.is_empty())
            .map(|text| PromptMessage::new_text(Role::User, text));
        Ok(GetPromptResult::new(messages.collect()).into())
    }

    async fn list_resources(&self, _: Page, _: Context) -> Result<ListResourcesResult, ErrorData> {
        let resource = |it: &Skill| {
            Resource::new(self.uri(it), &it.name)
                .with_description(&it.description)
                .with_mime_type(MARKDOWN)
        };
        Ok(ListResourcesResult::with_all_items(self.bench.skills().iter().map(resource).collect()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let skill = self.bench.skills().iter().find(|it| self.uri(it) == request.uri);
        let skill = skill.ok_or_else(|| {
            ErrorData::resource_not_found(format!("there is no {}", request.uri), None)
        })?;
        Ok(ReadResourceResult::new(vec![
            ResourceContents::text(self.bench.skill_source(skill), request.uri)
                .with_mime_type(MARKDOWN),
        ])
        .into())
    }
}
