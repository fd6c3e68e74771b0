# Also shows the findings in code scanning. A private repository needs GitHub Code Security.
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
      actions: read # the upload, in a private repository
      contents: read
      checks: write # annotations and stored answers
      pull-requests: write # the comment
      security-events: write # the upload
    steps:
      # The upload reads the cited lines to recognise a finding again. They are the head's, not the merge commit's.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          persist-credentials: false
      - id: gate
        uses: OWNER/antemortem-action@v0
        with:
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
      - uses: github/codeql-action/upload-sarif@ff2f1c621b7f889edc0d3c761ac2e6a3f8cdb0dd # v4.37.7
        if: ${{ !cancelled() && steps.gate.outputs.sarif-path != '' }} # empty unless all was evaluated
        with:
          sarif_file: ${{ steps.gate.outputs.sarif-path }}
          category: antemortem
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ github.event.pull_request.head.sha }}
