import pytest

from antemortem_action.policy.secrets import is_secret_path


@pytest.mark.parametrize(
    "path",
    [".env", "a/.ENV.production", ".env~", "prod.env.bak", "server.pem.bak", "secrets.production.yml",
     "terraform.tfvars.json", "x/id_ed25519", "secrets/.env.example", ".git/config", "gha-creds-1a2b3c.json",
     "gha-kubeconfig-1a2b3c", ".kube/config", "ci/service-account.json", "serviceAccountKey.json", ".azure/x.json",
     "secrets/token", "secrets/db.yml", ".aws/config", ".aws/sso/cache/1a2b.json", ".aws/credentials.yml",
     ".azure/dev/.env", ".azure/pipelines/secrets.yaml", ".kube/prod.yaml",
     "env.production", "prod.env.local", ".dev.vars", ".dev.vars.staging", ".secrets", "app/.secrets.local",
     "k8s/secret.yaml", "templates/.secrets.yaml", ".flaskenv", "auth.json", ".ssh/tool.py"],
)  # fmt: skip
def test_a_secret_shaped_path_is_withheld(path):
    assert is_secret_path(path)


@pytest.mark.parametrize(
    "path",
    [
        ".env.example",
        "a/.env.local.sample",
        "secrets.py",
        "environment.py",
        "monkey.js",
        "internal/secrets/store.go",
        "kubeconfig.go",
        "secrets/rotate.sh",
        "db/secrets/001.sql",
        "id_rsa_tool.py",
        "src/.env.ts",
        "vite.env.d.ts",
        "chart/templates/secret.yaml",
        "prod.env.example",
        ".dev.vars.example",
        "bin/env",
        "locales/en/auth.json",
        "k8s/serviceaccount.yaml",
        ".azure/pipelines/ci.yml",
        ".azure/bicep/main.bicep",
        ".aws/task-definition.json",
        ".aws/buildspec.yml",
        ".aws/src/main.ts",
        ".kube/deploy.sh",
    ],
)
def test_a_path_that_only_sounds_secret_is_sent(path):
    assert not is_secret_path(path)
