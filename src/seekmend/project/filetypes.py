"""What a file's name says about its content."""

from pathlib import PurePosixPath


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FOREIGN_FOLDERS = _words(
    ".git .hg .svn node_modules bower_components vendor site-packages .venv venv .tox .nox "
    "dist build target coverage .next .nuxt .gradle .terraform .cache __pycache__ "
    ".mypy_cache .pytest_cache .ruff_cache"
)

_JS = _words(".js .mjs .cjs .jsx .ts .mts .cts .tsx .vue .svelte .astro")
_PYTHON = _words(".py .pyw .ipynb")
_OTHER_CODE = _words(
    ".go .rs .java .kt .kts .scala .groovy .gradle .clj .cs .fs .vb .rb .php .swift .dart .m "
    ".c .h .cc .cpp .hpp .ex .exs .lua .pl .r .jl .zig .el .vim .html .tf"
)
_CODE = _JS | _PYTHON | _OTHER_CODE
_PROSE = _words(".md .mdx .mdc .rst")
_SETTINGS = _words(
    ".json .jsonc .json5 .yaml .yml .toml .ini .cfg .conf .config .properties .xml .csproj .txt "
    ".in .tfvars .http .service .sh .bash .zsh .fish .ps1 .bat .cmd"
)
_SETTINGS_NAMES = _words(
    "dockerfile containerfile makefile justfile procfile pipfile gemfile .bashrc .zshrc .profile "
    ".bash_profile .clinerules .cursorrules .roomodes .roorules"
)
_PYTHON_MANIFESTS = _words("pyproject.toml pipfile setup.py setup.cfg environment.yml")


def is_env_file(name: str) -> bool:
    return name.lower().startswith(".env") or name.lower().endswith(".env")


def is_lock_file(name: str) -> bool:
    """Its packages are mostly other packages' needs, not the project's choice."""
    return name.endswith((".lock", "-lock.json", "-lock.yaml", "-shrinkwrap.json"))


def is_readable(name: str) -> bool:
    path = PurePosixPath(name.lower())
    return (
        path.suffix in _CODE
        or path.suffix in _SETTINGS
        or path.suffix in _PROSE
        or path.stem in _SETTINGS_NAMES
        or is_env_file(name)
    )


def is_code(path: PurePosixPath) -> bool:
    """Whether a bare word after `=` is a name rather than a value."""
    return path.suffix.lower() in _CODE and not is_env_file(path.name)


def is_python_manifest(path: PurePosixPath) -> bool:
    listed = path.suffix in (".txt", ".in") and "requirements" in str(path).lower()
    return listed or path.name.lower() in _PYTHON_MANIFESTS


def ecosystem(path: PurePosixPath) -> str | None:
    if path.suffix.lower() in _JS or path.name.lower() == "package.json":
        return "js"
    return "python" if path.suffix.lower() in _PYTHON or is_python_manifest(path) else None
