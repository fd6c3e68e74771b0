# Claude on Amazon Bedrock. First make a role that trusts this repository and may invoke the model.
# A new account also has to submit Anthropic's use-case form, once, in Bedrock's console.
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
      - uses: aws-actions/configure-aws-credentials@e1253824e5c10ff9df46874f81ed3ec929e19cfd # v6.3.0
        continue-on-error: true # a fork cannot log in; the gate then uses stored answers, or says what to do
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: us-east-1
      - uses: OWNER/antemortem-action@v0
        with:
          provider: bedrock
