"""The types on Kite's wire. scripts/types writes this file from sdk/protocol."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

if TYPE_CHECKING:
    from typing_extensions import NotRequired


class Abilities(TypedDict):
    actions: NotRequired[list[str]]
    """
    Such as `react` and `pin`.
    """

    buttons: NotRequired[bool]
    file_params: NotRequired[list[str]]
    """
    The actions' parameters that name a file, besides the usual ones such as `media`.
    """

    files: NotRequired[bool]


CallerKind: TypeAlias = Literal["kernel", "launcher", "module", "operator", "peer"]


ChatType: TypeAlias = Literal["direct", "group"]


class Delivered(TypedDict):
    message_id: NotRequired[str | None]
    """
    A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
    """

    more: NotRequired[bool]
    """
    Parts remain: the kernel records this one and calls again.
    """


ErrorCode: TypeAlias = int


class HookOffer(TypedDict):
    """
    An entry under `hooks` in a registration, by point. A list of them is also taken.
    """

    plugin: NotRequired[str | None]
    """
    It runs only where `plugin:<id>` is allowed without asking.
    """

    priority: NotRequired[int]
    """
    The highest runs first.
    """

    required: NotRequired[bool]
    """
    If it fails, the step is blocked. Otherwise it is skipped.
    """

    timeout_ms: NotRequired[int | None]
    """
    In place of ten seconds.
    """


MediaKind: TypeAlias = Literal["image", "sticker", "audio", "video", "file", "voice"]


class Part1(TypedDict):
    text: str
    type: Literal["text"]


class Part2(TypedDict):
    type: Literal["other"]


Part: TypeAlias = Part1 | Part2


Point: TypeAlias = Literal[
    "before_compaction",
    "session_start",
    "before_llm_call",
    "before_tool_call",
    "before_message_send",
    "message_received",
    "after_tool_call",
    "turn_end",
    "message_sent",
    "session_end",
]
"""
Each says who runs it, and what its `data` holds.
"""


class Published(TypedDict):
    duplicate: NotRequired[bool]


class Queued(TypedDict):
    id: str


class Quote(TypedDict):
    """
    The kernel drops the quoted words of someone who may not talk in that chat.
    """

    content: str
    own: NotRequired[bool]
    """
    Whether this bot did.
    """

    sender: NotRequired[str | None]
    """
    Who wrote them, if the platform says.
    """


class Retry(TypedDict):
    """
    The data of a failed `send`. An error without it is retried a few times.
    """

    retry: bool
    retry_after_ms: NotRequired[int | None]


class RpcError(TypedDict):
    code: ErrorCode
    data: NotRequired[Any]
    message: str


class Sandbox(TypedDict):
    """
    All that a sandboxed handler may reach.
    """

    env: list[str]
    """
    Names of variables.
    """

    memory_mb: int
    net: list[str]
    """
    `host` or `host:port`.
    """

    read: list[str]
    """
    Files and folders, from the module's folder. `$workspace` is the caller's, and `$data` the
    module's own.
    """

    timeout: int
    """
    Seconds for one call.
    """

    write: list[str]


class SessionRef(TypedDict):
    id: str


class Shown(TypedDict):
    """
    Settings as people may see them: secrets masked, and `${VAR}` as it is written.
    """

    schema: Any
    values: dict[str, Any]


class SkillOffer(TypedDict):
    """
    An entry under `skills` in a registration. To load it, the kernel calls [`LoadSkill`].
    """

    command: NotRequired[str | None]
    """
    The chat command that invokes it, without the slash.
    """

    command_tool: NotRequired[str | None]
    """
    The tool that the command calls, in place of the model.
    """

    description: str
    folder: str
    """
    Those who may use the skill may read this folder.
    """

    in_index: bool
    """
    Whether models are told of it.
    """

    module_folder: NotRequired[str | None]
    """
    The folder that holds its `permissions/`, if that is not the registering module's.
    """

    name: str
    runs_commands: NotRequired[bool]
    """
    It is offered only to those who may use `exec`.
    """


Text: TypeAlias = str
"""
A string that borrows from its frame unless it holds escapes.
"""


Token: TypeAlias = str
"""
A bearer token. It prints as a mask, so that it cannot reach a log by accident.
"""


class ToolOffer(TypedDict):
    """
    An entry under `tools` in a registration. Its key is the method that the kernel calls, with an
    [`Invocation`].
    """

    ask: NotRequired[str | None]
    """
    Why every call needs an owner's yes.
    """

    caveat: NotRequired[str | None]
    """
    What an operator should know before allowing it. `kite why` shows it.
    """

    description: NotRequired[str]
    endpoint: NotRequired[str | None]
    """
    Its path under the module's `base_url`.
    """

    name: NotRequired[str | None]
    """
    Defaults to the key, which can hold no dot and be used only once.
    """

    optional: NotRequired[bool]
    """
    Wildcards do not grant it.
    """

    parameters: NotRequired[Any]
    """
    JSON Schema, or the short form `{"path": "string", "limit": "integer?"}`.
    """

    plugin: NotRequired[str | None]
    """
    The plugin that has it. It stands for the module in the tool's full name.
    """

    timeout_ms: NotRequired[int | None]
    """
    How long a call may take, in place of two minutes.
    """


class ToolOutput(TypedDict):
    """
    The usual result of a tool. A module's may be any JSON.
    """

    content: list[Part]
    details: NotRequired[Any]


class Caller(TypedDict):
    """
    Who made a routed call. The kernel sets it, so it can be trusted.
    """

    id: str
    kind: CallerKind


class Chat(TypedDict):
    address: NotRequired[str | None]
    """
    What the channel's module calls this chat when it sends. It gets it back with each reply.
    """

    id: str
    """
    For a thread, the id of the group that it is in.
    """

    space: NotRequired[str | None]
    """
    A Discord server or a Slack workspace.
    """

    thread: NotRequired[str | None]
    """
    A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
    """

    type: NotRequired[ChatType]


class Claim(TypedDict):
    """
    Whom a caller says that it acts for. Other members are ignored, so a [`Context`] also does.
    """

    agent_identity: NotRequired[str | None]
    channel: NotRequired[str | None]
    peer_identity: NotRequired[str | None]
    """
    A peer's id, or one of their accounts.
    """

    session: NotRequired[SessionRef | None]
    """
    One of that peer's. It decides the agent, the channel and the chat.
    """


class Context(TypedDict):
    """
    Whom a call is for, and where. The kernel fills in all of it.
    """

    account: str | None
    """
    Which bot. Set with a session, as is `chat`.
    """

    agent_identity: str
    channel: str
    """
    Without a session, the route: `cli`, `http` or `rpc`.
    """

    chat: Chat | None
    is_owner: bool
    message_id: NotRequired[str | None]
    """
    The message that began that turn.
    """

    peer_identity: str
    """
    A person, who may have accounts on several channels.
    """

    role: str
    """
    The peer's role with this agent.
    """

    sender: str | None
    """
    The peer's id on the platform. Set during their turn.
    """

    session: SessionRef | None
    workspace: str
    """
    One for each agent and person, or agent and group or thread. It exists.
    """


class Credentials(TypedDict):
    """
    All that a connection needs, and the first line on a module's stdin.
    """

    kernel_port: int
    module_id: str
    token: Token


class Delivery(TypedDict):
    data: Any
    event: Text
    event_id: Text
    source: str
    timestamp: int


class HookCall(TypedDict):
    """
    Its result may hold any of [`CHANGEABLE`], or `block: true` with a `reason`.
    """

    context: Context | None
    """
    `None` for a step that is taken for nobody, at which no plugin's hook runs.
    """

    data: dict[str, Any]
    plugin: NotRequired[str | None]
    """
    Whose hook is meant, where a module has several at one point.
    """


class HookFile(TypedDict):
    handler: str
    """
    The file that has `handle`.
    """

    offer: HookOffer
    point: Point


class Invocation(TypedDict):
    """
    What a provider gets, once the gate has let a call through. Its args fit its schema.
    """

    args: dict[str, Any]
    call_id: str
    context: Context
    settings: NotRequired[Any]
    """
    From the tool's file under `permissions/`.
    """


class Media(TypedDict):
    kind: NotRequired[MediaKind]
    """
    For `file`, the kernel goes by the name's ending.
    """

    name: NotRequired[str | None]
    """
    Defaults to the last part of `path`.
    """

    path: str
    """
    Absolute, but in a turn or an admitted message it starts from their `workspace`.
    """


class MessageReceived(TypedDict):
    """
    A message from a platform. Publishing it is answered once it is on disk.
    """

    account: NotRequired[str | None]
    """
    Which bot heard it. Defaults to `default`.
    """

    agent: NotRequired[str | None]
    """
    The agent that should answer. Defaults to `main`.
    """

    channel: str
    chat: NotRequired[Chat | None]
    """
    Defaults to the direct chat whose id is the sender's.
    """

    content: str
    media: NotRequired[list[Media]]
    mentioned: NotRequired[bool]
    """
    Whether it mentions the bot or replies to it.
    """

    message_id: NotRequired[str | None]
    """
    A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
    """

    quote: NotRequired[Quote | None]
    """
    What the message that it replies to says.
    """

    reply_to: NotRequired[str | None]
    """
    A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
    """

    sender: str
    """
    A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
    """

    sender_name: NotRequired[str | None]


class QueueSend(TypedDict):
    """
    Queues a message, for a session or else for `channel` and `to`. Answered once it is on disk.
    """

    account: NotRequired[str | None]
    """
    A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
    """

    buttons: NotRequired[list[str]]
    """
    Labels. A press comes back as a message with that text.
    """

    channel: NotRequired[str | None]
    content: NotRequired[str]
    key: NotRequired[str | None]
    """
    A repeated key sends nothing, and returns the first id.
    """

    media: NotRequired[list[Media]]
    """
    The kernel copies each, so the caller may remove it once this is answered.
    """

    reply_to: NotRequired[str | None]
    """
    A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
    """

    session_id: NotRequired[str | None]
    thread: NotRequired[str | None]
    """
    A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
    """

    to: NotRequired[str | None]
    """
    A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
    """


class Registration(TypedDict):
    base_url: NotRequired[str | None]
    channels: NotRequired[list[str]]
    events_publish: NotRequired[dict[str, Any]]
    events_subscribe: NotRequired[dict[str, Any]]
    graceful_shutdown: NotRequired[bool]
    hooks: NotRequired[dict[str, Any]]
    metadata: NotRequired[dict[str, Any]]
    module_id: NotRequired[str | None]
    """
    The connection's own id, which is also the default.
    """

    module_type: NotRequired[str | None]
    name: NotRequired[str | None]
    reports_accounts: NotRequired[bool]
    """
    It will call `channel.report`, and until then its channels count as starting.
    """

    skills: NotRequired[list[SkillOffer]]
    tools: NotRequired[dict[str, Any]]
    version: NotRequired[str | None]


class ToolFolder(TypedDict):
    handler: str
    """
    The file that has `execute`, and perhaps `check_permission`.
    """

    offer: ToolOffer


class Deliver(TypedDict):
    """
    The kernel's call to a channel module: send the next part of this message.
    """

    account: str
    """
    A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
    """

    address: str | None
    """
    The chat's `address`, unless the send names a chat that no message came from.
    """

    answers: str | None
    """
    The message that this answers, whether or not it should be shown as a reply.
    """

    buttons: NotRequired[list[str]]
    channel: str
    chat_type: ChatType
    content: str
    id: str
    """
    The same in every attempt and for every part.
    """

    media: NotRequired[list[Media]]
    parts_sent: int
    """
    How many parts the platform already has.
    """

    reply_to: str | None
    """
    The message to show this as a reply to.
    """

    thread: str | None
    """
    A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
    """

    to: str
    """
    A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
    """


class Layout(TypedDict):
    folder: str
    """
    The module's folder. Errors name files from here.
    """

    hooks: list[HookFile]
    """
    Each `hooks/<point>.<ending>`.
    """

    module_type: str | None
    name: str | None
    """
    From `module.md`, for the registration.
    """

    sandbox: Sandbox
    """
    For `runtime: deno`.
    """

    settings: Any
    """
    The JSON Schema of the module's settings, if it has any.
    """

    tools: dict[str, ToolFolder]
    """
    Each `tools/<folder>/`, by the tool's name.
    """

    version: str | None
