# Checks the plans that a pull request changes. Needs the secret ANTHROPIC_API_KEY, and no checkout.
name: Antemortem

on: pull_request

permissions: {}

jobs:
  antemortem:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      checks: write # annotations and stored answers
      pull-requests: write # the comment
    steps:
      - uses: OWNER/antemortem-action@v0
        with:
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
