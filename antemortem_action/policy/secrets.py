"""The paths whose files are never sent, as evidence or as a plan: credentials, and what the policy excludes."""

import re

from antemortem_action.policy.model import Policy
from antemortem_action.policy.patterns import matcher

SECRETS = "looks like a file of secrets"
EXCLUDED = "is under the policy's `exclude`"

_CREDENTIALS = re.compile(
    r"""(^|/)(
        \.env([._-][^/]*)? | [^/]*\.env(\.[\w-]+){0,2} | \.(envrc|flaskenv)(\.\w+)? | \.dev\.vars(\.\w+)?
      | env([._-](local|dev|development|test|stage|staging|prod|production|live|secrets?))+
      | \.(secrets?|credentials)([._-][\w.-]+)? | [^/]*\.secrets? | credentials | \.(my\.cnf|s3cfg|boto)
      | [^/]*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars(\.json)?|tfstate|kubeconfig)
      | id_(rsa|dsa|ecdsa|ed25519)[^/]*
      | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials | \.vault-token | sasl_passwd
      | (^|\.?composer/|\.codex/)auth\.json
      | \.dockercfg | \.docker/config\.json | (gha-)?kubeconfig([_-][\w-]+|\.ya?ml)?
      | \.?(secrets?|credentials)(\.\w+)?\.(json|ya?ml|toml|ini|txt|properties)
      | (gha-creds-|client_secret|application_default_credentials)[^/]*\.json
      | [^/]*(service[_-]?account([_-]?key)?|firebase-adminsdk[^/]{0,40})\.json
    )(~|\.(bak|backup|old|orig|save|swp))?$""",
    re.VERBOSE | re.IGNORECASE,
)
_SAMPLE = re.compile(
    r"(^|/)[^/]*\.(env|vars|secrets)([._-][^/]{,99})?[._-](example|sample|template|dist)$", re.IGNORECASE
)
_SECRETS_FOLDER = re.compile(r"(^|/)\.?secrets/", re.IGNORECASE)
_TOOL_FOLDER = re.compile(r"(^|/)(\.ssh|\.config/gcloud|\.gnupg|\.git)/", re.IGNORECASE)
# A cloud's tools keep logins here, and projects their deployments. Only a cluster's logins are ever YAML.
_CLOUD_FOLDER = re.compile(r"(^|/)\.(aws|azure|kube)/", re.IGNORECASE)
_DEPLOYMENT = re.compile(r"(^|/)\.(aws|azure)/(.*\.ya?ml|[^/]*task-?def[^/]*\.json)$", re.IGNORECASE)
_CODE = re.compile(
    r"""\.(c|cc|cpp|h|hpp|cs|clj|dart|erl|exs?|fs|go|groovy|hs|java|[cm]?[jt]sx?|kts?|lua|m|ml|php|p[lm]|proto|pyi?
         |rb|rs|scala|svelte|swift|tf|vue|zig|sh|bash|zsh|fish|psm?1|bat|cmd|sql|r|jl|nix|bicep|rego|gradle|mk
         |rake|vbs?|s?css|html(\.\w+)?)$
      | (^|/)(Dockerfile|Makefile)$ | ^\.github/workflows/[^/]+\.ya?ml$
      | (^|/)templates/([^/]+/){0,5}[^/.][^/]*\.(ya?ml|tpl)$  # Helm's""",
    re.VERBOSE | re.IGNORECASE,
)


def why_private(path: str, policy: Policy) -> str:
    """The end of a sentence that starts with the path, or nothing."""
    if is_secret_path(path):
        return SECRETS
    return EXCLUDED if matcher(policy.exclude)(path) else ""


def is_code(path: str) -> bool:
    return bool(_CODE.search(path))


def is_secret_path(path: str) -> bool:
    """Code is never such a file, whatever its name or in `secrets/`. Nor is a sample such as `.env.example`."""
    if _TOOL_FOLDER.search(path):
        return True
    if is_code(path):
        return False
    if _CLOUD_FOLDER.search(path) and not _DEPLOYMENT.search(path):
        return True
    return bool(_SECRETS_FOLDER.search(path) or _CREDENTIALS.search(_SAMPLE.sub(r"\1sample", path)))
