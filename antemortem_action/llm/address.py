"""Where each provider's API is: from a base URL as people write it, or from a cloud's own variables."""

import re
from collections.abc import Mapping
from urllib.parse import SplitResult, urlsplit

from antemortem_action.errors import SetupError
from antemortem_action.llm.choice import SET_URL, first_set
from antemortem_action.llm.providers import PROVIDERS, Protocol

_METHOD_PATHS = r"/(chat/completions|responses|messages|api/chat)$"


def base_url(provider: str, given: str, env: Mapping[str, str]) -> SplitResult:
    text = given or first_set(env, *PROVIDERS[provider].url_variables) or _default_url(provider, env)
    bare = provider == "ollama" and "://" not in text
    # The message leaves the URL out: in a broken one, nobody can tell which part is a password.
    broken = SetupError("The model's base URL is not a valid http or https URL.", _set_url(provider))
    try:
        url = urlsplit(f"http://{text}" if bare else text)
        if bare and url.port is None:
            url = url._replace(netloc=f"{url.netloc}:11434")
        if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
            raise broken
        url.hostname.encode("idna")
    except ValueError:
        raise broken from None
    if " " in text or not text.isprintable() or "@" in url.path + url.query + url.fragment:
        raise broken
    return url._replace(path=url.path.rstrip("/"))


def root_path(provider: str, given: str, model: str) -> str:
    """The path that a protocol adds its method to. People write it with and without the version and the method."""
    path = re.sub(_METHOD_PATHS, "", given)
    match provider:
        case "azure":
            return re.sub(r"(/openai(/deployments/[^/]+)?)?(/v1)?$", "", path) + "/openai/v1"
        case "openai":
            return path if given else "/v1"
        case "gemini":
            version = "v1beta" if model.endswith("-latest") else "v1"
            return path if re.search(r"/v1\w*(/|$)", path) else f"{path}/{version}"
        case "bedrock" | "foundry":
            return path.removesuffix("/v1").removesuffix("/anthropic") + "/anthropic"
    return path.removesuffix("/v1")


def vertex_path(url: SplitResult, protocol: Protocol, env: Mapping[str, str], *, express: bool) -> str:
    """The root path on Vertex. With an `express` key, the key itself names the project."""
    version, publisher = ("v1", "anthropic") if protocol == "anthropic" else ("v1beta1", "google")
    root = re.sub(r"/v1\w*$", "", url.path)
    if express:
        return f"{root}/{version}/publishers/{publisher}"
    project = _name(env, "Vertex needs a project", "ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT")
    return f"{root}/{version}/projects/{project}/locations/{_vertex_location(env, url)}/publishers/{publisher}"


def aws_region(env: Mapping[str, str], host: str = "") -> str:
    if in_host := re.search(r"bedrock-[\w-]+\.([\w-]+)\.", host):
        return in_host[1]
    return _name(env, "Bedrock needs a region", "AWS_REGION", "AWS_DEFAULT_REGION")


def _vertex_location(env: Mapping[str, str], url: SplitResult | None = None) -> str:
    if url and (in_host := re.match(r"([\w-]+)-aiplatform\.|aiplatform\.(\w+)\.rep\.", url.hostname or "")):
        return in_host[1] or in_host[2]
    variables = ("CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION")
    return _name(env, "Vertex needs a location", *variables) if first_set(env, *variables) else "global"


def _default_url(provider: str, env: Mapping[str, str]) -> str:
    match provider:
        case "azure":
            raise SetupError(
                "Azure needs the address of your resource, https://RESOURCE.openai.azure.com.", _set_url(provider)
            )
        case "bedrock":
            return f"https://bedrock-runtime.{aws_region(env)}.amazonaws.com"
        case "foundry":
            resource = _name(env, "Foundry needs the name of your resource", "ANTHROPIC_FOUNDRY_RESOURCE")
            return f"https://{resource}.services.ai.azure.com"
        case "vertex":
            location = _vertex_location(env)
            hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
            return f"https://{hosts.get(location, f'{location}-aiplatform')}.googleapis.com"
    return PROVIDERS[provider].base_url


def _name(env: Mapping[str, str], need: str, *variables: str) -> str:
    """A name that becomes part of an address, and so must not be able to lead elsewhere."""
    value = first_set(env, *variables)
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9-]*", value):
        raise SetupError(f"{need}.", f"Set {' or '.join(variables)} to its name alone: letters, digits and hyphens.")
    return value


def _set_url(provider: str) -> str:
    return f"Set {SET_URL} or {PROVIDERS[provider].url_variables[0]} to a URL such as https://host/path."
