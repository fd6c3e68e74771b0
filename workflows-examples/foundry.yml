# Claude in Microsoft Foundry. First give an app a federated credential for this repository, and a role on the resource.
# With a Foundry key as `api-key`, the last step is enough. Set `model` if the deployment has a name of its own.
# Ask for more quota: pay-as-you-go starts at 40,000 input tokens a minute, less than a plan with 100 KB of code takes.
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
      - uses: azure/login@a457da9ea143d694b1b9c7c869ebb04ebe844ef5 # v2.3.0
        id: login
        continue-on-error: true # a fork cannot log in; the gate then uses stored answers, or says what to do
        with:
          client-id: ${{ vars.AZURE_CLIENT_ID }}
          tenant-id: ${{ vars.AZURE_TENANT_ID }}
          allow-no-subscriptions: true
      - name: Get a token, since the Action's container cannot see the login
        id: token
        if: steps.login.outcome == 'success'
        run: |
          token=$(az account get-access-token --scope https://ai.azure.com/.default --query accessToken --output tsv)
          echo "::add-mask::$token"
          echo "token=$token" >> "$GITHUB_OUTPUT"
      - uses: OWNER/antemortem-action@v0
        with:
          provider: foundry
          api-key: ${{ steps.token.outputs.token }}
        env:
          ANTHROPIC_FOUNDRY_RESOURCE: ${{ vars.FOUNDRY_RESOURCE }}
