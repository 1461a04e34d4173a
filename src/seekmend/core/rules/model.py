"""Model names."""

from fnmatch import fnmatchcase

from seekmend.core.findings import Code
from seekmend.core.profiles import CURRENT_MODELS, official_model
from seekmend.core.request.view import Request

UNKNOWN = Code(
    "MODEL_UNKNOWN",
    "error",
    "client",
    f"DeepSeek serves no model of this name. It has {' and '.join(CURRENT_MODELS)}.",
    "Usually this is a client's built-in default. Picking a paid model for you would be a guess, "
    "so the name is changed only by an alias that you give.",
    f"Set the model in the client, or use --model-alias NAME={CURRENT_MODELS[0]}.",
    (r"supported API model names are", r"Model Not Exist", r"missing field `model`"),
    official_only=True,
)
RETIRED = Code(
    "MODEL_RETIRED",
    "warning",
    "client",
    "DeepSeek has retired this model name.",
    "`deepseek-chat` and `deepseek-reasoner` were retired on 2026-07-24. They were still served "
    "for a while after that, so the name is left as it is.",
    f"Use {' or '.join(CURRENT_MODELS)}, and set `thinking`.",
    official_only=True,
)
NOT_DEEPSEEK = Code(
    "MODEL_NOT_DEEPSEEK",
    "info",
    "client",
    "The model is not known to be DeepSeek, so the request was not checked.",
    "Off the official host, the rules apply to models whose name contains `deepseek`. Only "
    "`check` and `fix` report this; the proxy passes such requests through.",
    "If it is DeepSeek under another name, give that name with --match.",
)
ALIASED = Code(
    "MODEL_ALIASED",
    "info",
    "client",
    "The model name has an alias.",
    "The name matched a `--model-alias`, and the other name was sent.",
    "Nothing.",
)


def alias_for(name: str, aliases: tuple[tuple[str, str], ...]) -> str:
    for pattern, target in aliases:
        if name == pattern or fnmatchcase(name, pattern):
            return target
    return name


def check_model(request: Request, name: str) -> None:
    """`name` is the model after aliases."""
    if name != request.model_name and request.mends(ALIASED, "model", "replaced it", subject=name):
        request.set(["model"], name)
    model = official_model(request.model_name, request.dialect.name)
    if model is None:
        request.report(UNKNOWN, "model", subject=request.model_name)
    elif model.retired:
        request.report(RETIRED, "model", subject=request.model_name)
