# Checks the plans that a pull request changes. Needs the secret ANTHROPIC_API_KEY, and no checkout.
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
    steps:
      - uses: OWNER/antemortem-action@v0
        with:
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
