"""Files that hold credentials and nothing else, by their paths. They never become evidence."""

import re

_CREDENTIALS = re.compile(
    r"""(^|/)(
        (\.ssh|\.aws|\.azure|\.kube|\.config/gcloud|\.gnupg|\.git)/.*
      | \.env([._-][^/]*)? | [^/]*\.env | \.envrc
      | [^/]*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars(\.json)?|tfstate|kubeconfig)
      | id_(rsa|dsa|ecdsa|ed25519)[^/]*
      | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials | \.vault-token
      | \.dockercfg | \.docker/config\.json | (gha-)?kubeconfig([_-][\w-]+|\.ya?ml)?
      | \.?(secrets?|credentials)(\.\w+)?\.(json|ya?ml|toml|ini|txt|properties)
      | (gha-creds-|client_secret|application_default_credentials)[^/]*\.json
      | [^/]*(service[_-]?account([_-]?key)?|firebase-adminsdk[^/]{0,40})\.json
    )(~|\.(bak|backup|old|orig|save|swp))?$""",
    re.VERBOSE | re.IGNORECASE,
)
_SAMPLE = re.compile(r"(^|/)\.env([._-][^/]*)?[._-](example|sample|template|dist)$", re.IGNORECASE)
_SECRETS_FOLDER = re.compile(r"(^|/)\.?secrets/", re.IGNORECASE)
_SOURCE_CODE = re.compile(
    r"\.(c|cc|cpp|h|hpp|cs|clj|dart|erl|exs?|fs|go|groovy|hs|java|[cm]?[jt]sx?|kts?|lua|m|ml|php|p[lm]|proto|pyi?"
    r"|rb|rs|scala|svelte|swift|tf|vue|zig)$"
)


def is_secret_path(path: str) -> bool:
    """A folder named `secrets` is withheld but for its source code. A sample such as `.env.example` is no secret."""
    if _SECRETS_FOLDER.search(path) and not _SOURCE_CODE.search(path):
        return True
    return bool(_CREDENTIALS.search(_SAMPLE.sub(r"\1sample", path)))
