# Claude on Google Vertex AI; for Gemini, add `model: gemini-4-neon`. First set up workload identity federation
# for this repository, through a service account with the role Vertex AI User.
# Enable the model in Model Garden, and ask for quota: a new project often has none.
# The subjects to trust are in docs/providers.md, under "Keyless login".
name: Antemortem

on: pull_request

permissions: {}

concurrency: # runs that overlap would each pay in full
  group: antemortem-${{ github.event.pull_request.number || github.run_id }}
  queue: max # cancels no waiting run; delete this line on Enterprise Server

jobs:
  antemortem:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      checks: write # annotations and stored answers
      pull-requests: write # the comment
      id-token: write # the login
    steps:
      - uses: google-github-actions/auth@7c6bc770dae815cd3e89ee6cdf493a5fab2cc093 # v3.0.0
        id: login
        continue-on-error: true # a fork cannot log in; the gate then uses stored answers, or says what to do
        with:
          workload_identity_provider: ${{ vars.GCP_WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.GCP_SERVICE_ACCOUNT }}
          token_format: access_token
          create_credentials_file: false
      - uses: OWNER/antemortem-action@v0
        with:
          provider: vertex
          api-key: ${{ steps.login.outputs.access_token }}
        env:
          GOOGLE_CLOUD_PROJECT: ${{ vars.GCP_PROJECT }}
